static __global__ void child(int* values, int value) {
    values[threadIdx.x] += value;
}

static __global__ void parent(int* values, int value, int count) {
    child<<<1, count>>>(values, value);
    if (cudaGetLastError() != cudaSuccess) values[0] = -1;
}

extern "C" void add_from_the_gpu(int* values, int value, int count, cudaStream_t stream) {
    parent<<<1, 1, 0, stream>>>(values, value, count);
}
