#include <cstddef>

// The contract in src/transpose.rs has the same numbers.
constexpr unsigned TILE = 64;
constexpr unsigned BLOCK_X = 32, BLOCK_Y = 8;

// Calls visit(x, y) for this thread's places in a tile. Neighbouring threads get neighbouring x.
template <typename Visit>
__device__ void for_each_place(Visit visit) {
#pragma unroll
    for (unsigned y = 0; y < TILE; y += BLOCK_Y) {
#pragma unroll
        for (unsigned x = 0; x < TILE; x += BLOCK_X) visit(x + threadIdx.x, y + threadIdx.y);
    }
}

// Each block moves one tile. It goes through shared memory so that both the reads and the writes
// run along rows. The grid has one dimension, because a second would hold only 65,535 tiles.
__global__ void transpose(size_t rows, size_t columns, const float* __restrict__ from,
                          float* __restrict__ to) {
    // The extra column puts the elements of each column in different banks.
    __shared__ float tile[TILE][TILE + 1];
    const unsigned tiles_down = (rows + TILE - 1) / TILE;
    const size_t top = size_t{blockIdx.x % tiles_down} * TILE;
    const size_t left = size_t{blockIdx.x / tiles_down} * TILE;

    for_each_place([&](unsigned column, unsigned row) {
        if (top + row < rows && left + column < columns) {
            tile[row][column] = from[(top + row) * columns + left + column];
        }
    });
    __syncthreads();
    for_each_place([&](unsigned row, unsigned column) {
        if (top + row < rows && left + column < columns) {
            to[(left + column) * rows + top + row] = tile[row][column];
        }
    });
}
