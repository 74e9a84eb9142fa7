// Each kernel takes much of something else.

__device__ __forceinline__ float median_of_7x7(const float* in, int width) {
    float window[49];
#pragma unroll
    for (int i = 0; i < 49; ++i) window[i] = in[i / 7 * width + i % 7];
#pragma unroll
    for (int i = 0; i < 25; ++i) {
#pragma unroll
        for (int j = i + 1; j < 49; ++j) {
            float less = fminf(window[i], window[j]);
            window[j] = fmaxf(window[i], window[j]);
            window[i] = less;
        }
    }
    return window[24];
}

extern "C" __global__ void __launch_bounds__(1024, 2) median(float* image, int width) {
    __shared__ float tile[1024];
    tile[threadIdx.x] = median_of_7x7(image + threadIdx.x, width);
    __syncthreads();
    image[threadIdx.x] = tile[1023 - threadIdx.x];
}

__device__ __noinline__ void mix(double* values, int rounds) {
    double held[24];
#pragma unroll
    for (int i = 0; i < 24; ++i) held[i] = values[i];
    for (int round = 0; round < rounds; ++round) {
#pragma unroll
        for (int i = 0; i < 24; ++i) held[i] *= held[(i + 7) % 24];
    }
#pragma unroll
    for (int i = 0; i < 24; ++i) values[i] = held[i];
}

extern "C" __global__ void __launch_bounds__(1024, 2) spills_in_a_call(double* values, int rounds) {
    mix(values + threadIdx.x, rounds);
}

extern "C" __global__ void many_registers(double* values, int rounds) {
    mix(values + threadIdx.x, rounds);
}

__constant__ float weights[64];

extern "C" __global__ void array_on_the_stack(float* values, int index) {
    float scaled[256];
#pragma unroll 1
    for (int i = 0; i < 256; ++i) scaled[i] = values[i] * weights[i % 64];
    *values = scaled[index];
}

extern "C" __global__ void __launch_bounds__(128) much_shared(float* values) {
    __shared__ float staged[10000];
    staged[threadIdx.x] = *values;
    __syncthreads();
    *values = staged[blockIdx.x];
}
