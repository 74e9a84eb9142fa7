// Built as sm_75, PTX compute_75 and sm_87, so every desktop GPU gets an image of 75.

// nvcc derives the symbols of the unnamed namespace from the first public name, which differs here.
#if __CUDA_ARCH__ >= 800
__global__ void only_new(int* out) { *out = 1; }
#else
__global__ void only_old(int* out, float scale) { *out = 2 * scale; }
__device__ short old_variable;
#endif

__global__ void body_new(int* out) {
    if (threadIdx.x > 0) return;
#if __CUDA_ARCH__ >= 800
    *out = 3;
#endif
}

#pragma nv_diag_suppress 177 // no C++ refers to the kernel
namespace {
__device__ int secret;
__global__ void unnamed_namespace(int* out) { *out = secret; }
}
