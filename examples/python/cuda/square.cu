// It idles for `cycles` first, so that work which does not wait for it gets ahead.
__global__ void square(int n, long long cycles, const float* x, float* y) {
    for (long long start = clock64(); clock64() - start < cycles;) {}
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i] * x[i];
}
