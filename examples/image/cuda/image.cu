#include <cuda.h>

constexpr int MAX_RADIUS = 15;
constexpr unsigned TILE = 32;

// The weight of each distance from the centre.
__constant__ float taps[MAX_RADIUS + 1];

template <class T> struct Rows {
    T* data;
    size_t pitch;

    __device__ T& at(int x, int y) const { return data[y * pitch + x]; }
};

// This thread's pixel, unless that is outside the image.
__device__ bool find_pixel(int width, int height, int& x, int& y) {
    x = blockIdx.x * blockDim.x + threadIdx.x;
    y = blockIdx.y * blockDim.y + threadIdx.y;
    return x < width && y < height;
}

template <class T> __device__ void add(float4& sum, float weight, T pixel) {
    sum = {sum.x + weight * pixel.x, sum.y + weight * pixel.y, sum.z + weight * pixel.z, sum.w + weight * pixel.w};
}

__device__ uchar4 to_bytes(float4 pixel, float scale) {
    const auto byte = [=](float value) { return min(__float2uint_rn(value * scale), 255u); };
    return make_uchar4(byte(pixel.x), byte(pixel.y), byte(pixel.z), byte(pixel.w));
}

/// Blurs along each row with `taps`. Beyond an edge, its pixel repeats.
__global__ void blur_rows(int width, int height, int radius, Rows<const uchar4> from, Rows<float4> to) {
    int x, y;
    if (!find_pixel(width, height, x, y)) return;
    float4 sum = {};
    for (int d = -radius; d <= radius; ++d) add(sum, taps[abs(d)], from.at(min(max(x + d, 0), width - 1), y));
    to.at(x, y) = sum;
}

/// The same along each column, rounded to bytes.
__global__ void blur_columns(int width, int height, int radius, Rows<const float4> from, Rows<uchar4> to) {
    int x, y;
    if (!find_pixel(width, height, x, y)) return;
    float4 sum = {};
    for (int d = -radius; d <= radius; ++d) add(sum, taps[abs(d)], from.at(x, min(max(y + d, 0), height - 1)));
    to.at(x, y) = to_bytes(sum, 1);
}

/// Samples `from`, whose coordinates and values are normalized, at the centre of each pixel of `to`.
__global__ void resize(int width, int height, cudaTextureObject_t from, Rows<uchar4> to) {
    int x, y;
    if (!find_pixel(width, height, x, y)) return;
    to.at(x, y) = to_bytes(tex2D<float4>(from, (x + 0.5f) / width, (y + 0.5f) / height), 255);
}

/// Each block of one thread moves one tile through shared memory, with the tensor memory accelerator.
__global__ void copy_tiles(const __grid_constant__ CUtensorMap from, const __grid_constant__ CUtensorMap to) {
#if __CUDA_ARCH__ >= 900
    __shared__ alignas(128) uchar4 pixels[TILE][TILE];
    __shared__ unsigned long long arrival;
    const unsigned tile = __cvta_generic_to_shared(pixels), barrier = __cvta_generic_to_shared(&arrival);
    const unsigned x = blockIdx.x * TILE, y = blockIdx.y * TILE;

    asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(barrier) : "memory");
    asm volatile("fence.proxy.async;" ::: "memory");
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier), "n"(sizeof pixels) : "memory");
    asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];"
                 ::"r"(tile), "l"(&from), "r"(x), "r"(y), "r"(barrier) : "memory");
    for (unsigned has_arrived = 0; !has_arrived;) {
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                     : "=r"(has_arrived) : "r"(barrier) : "memory");
    }
    asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];"
                 ::"l"(&to), "r"(x), "r"(y), "r"(tile) : "memory");
    asm volatile("cp.async.bulk.commit_group;");
    asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
#endif
}
