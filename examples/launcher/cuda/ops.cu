#include <cub/device/device_reduce.cuh>
#include <thrust/for_each.h>
#include <thrust/system_error.h>
#include <thrust/system/cuda/execution_policy.h>

#include "api.h"

struct Square {
    __device__ void operator()(int& value) const { value *= value; }
};

cudaError_t square(int* values, int count, cudaStream_t stream) {
    // Thrust throws on a CUDA error, and an exception must not cross into Rust.
    try {
        thrust::for_each_n(thrust::cuda::par_nosync.on(stream), values, count, Square{});
    } catch (const thrust::system_error& error) {
        return static_cast<cudaError_t>(error.code().value());
    }
    return cudaSuccess;
}

cudaError_t sum(const int* values, int count, int* total, void* scratch, size_t* scratch_bytes,
                cudaStream_t stream) {
    return cub::DeviceReduce::Sum(scratch, *scratch_bytes, values, total, count, stream);
}
