#include <cstdint>
#include <job.h>
#if __has_include("tuning.def") || __has_include("../local/tuning.h")
#error "not part of the fixture"
#endif
#if !__has_include("marker.def")
#error "part of the fixture"
#endif

constexpr size_t TILE = SIDE * SIDE;
__constant__ float taps[3];

/// Runs one job.
__global__ void run(Job job, const char* label, float2* out, limits::Range<short> range) {
    out->x = taps[job.mode == Mode::Fast] + job.rows[0] + label[range.last];
}

template <class T> __global__ void set(T* x) { *x = 1; }

extern "C" __global__ void add_f32(float* x) { *x += 1; }
extern "C" __global__ void add_i32(int* x) { *x += 1; }

__global__ void on_hopper(int* x) {
#if __CUDA_ARCH__ >= 900
    *x = 1;
#endif
}
