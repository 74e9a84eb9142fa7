// One calculation over two memory layouts, to show what the layout costs.
#include "quad.cuh"

struct Pixel {
    int r, g, b, hue, saturation, max, min, result;
};

struct Channels {
    const int *r, *g, *b, *hue, *saturation, *max, *min;
};

// Division as C++ rounds it, but defined for all inputs: by zero it gives 0, and INT_MIN / -1 wraps.
__device__ unsigned divide(unsigned dividend, int divisor) {
    if (divisor == 0) return 0;
    return divisor == -1 ? 0 - dividend : int(dividend) / divisor;
}

// ((r + g + b) / max) * (hue * saturation / min). It is unsigned so that overflow wraps.
__device__ int shade(unsigned r, unsigned g, unsigned b, unsigned hue, unsigned saturation, int max, int min) {
    return divide(r + g + b, max) * divide(hue * saturation, min);
}

// Neighbouring threads read ints that are 32 bytes apart, so each load uses an eighth of what it fetches.
__global__ void shade_structs(size_t n, Pixel* pixels) {
    const size_t i = thread_index();
    if (i < n) {
        Pixel& p = pixels[i];
        p.result = shade(p.r, p.g, p.b, p.hue, p.saturation, p.max, p.min);
    }
}

// Neighbouring threads read neighbouring ints, so each load uses all that it fetches.
// Thread t takes the pixels from 4t to 4t + 3.
__global__ void shade_arrays(size_t n, Channels channels, int* __restrict__ result) {
    const size_t first = 4 * thread_index();
    const Channels& c = channels;
    if (first + 4 <= n && quad_aligned(c.r, c.g, c.b, c.hue, c.saturation, c.max, c.min, result)) {
        const Quad<int> r = load_quad(c.r + first), g = load_quad(c.g + first), b = load_quad(c.b + first);
        const Quad<int> hue = load_quad(c.hue + first), saturation = load_quad(c.saturation + first);
        const Quad<int> max = load_quad(c.max + first), min = load_quad(c.min + first);
        Quad<int> shades;
        for (int i = 0; i < 4; ++i) {
            shades.at[i] = shade(r.at[i], g.at[i], b.at[i], hue.at[i], saturation.at[i], max.at[i], min.at[i]);
        }
        store_quad(result + first, shades);
    } else {
        for (size_t i = first; i < n && i < first + 4; ++i) {
            result[i] = shade(c.r[i], c.g[i], c.b[i], c.hue[i], c.saturation[i], c.max[i], c.min[i]);
        }
    }
}
