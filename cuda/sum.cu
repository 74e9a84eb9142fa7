#include "quad.cuh"

constexpr unsigned WARP = 32;

// Lane 0 gets the sum over its warp.
__device__ float warp_sum(float value) {
    for (unsigned distance = WARP / 2; distance > 0; distance /= 2) {
        value += __shfl_down_sync(0xffffffff, value, distance);
    }
    return value;
}

// Each block adds up its share of x and writes sums[blockIdx.x]. A block must be whole warps.
// There are no atomics, so the same input and grid always give the same bits.
__global__ void block_sums(size_t n, const float* __restrict__ x, float* __restrict__ sums) {
    const size_t threads = size_t{gridDim.x} * blockDim.x;
    const size_t quads = quad_aligned(x) ? n / 4 : 0;
    float sum = 0;
#pragma unroll 4
    for (size_t i = thread_index(); i < quads; i += threads) {
        const Quad<float> xs = load_quad(x + 4 * i);
        sum += (xs.at[0] + xs.at[1]) + (xs.at[2] + xs.at[3]);
    }
    for (size_t i = 4 * quads + thread_index(); i < n; i += threads) sum += x[i];

    __shared__ float of_warp[WARP];
    sum = warp_sum(sum);
    if (threadIdx.x % WARP == 0) of_warp[threadIdx.x / WARP] = sum;
    __syncthreads();
    if (threadIdx.x < WARP) {
        sum = warp_sum(threadIdx.x < blockDim.x / WARP ? of_warp[threadIdx.x] : 0);
        if (threadIdx.x == 0) sums[blockIdx.x] = sum;
    }
}
