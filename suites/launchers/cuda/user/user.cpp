#include <cuda.h>
#include <cuda_runtime_api.h>

#include "../exported/api.h"

struct LongStep : Step {
    int amount() const override { return 100; }
};

// Adds `value` and 110.
extern "C" void add_with_another_library(int* values, int value, int count, cudaStream_t stream) {
    add_each(values, value, count, stream);
    Step().apply(values, count, stream);
    LongStep().apply(values, count, stream);
}

extern "C" void fill_by_the_driver(int* values, int value, int count, cudaStream_t stream) {
    cuMemsetD32Async(reinterpret_cast<CUdeviceptr>(values), value, count, stream);
}
