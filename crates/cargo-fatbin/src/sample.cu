// Scrambles a number that the host has just drawn, so the result cannot be left over from earlier.
extern "C" __global__ void scramble(unsigned long long seed, unsigned long long* out) {
    out[threadIdx.x] = (seed + threadIdx.x) * MULTIPLIER;
}
