#pragma once
#include <driver_types.h>

extern "C" {

// Squares `count` values in place.
cudaError_t square(int* values, int count, cudaStream_t stream);

// Writes the sum of `count` values to `total`. With a null `scratch`, only sets `scratch_bytes`.
cudaError_t sum(const int* values, int count, int* total, void* scratch, size_t* scratch_bytes,
                cudaStream_t stream);
}
