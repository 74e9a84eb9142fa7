// A beginner's program: it checks no error, so it exits 0 whatever happens to its kernel.
#include <cstring>

__global__ void copy_every_eighth(const int* from, int* to) {
    to[threadIdx.x] = from[threadIdx.x * 8];
}

__global__ void column_of_tile(float* data) {
    __shared__ float tile[32][32];
    tile[threadIdx.x][0] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = tile[31 - threadIdx.x][0];
}

int main(int count, char** arguments) {
    auto asked = [&](const char* word) { return count > 1 && !strcmp(arguments[1], word); };
    int* memory;
    cudaMalloc(&memory, 1 << 16);
    if (asked("idle")) return 0;
    if (asked("fail")) return 3;
    int threads = asked("oversize") ? 2048 : 32;
    copy_every_eighth<<<1, threads>>>(asked("fault") ? nullptr : memory, memory + 4096);
    column_of_tile<<<1, threads>>>(reinterpret_cast<float*>(memory));
    cudaDeviceSynchronize();
}
