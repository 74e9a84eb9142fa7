#include <cuda_fp16.h>

__global__ void scale(__half* x, __half factor, unsigned n) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) x[i] = factor * x[i];
}
