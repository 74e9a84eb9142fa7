// Right kernels that a checker could get wrong. The driver compiles these from PTX.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

__device__ unsigned long long counter;

// What a kernel can learn from pointers without following them.
__global__ void inspect(const float* begin, const float* end, float* out, unsigned long long* facts) {
    facts[0] = begin == out;
    facts[1] = end - begin;
    facts[2] = begin < end;
    facts[3] = reinterpret_cast<size_t>(end) * 31 ^ reinterpret_cast<size_t>(begin) >> 7;
    for (const float* at = begin; at != end; ++at) out[at - begin] = *at + 1;
    facts[4] = atomicAdd(&counter, 0);
}

__device__ __noinline__ float last(const float* begin, const float* end) { return begin[(end - begin) - 1]; }

// Two views of one buffer, whose distance is an index.
__global__ void append(const float* begin, const float* end, float* out) {
    out[end - begin] = begin[(end - begin) - 1] + last(begin, end);
}

__global__ void keep(float* pointer, float** place) { *place = pointer + 1; }

__global__ void follow(float* const* place, float value) { **place = value; }

// The assembler may fuse a product and a sum, and must do so with checks in between as without.
__global__ void fuse(int n, const float* x, float* y) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    float product, sum, more = 0.3f;
    asm volatile("mul.f32 %0, %1, %1;" : "=f"(product) : "f"(x[i] / 7));
    y[2 * i] = x[i];
    if (i + 1 < n) more = x[i + 1];
    asm volatile("add.f32 %0, %1, %2;" : "=f"(sum) : "f"(product), "f"(more));
    y[2 * i + 1] = sum;
}

// The compiler leaves these for the assembler to fuse. Each reads between a product and its sum.
__global__ void fuse_around_reads(int n, const float* x, const unsigned short* bits, float* y) {
    const auto* h = reinterpret_cast<const __half*>(bits);
    const auto* b = reinterpret_cast<const __nv_bfloat16*>(bits);
    extern __shared__ float tile[];
    const int i = threadIdx.x;
    tile[i] = x[i + 9];
    __syncthreads();
    y[i] = x[i] * x[i + n] - x[i + 2 * n];
    y[i + n] = x[i] * x[i + 1] - x[i + n] * x[i + 2 * n];
    y[i + 2 * n] = x[i] * x[i + n] - tile[n - 1 - i];
    y[i + 3 * n] = h[i] * h[i + n] + h[i + 2 * n];
    y[i + 4 * n] = b[i] * b[i + n] + b[i + 2 * n];
    const float twice = x[i] * x[i + 2];
    y[i + 5 * n] = twice - x[i + n];
    y[i + 6 * n] = twice - x[i + 2 * n];
}

// A block's shared addresses hold its place in the cluster.
__global__ void __cluster_dims__(2, 1, 1) reverse_in_a_cluster(const float* x, float* y) {
    extern __shared__ float tile[];
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x] = x[i];
    __syncthreads();
    y[i] = tile[blockDim.x - 1 - threadIdx.x];
}

// An instruction whose reach the checks do not know.
__global__ void discard(float* y) { asm volatile("discard.global.L2 [%0], 128;" ::"l"(y) : "memory"); }
