// Built with `--default-stream per-thread`.
#include "add.cuh"

extern "C" void add_per_thread(int* values, int amount, int count, cudaStream_t) {
    add_late<<<1, count>>>(values, amount);
}

extern "C" void clear_per_thread(int* values, int, int count, cudaStream_t) {
    cudaMemsetAsync(values, 0, count * sizeof(int));
}
