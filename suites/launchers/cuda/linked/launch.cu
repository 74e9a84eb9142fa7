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
