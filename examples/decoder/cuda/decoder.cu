// The kernels of a decoder. They store T, and compute in float.
#include <cuda_bf16.h>

constexpr unsigned WARP = 32;
constexpr unsigned HEAD = 64;
constexpr float EPSILON = 1e-5f;

enum class Finish : unsigned { Store, Add, Gelu };

__device__ float warp_sum(float value) {
    for (unsigned step = WARP / 2; step > 0; step /= 2) value += __shfl_xor_sync(~0u, value, step);
    return value;
}

__device__ float gelu(float x) {
    return 0.5f * x * (1 + tanhf(0.7978845608f * (x + 0.044715f * x * x * x)));
}

/// Starts a step: `x` becomes the sum of the two rows, and `cursor` the position.
template <class T>
__global__ void __launch_bounds__(256)
    embed(size_t width, unsigned position, const T* token_row, const T* position_row, T* x, unsigned* cursor) {
    const size_t i = size_t(blockIdx.x) * blockDim.x + threadIdx.x;
    if (i < width) x[i] = float(token_row[i]) + float(position_row[i]);
    if (i == 0) *cursor = position;
}

/// Divides `x` by its root mean square, and multiplies by `gain`. It takes one block.
template <class T>
__global__ void __launch_bounds__(256) normalize(size_t width, const T* x, const T* gain, T* out) {
    __shared__ float sums[WARP];
    float squares = 0;
    for (size_t i = threadIdx.x; i < width; i += blockDim.x) squares += float(x[i]) * float(x[i]);
    squares = warp_sum(squares);
    if (threadIdx.x % WARP == 0) sums[threadIdx.x / WARP] = squares;
    __syncthreads();
    squares = 0;
    for (unsigned warp = 0; warp < blockDim.x / WARP; ++warp) squares += sums[warp];
    const float scale = rsqrtf(squares / width + EPSILON);
    for (size_t i = threadIdx.x; i < width; i += blockDim.x) out[i] = float(x[i]) * scale * float(gain[i]);
}

/// A matrix times a vector, with a warp for each row.
template <class T>
__global__ void __launch_bounds__(128)
    project(size_t rows, size_t columns, Finish finish, const T* matrix, const T* x, T* out) {
    const size_t row = (size_t(blockIdx.x) * blockDim.x + threadIdx.x) / WARP;
    if (row >= rows) return;
    float sum = 0;
#pragma unroll 8
    for (size_t i = threadIdx.x % WARP; i < columns; i += WARP) sum += float(matrix[row * columns + i]) * float(x[i]);
    sum = warp_sum(sum);
    if (threadIdx.x % WARP != 0) return;
    out[row] = finish == Finish::Add ? float(out[row]) + sum : finish == Finish::Gelu ? gelu(sum) : sum;
}

/// Stores this token's key and value, and attends to all so far, with a block for each head.
///
/// The position comes from memory, so that one graph serves every token.
template <class T>
__global__ void __launch_bounds__(HEAD)
    attend(size_t width, unsigned context, const unsigned* cursor, const T* qkv, T* keys, T* values, T* out) {
    extern __shared__ float scores[];
    const unsigned last = min(*cursor, context - 1);
    const size_t head = size_t(blockIdx.x) * HEAD, own = head + threadIdx.x;
    keys[last * width + own] = qkv[width + own];
    values[last * width + own] = qkv[2 * width + own];
    __syncthreads();

    for (unsigned at = threadIdx.x; at <= last; at += HEAD) {
        float score = 0;
        for (unsigned i = 0; i < HEAD; ++i) score += float(qkv[head + i]) * float(keys[at * width + head + i]);
        scores[at] = score * rsqrtf(HEAD);
    }
    __syncthreads();

    float highest = scores[0], total = 0, sum = 0;
    for (unsigned at = 1; at <= last; ++at) highest = fmaxf(highest, scores[at]);
    for (unsigned at = 0; at <= last; ++at) {
        const float weight = expf(scores[at] - highest);
        total += weight;
        sum += weight * float(values[at * width + own]);
    }
    out[own] = sum / total;
}
