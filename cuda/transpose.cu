#include <cstddef>

// The contract in src/transpose.rs has the same two numbers.
constexpr unsigned TILE = 64;
constexpr unsigned BLOCK_ROWS = 8;

// Each block of TILE x BLOCK_ROWS threads moves one tile. It goes through shared memory so that
// both the reads and the writes run along rows. The grid has one dimension, because the second
// would limit a matrix to 65,535 tiles in that direction.
__global__ void transpose(size_t rows, size_t columns, const float* __restrict__ from,
                          float* __restrict__ to) {
    // The extra column puts the elements of each column in different banks.
    __shared__ float tile[TILE][TILE + 1];
    const unsigned tiles_down = (rows + TILE - 1) / TILE;
    const size_t top = size_t{blockIdx.x % tiles_down} * TILE;
    const size_t left = size_t{blockIdx.x / tiles_down} * TILE;

#pragma unroll
    for (unsigned step = 0; step < TILE; step += BLOCK_ROWS) {
        const unsigned row = step + threadIdx.y, column = threadIdx.x;
        if (top + row < rows && left + column < columns) {
            tile[row][column] = from[(top + row) * columns + left + column];
        }
    }
    __syncthreads();
#pragma unroll
    for (unsigned step = 0; step < TILE; step += BLOCK_ROWS) {
        const unsigned row = threadIdx.x, column = step + threadIdx.y;
        if (top + row < rows && left + column < columns) {
            to[(left + column) * rows + top + row] = tile[row][column];
        }
    }
}
