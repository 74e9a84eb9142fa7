struct Range { const float* begin; int count; };
struct Bounds { float low, high; };
enum Rounding { Down, Up };

__constant__ Bounds bounds;

namespace ops {
__global__ void clamp(Range input, float* __restrict__ output, Rounding rounding, bool) {
    float x = fminf(fmaxf(input.begin[threadIdx.x], bounds.low), bounds.high);
    output[threadIdx.x] = rounding == Up ? ceilf(x) : floorf(x);
}
}
