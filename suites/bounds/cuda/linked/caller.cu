__device__ void store_elsewhere(float* to, int index, float value);

__global__ void in_another_file(int n, int slip, const float* x, float* y) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) store_elsewhere(y, i + slip, x[i]);
}
