constexpr int SIDE = TILE / EACH;

/// c = a * b, for square matrices. A block computes TILE x TILE elements, and a thread EACH x EACH.
__global__ __launch_bounds__(SIDE * SIDE) void product(int n, const float* __restrict__ a,
                                                       const float* __restrict__ b, float* c) {
    __shared__ float left[DEPTH][TILE + 1], right[DEPTH][TILE];
    const int x = threadIdx.x % SIDE, y = threadIdx.x / SIDE;
    const int top = blockIdx.y * TILE, start = blockIdx.x * TILE;
    float sums[EACH][EACH] = {};
    for (int k = 0; k < n; k += DEPTH) {
#pragma unroll
        for (int step = 0; step < TILE * DEPTH; step += SIDE * SIDE) {
            const int i = step + threadIdx.x;
            left[i % DEPTH][i / DEPTH] = a[(top + i / DEPTH) * n + k + i % DEPTH];
            right[i / TILE][i % TILE] = b[(k + i / TILE) * n + start + i % TILE];
        }
        __syncthreads();
#pragma unroll
        for (int d = 0; d < DEPTH; d++)
            for (int i = 0; i < EACH; i++)
                for (int j = 0; j < EACH; j++)
                    sums[i][j] += left[d][y + i * SIDE] * right[d][x + j * SIDE];
        __syncthreads();
    }
    for (int i = 0; i < EACH; i++)
        for (int j = 0; j < EACH; j++) c[(top + y + i * SIDE) * n + start + x + j * SIDE] = sums[i][j];
}
