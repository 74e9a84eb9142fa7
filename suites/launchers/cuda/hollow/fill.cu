__global__ void fill_only_on_orin(int* out, int value) {
#if __CUDA_ARCH__ == 870
    out[threadIdx.x] = value;
#endif
}

// The driver reports 9.0 both for this machine code and for the PTX beside it.
__global__ void fill_only_on_hopper(int* out, int value) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    out[threadIdx.x] = value;
#endif
}

extern "C" void fill_if_orin(int* out, int value, int threads, cudaStream_t stream) {
    fill_only_on_orin<<<1, threads, 0, stream>>>(out, value);
}

extern "C" void fill_if_hopper(int* out, int value, int threads, cudaStream_t stream) {
    fill_only_on_hopper<<<1, threads, 0, stream>>>(out, value);
}
