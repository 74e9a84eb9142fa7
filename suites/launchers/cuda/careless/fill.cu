// A template, so that both libraries have a kernel of one name, and each must keep its own.
template <class T> __global__ void fill_kernel(T* out, T value) {
    out[threadIdx.x] = value;
}

// Like most launchers, it does not look at the result.
extern "C" void NAME(int* out, int value, int threads, cudaStream_t stream) {
    fill_kernel<<<1, threads, 0, stream>>>(out, value);
}
