__global__ void fill_only_on_orin(int* out, int value) {
#if __CUDA_ARCH__ == 870
    out[threadIdx.x] = value;
#endif
}

extern "C" void fill_if_orin(int* out, int value, int threads, cudaStream_t stream) {
    fill_only_on_orin<<<1, threads, 0, stream>>>(out, value);
}
