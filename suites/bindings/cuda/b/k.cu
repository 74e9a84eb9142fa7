#include "../shared.cuh"

// The name and size of the one in a/k.cu.
struct Options { float scale; };

__global__ void run(Particle* particles, Options options, Mode mode, Particle extra) {
    particles->y += options.scale * int(mode) + extra.mass;
}
