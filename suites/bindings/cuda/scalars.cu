#include "shared.cuh"
#include <cstddef>
#include <cstdint>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

using Index = std::size_t;

__global__ void integers(double* out, signed char a, uint64_t b, uint8_t c, short d, Index e,
                         uint16_t f, int g, ptrdiff_t h, unsigned i, long long j, char16_t k) {
    report(out, a, b, c, d, e, f, g, h, i, j, k);
}

extern "C" __global__ void mixed(double* out, bool a, double b, bool c, float d, Mode e, __int128 f) {
    report(out, a, b, c, d, int(e), (long long)(f >> 64), (long long)f);
}

__global__ void small_floats(double* out, __nv_fp8_e4m3 a, half b, __nv_fp8_e5m2 c, __nv_bfloat16 d,
                             half2 e, __nv_bfloat162 f) {
    report(out, float(a), __half2float(b), float(c), __bfloat162float(d), __high2float(e),
           __high2float(f));
}

__global__ void narrow(int n, const float* x, __nv_fp8_e4m3* e4m3, __nv_fp8_e5m2* e5m2) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    e4m3[i] = __nv_fp8_e4m3(x[i]);
    e5m2[i] = __nv_fp8_e5m2(x[i]);
}

__global__ void vectors(double* out, char3 a, float4 b, uchar2 c, double2 d, int3 e, float2 f,
                        const ushort4* g, ulonglong2 h, dim3 i) {
    report(out, a.z, b.x, b.w, c.y, d.y, e.z, f.y, g[1].w, h.y, i.z);
}
