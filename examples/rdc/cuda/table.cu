#include "collatz.cuh"

static __global__ void fill_rows(unsigned count, unsigned* steps) {
    size_t row = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (row < count) {
        steps[row] = collatz_steps(row);
    }
}

// One thread, which starts the grid that does the work.
__global__ void fill_table(unsigned count, unsigned* steps) {
    fill_rows<<<count / 256 + 1, 256>>>(count, steps);
    // The host never hears of a launch that fails on the GPU, unless it becomes a fault.
    if (cudaGetLastError() != cudaSuccess) {
        __trap();
    }
}
