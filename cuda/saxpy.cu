#include "quad.cuh"

// y = a * x + y. Thread t takes the elements from 4t to 4t + 3.
__global__ void saxpy(size_t n, float a, const float* __restrict__ x, float* __restrict__ y) {
    const size_t first = 4 * thread_index();
    if (first + 4 <= n && quad_aligned(x, y)) {
        const Quad<float> xs = load_quad(x + first);
        Quad<float> ys = load_quad(y + first);
        for (int i = 0; i < 4; ++i) ys.at[i] = fmaf(a, xs.at[i], ys.at[i]);
        store_quad(y + first, ys);
    } else {
        for (size_t i = first; i < n && i < first + 4; ++i) y[i] = fmaf(a, x[i], y[i]);
    }
}
