__device__ int twice(int value);

__global__ void child(int* values) {
    values[threadIdx.x] = twice(values[threadIdx.x]);
}

__global__ void parent(int* values, int count) {
    child<<<1, count>>>(values);
}

extern "C" void double_all(int* values, int count, cudaStream_t stream) {
    parent<<<1, 1, 0, stream>>>(values, count);
}

__device__ void store_on_orin(int* out, int value);

// Only the other file tells that this does nothing.
static __global__ void delegate(int* out, int value) {
    store_on_orin(out + threadIdx.x, value);
}

extern "C" void fill_by_delegate(int* out, int value, int threads, cudaStream_t stream) {
    delegate<<<1, threads, 0, stream>>>(out, value);
}
