// Compiled for each EACH and SIGN.

constexpr int THREADS = 64;
constexpr int SPAN = THREADS * EACH;

struct Job {
    int n;
    const float* x;
    float* y;
};

struct Row {
    float values[EACH];
};

__constant__ float GAIN = 1;

/// Subtracts `GAIN * x` from `y`.
__global__ void update(Job job) {
    for (int step = 0; step < EACH; step++) {
        long long i = (1ll * blockIdx.x * EACH + step) * blockDim.x + threadIdx.x;
        if (i < job.n) job.y[i] += SIGN * GAIN * job.x[i];
    }
}

__global__ void last(Row row, float* out) { *out = row.values[EACH - 1]; }

#if EACH != 2
template <class T, int ADDED> __global__ void add(T* out) { *out += ADDED; }
template __global__ void add<int, 1>(int*);
template __global__ void add<int, 2>(int*);
template __global__ void add<float, 1>(float*);
#endif
