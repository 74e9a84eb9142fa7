// How many steps take each number to 1, if that is fewer than `limit`.
__global__ void collatz(size_t n, unsigned limit, const unsigned* numbers, unsigned* steps) {
    const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
    if (i >= n) return;
    unsigned count = 0;
    for (unsigned long long x = numbers[i]; x != 1 && count < limit; ++count) {
        x = x % 2 ? 3 * x + 1 : x / 2;
    }
    steps[i] = count;
}
