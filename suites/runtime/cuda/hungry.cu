// Each is limited by another resource of a multiprocessor.

__global__ void many_registers(int rounds, float* values) {
    float held[72];
#pragma unroll
    for (int i = 0; i < 72; ++i) held[i] = values[i];
    for (int round = 0; round < rounds; ++round) {
#pragma unroll
        for (int i = 0; i < 72; ++i) held[i] *= held[(i + 7) % 72];
    }
#pragma unroll
    for (int i = 0; i < 72; ++i) values[i] = held[i];
}

__global__ void much_shared(float* values) {
    __shared__ float staged[7001];
    staged[threadIdx.x] = *values;
    __syncthreads();
    *values = staged[blockIdx.x];
}

__global__ void many_barriers(float* values) {
    asm volatile("bar.sync 5;");
    *values = 0;
}

__global__ void much_local(int index, float* values) {
    float copy[256];
#pragma unroll 1
    for (int i = 0; i < 256; ++i) copy[i] = values[i];
    *values = copy[index];
}
