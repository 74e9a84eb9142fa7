// Built for 90 and not 90a. Each kernel in `stub` is empty there, and each in `real` has a body.
#include <cassert>
#include <cstdio>

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define ON_90A(work) work
#define OTHERWISE(work)
#else
#define ON_90A(work)
#define OTHERWISE(work) work
#endif

struct Job {
    int* out;
    int count;
    __device__ int size() const { return count; }
};

struct Rows {
    float* out;
    const int* lens;
    int n;
};

struct Pair {
    int halves[2];
    __device__ Pair(int both) : halves{both, both} {}
    __device__ int& operator[](int index) { return halves[index]; }
};

struct Tag {};

__device__ int total;

__device__ __noinline__ void finish(const Job& job) { ON_90A(*job.out = job.count); }

namespace stub {
__global__ void guarded(Job job) { ON_90A(*job.out = job.count); }

__global__ void prints(Job job) {
    ON_90A(*job.out = job.count);
    OTHERWISE(printf("wrong target\n"));
}

__global__ void prints_its_place(Job job) {
    if (threadIdx.x >= job.size()) return;
    ON_90A(*job.out = job.count);
    OTHERWISE(printf("%s:%d: wrong target in block %d\n", __FILE__, __LINE__, blockIdx.x));
}

__global__ void prints_a_size(int* out, int n) {
    ON_90A(*out = n);
    OTHERWISE(printf("cannot do %d\n", n));
}

__global__ void prints_a_member(Rows rows) {
    ON_90A(*rows.out = 1);
    OTHERWISE(printf("cannot do %d\n", rows.n));
}

__global__ void reads_a_length(Rows rows) {
    if (threadIdx.x >= rows.lens[blockIdx.x]) return;
    ON_90A(*rows.out = 1);
    OTHERWISE(printf("wrong target\n"));
}

__global__ void sets_a_flag(Rows rows) {
    if (threadIdx.x >= rows.n) return;
    ON_90A(*rows.out = 1);
    OTHERWISE(total = 1);
}

__global__ void traps(int* out) {
    ON_90A(*out = 1);
    OTHERWISE(__trap());
}

__global__ void asserts(int* out, int n) {
    assert(out && n > 0);
    ON_90A(*out = n);
}

__global__ void stages(const int* in, int* out) {
    __shared__ int staged[32];
    staged[threadIdx.x] = in[blockIdx.x * blockDim.x + threadIdx.x];
    __syncthreads();
    atomicAdd(staged, 1);
    ON_90A(*out = staged[1]);
}

__global__ void calls(Job job) {
    Pair pair(job.count);
    pair[1] += 1;
    finish(job);
}

__global__ void counts_itself(int* out, int n) {
    if (threadIdx.x < n) atomicAdd(&total, 1);
    ON_90A(*out = n);
}
}

namespace real {
__global__ void hello(int n) { printf("hello %d\n", n); }
__global__ void hello_from_each(int n) {
    if (threadIdx.x < n) printf("hello from %d\n", threadIdx.x);
}
__global__ void warm_up() {}
__global__ void tagged(Tag) { total = 1; }
__global__ void sets_a_variable(int value) { total = value; }
__global__ void sums_into_a_variable(const int* in, size_t n) {
    if (threadIdx.x < n) atomicAdd(&total, in[threadIdx.x]);
}
__global__ void prints_a_job(Job job) { printf("%d\n", job.out[job.size() - 1]); }
__global__ void checks_a_buffer(const int* in) { assert(in[threadIdx.x] >= 0); }
__global__ void checks_a_number(int n) { assert(n > 0); }
__global__ void warns(const float* in) {
    if (in[threadIdx.x] < 0) printf("negative\n");
}
__global__ void spins(long long cycles) {
    for (const long long start = clock64(); clock64() - start < cycles;) {}
}
__global__ void writes_to_either(int* out, bool far) {
    __shared__ int near;
    *(far ? out : &near) = 1;
}
}

template <class T> __global__ void allowed(T*) {}
template __global__ void allowed<int>(int*);
