// Helpers for kernels that take four elements a thread. One 16-byte access keeps four times as
// many bytes in flight as a 4-byte one, which is what it takes to fill a modern memory bus.
#pragma once
#include <cstddef>
#include <cstdint>

template <typename T>
struct alignas(4 * sizeof(T)) Quad {
    T at[4];
};

// A slice of a buffer can start at any element, so kernels have to ask.
template <typename... T>
__device__ bool quad_aligned(const T*... arrays) {
    return ((reinterpret_cast<uintptr_t>(arrays) % alignof(Quad<T>) == 0) && ...);
}

template <typename T>
__device__ Quad<T> load_quad(const T* first) {
    return *reinterpret_cast<const Quad<T>*>(first);
}

template <typename T>
__device__ void store_quad(T* first, Quad<T> quad) {
    *reinterpret_cast<Quad<T>*>(first) = quad;
}

__device__ inline size_t thread_index() {
    return size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}
