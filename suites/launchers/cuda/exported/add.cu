#include "api.h"

template <class T> __global__ void add_kernel(T* values, T value) {
    values[threadIdx.x] += value;
}

template <class T> void add_each(T* values, T value, int count, cudaStream_t stream) {
    add_kernel<<<1, count, 0, stream>>>(values, value);
}
template void add_each<int>(int*, int, int, cudaStream_t);

int Step::amount() const {
    return 10;
}

void Step::apply(int* values, int count, cudaStream_t stream) const {
    add_each(values, amount(), count, stream);
}
