__device__ int twice(int value) {
    return 2 * value;
}

__device__ void store_on_orin(int* out, int value) {
#if __CUDA_ARCH__ == 870
    *out = value;
#endif
}
