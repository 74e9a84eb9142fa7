namespace demo {
template <class T> __global__ void reverse(T* data) {
    __shared__ T tile[64];
    tile[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = tile[63 - threadIdx.x];
}
template __global__ void reverse<float>(float*);
}

extern "C" __global__ void f(int* out) { *out = 1; }

#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 900
extern "C" __global__ void from_hopper_on(int* out) { *out = 2; }
#endif
