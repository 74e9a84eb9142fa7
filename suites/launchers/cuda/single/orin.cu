// This file alone is built for Jetson Orin.
__global__ void orin_kernel(int* out, int value) { out[threadIdx.x] = value; }

extern "C" void fill_by_namesake(int* out, int value, int threads, cudaStream_t stream);

extern "C" void orin_swallowed(int* out, int value, int threads, cudaStream_t stream) {
    orin_kernel<<<1, threads, 0, stream>>>(out, value);
    cudaGetLastError();
}

// As CUB does: it asks about a kernel, clears the error, and launches nothing.
extern "C" void orin_given_up(int*, int, int, cudaStream_t) {
    cudaFuncAttributes attributes;
    cudaFuncGetAttributes(&attributes, orin_kernel);
    cudaGetLastError();
}

extern "C" void orin_or_another(int* out, int value, int threads, cudaStream_t stream) {
    orin_given_up(out, value, threads, stream);
    fill_by_namesake(out, value, threads, stream);
}
