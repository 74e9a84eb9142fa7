#include <cuda.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#define BOTH(kernel, ...)                             \
    template __global__ void kernel<0>(__VA_ARGS__); \
    template __global__ void kernel<1>(__VA_ARGS__);

struct Body {
    short tag;
    double mass;
    float2 ends[2];
};

/// Copies `first` or `second`, so a test decides what each variant gives.
template <class T, int SECOND> __global__ void pick(int n, const T* first, const T* second, T* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = SECOND ? second[i] : first[i];
}

#define PICK(T)                                                        \
    template __global__ void pick<T, 0>(int, const T*, const T*, T*); \
    template __global__ void pick<T, 1>(int, const T*, const T*, T*);
PICK(float) PICK(double) PICK(__half) PICK(__nv_bfloat16) PICK(__nv_fp8_e4m3) PICK(int) PICK(Body)

/// Copies `x`, which is not `const`. The second variant forgets so many elements at the end.
template <int V> __global__ void forget(int n, int forgotten, int* x, int* out) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n - V * forgotten) out[i] = x[i];
}
BOTH(forget, int, int, int*, int*)

__device__ int TICKETS;
__constant__ int BASE;

template <int V> __global__ void ticket(int* out) { *out = BASE + atomicAdd(&TICKETS, 1); }
BOTH(ticket, int*)

/// Takes long, unless it has 128 threads and `FAST` is set.
template <int FAST> __global__ void dawdle(int* runs, int* threads) {
    long long start = clock64();
    while (clock64() - start < (FAST && blockDim.x == 128 ? 100000 : 110000)) {}
    if (threadIdx.x == 0) ++*runs, *threads = blockDim.x;
}
BOTH(dawdle, int*, int*)

/// Adds 1 to a tile of 32 floats, and `V * nudge` more, through a tensor map.
template <int V> __global__ void through_map(const __grid_constant__ CUtensorMap map, float nudge) {
#if __CUDA_ARCH__ >= 900
    __shared__ alignas(128) float tile[32];
    for (float& it : tile) it = 1 + V * nudge;
    asm volatile("fence.proxy.async;\n"
                 "cp.reduce.async.bulk.tensor.1d.global.shared::cta.add.bulk_group [%0, {%2}], [%1];\n"
                 "cp.async.bulk.commit_group;\n"
                 "cp.async.bulk.wait_group 0;" ::"l"(&map),
                 "r"((unsigned)__cvta_generic_to_shared(tile)), "r"(0)
                 : "memory");
#endif
}
BOTH(through_map, const __grid_constant__ CUtensorMap, float)
