// Each kernel writes a number of its own, so that a test can tell which one ran.

#define DEFINE(type, suffix, id) \
    extern "C" __global__ void made_##suffix(int* out, type) { *out = id; }
DEFINE(float, f32, 1)
DEFINE(unsigned char, u8, 2)

template <class T, int N> __global__ void fill(int* out, T value) { *out = N * value; }
template __global__ void fill<float, 4>(int*, float);

template <class... T> __global__ void sum(int* out, T... terms) {
    const int list[] = {int(terms)...};
    *out = list[0] - list[1];
}
template __global__ void sum<int, double>(int*, int, double);

namespace outer { namespace type {
__global__ void inside(int* out) { *out = 5; }
} }

__global__ void scale(int* out, float) { *out = 6; }
__global__ void scale(int* out, const double*) { *out = 7; }

static __global__ void file_local(int* out) { *out = 8; }

__global__ void my_kernel(int* out) { *out = 9; }
__global__ void myKernel(int* out) { *out = 10; }

struct Blur { int radius; };
__global__ void blur(int* out, Blur how) { *out = how.radius; }

__global__ void self(int* out, int type, int self, int gen, int N, int n, int blockSize, int _) {
    *out = type + 10 * self + 100 * gen + 1000 * N + 10000 * n + 100000 * blockSize + 1000000 * _;
}

// Names that generated code could trip over.
__global__ void result(int* out) { *out = 11; }
__global__ void none() {}
struct Default { int params; };
__device__ int module;
__global__ void copy(int* params, Default offset) { *params = offset.params + module; }
