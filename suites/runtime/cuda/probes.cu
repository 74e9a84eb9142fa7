// Kernels that each make one behaviour of the runtime visible.
#include <cooperative_groups.h>

#include <cassert>
#include <cstdio>

__constant__ int addend;
__device__ unsigned counter;

// It dawdles before it reads, so that work which fails to wait for it overtakes it.
__global__ void add_late(int n, long long cycles, int amount, const int* from, int* to) {
    for (const long long start = clock64(); clock64() - start < cycles;) {}
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) to[i] = unsigned(*(const volatile int*)(from + i)) + amount;
}

// Spins until the other of two launches has arrived, or gives up. It shows that they overlap.
__global__ void meet(long long cycles, int* met) {
    atomicAdd(&counter, 1);
    for (const long long start = clock64(); clock64() - start < cycles;) {
        if (atomicAdd(&counter, 0) == 2) {
            *met = 1;
            return;
        }
    }
}

__global__ void add_constant(int* value) {
    *value = unsigned(*value) + addend;
    atomicAdd(&counter, 1);
}

__global__ void coordinates(unsigned width, unsigned height, unsigned depth, unsigned* out) {
    const unsigned x = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned y = blockIdx.y * blockDim.y + threadIdx.y;
    const unsigned z = blockIdx.z * blockDim.z + threadIdx.z;
    if (x < width && y < height && z < depth) out[(z * height + y) * width + x] = z << 16 | y << 8 | x;
}

__global__ void __launch_bounds__(128) reverse(unsigned n, int* values) {
    extern __shared__ int staged[];
    for (unsigned i = threadIdx.x; i < n; i += blockDim.x) staged[i] = values[i];
    __syncthreads();
    for (unsigned i = threadIdx.x; i < n; i += blockDim.x) values[i] = staged[n - 1 - i];
}

// Every block learns how many there are, which takes a barrier across the grid.
__global__ void count_blocks(unsigned* arrived, unsigned* seen) {
    if (threadIdx.x == 0) atomicAdd(arrived, 1);
    cooperative_groups::this_grid().sync();
    if (threadIdx.x == 0) seen[blockIdx.x] = *arrived;
}

__global__ void cluster_size(unsigned* sizes) {
    sizes[blockIdx.x] = cooperative_groups::this_cluster().num_blocks();
}

__global__ void __cluster_dims__(2, 1, 1) paired(unsigned* sizes) {
    sizes[blockIdx.x] = cooperative_groups::this_cluster().num_blocks();
}

// The product hides where the pointer came from, so that it crashes under bounds checks too.
__global__ void write_at(size_t index, int* values) {
    asm("mul.lo.u64 %0, %0, 1;" : "+l"(values));
    values[index] = 1;
}

__global__ void say_positive(int value) {
    assert(value > 0);
    printf("the GPU says %d\n", value);
}

// Runs until the host sets the flag. After some ten seconds it crashes, so that no test hangs.
__global__ void hold(const int* released) {
    for (const long long start = clock64(); !*(const volatile int*)released;) {
        if (clock64() - start > 20000000000) __trap();
    }
}
