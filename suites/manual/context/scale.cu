// The kernel of the example in docs/templates.md.
template <class T> __global__ void __launch_bounds__(256) scale(int n, T alpha, T* y) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] *= alpha;
}
