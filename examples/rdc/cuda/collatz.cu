#include "collatz.cuh"

__device__ unsigned collatz_steps(unsigned start) {
    unsigned steps = 0;
    for (unsigned long long n = start; n > 1; ++steps) {
        n = n % 2 == 0 ? n / 2 : 3 * n + 1;
    }
    return steps;
}
