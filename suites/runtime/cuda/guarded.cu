__global__ void body_from_80(int* out) {
#if __CUDA_ARCH__ >= 800
    *out = 80;
#endif
}

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
__global__ void kernel_from_80(int* out) { *out = 80; }
#endif

struct alignas(16) Aligned {
    float low, high;
};

__global__ void add_halves(const Aligned* pair, float* out) { *out = pair->low + pair->high; }
