// y = a * x + y, one thread for each element.
__global__ void saxpy(size_t n, float a, const float* x, float* y) {
    size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < n) {
        y[i] = a * x[i] + y[i];
    }
}
