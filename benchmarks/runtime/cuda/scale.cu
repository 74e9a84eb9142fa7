__constant__ float taps[16];

// `saxpy`, with its factor in constant memory.
__global__ void scale_by_tap(size_t n, const float* x, float* y) {
    const size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
    if (i < n) y[i] += taps[i % 16] * x[i];
}
