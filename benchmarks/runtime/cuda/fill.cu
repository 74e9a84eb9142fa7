#include <cuda_runtime.h>

__global__ void set_ones(float* values) { values[threadIdx.x] = 1; }

extern "C" void fill_with_ones(float* values, unsigned n, cudaStream_t stream) {
    set_ones<<<1, n, 0, stream>>>(values);
}
