__global__ void damp(int n, float* y) {
    long long first = (1ll * blockIdx.x * blockDim.x + threadIdx.x) * EACH;
    for (long long i = first; i < first + EACH && i < n; i++) y[i] /= 2;
}
