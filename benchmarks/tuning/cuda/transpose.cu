/// Transposes a square matrix. A block is TILE wide and of any height, and moves TILE x TILE elements.
template <int TILE, int PAD>
__global__ void transpose(int n, const float* __restrict__ from, float* __restrict__ to) {
    __shared__ float tile[TILE][TILE + PAD];
    const int top = blockIdx.y * TILE, start = blockIdx.x * TILE, x = threadIdx.x;
    for (int y = threadIdx.y; y < TILE; y += blockDim.y) tile[y][x] = from[(top + y) * n + start + x];
    __syncthreads();
    for (int y = threadIdx.y; y < TILE; y += blockDim.y) to[(start + y) * n + top + x] = tile[x][y];
}
