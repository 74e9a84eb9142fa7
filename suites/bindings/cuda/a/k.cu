#include "../shared.cuh"

struct Options { int steps; };

// Only points to a Particle, so this file alone does not show its alignment.
__global__ void run(Particle* particles, Options options, Mode mode) {
    particles->x += options.steps * int(mode);
}
