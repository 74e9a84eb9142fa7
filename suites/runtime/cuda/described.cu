// Kernels that reach memory without a pointer: through textures, tensor maps and variables.
#include <cuda.h>

__constant__ int table[8192];
__constant__ int offset;
__device__ int tally;

// Work that fails to wait for a kernel overtakes it here. No load is moved before the result, which is 0.
__device__ int dawdle(long long cycles) {
    long long now, start = clock64();
    while ((now = clock64()) - start < cycles) {}
    return now < start;
}

__global__ void look_up_late(long long cycles, unsigned index, int* found) {
    const int zero = dawdle(cycles);
    *found = table[(index + zero) % 8192] + (&offset)[zero];
}

__global__ void add_to_tally(int* found) { *found = atomicAdd(&tally, 1); }

struct Padded {
    char letter;
    int number;
};

__global__ void read_padded(const Padded* padded) { tally = padded->number; }

struct Probe {
    cudaTextureObject_t texture;
    float2 at;
};

__global__ void sample_late(long long cycles, Probe probe, float* found) {
    *found = tex2D<float>(probe.texture, probe.at.x + dawdle(cycles), probe.at.y);
}

__global__ void fetch(CUtexObject texture, int index, short2* found) { *found = tex1Dfetch<short2>(texture, index); }

struct Maps {
    char before;
    CUtensorMap both[2];
};

// Moves a tile of 8 x 4 x 2 ints from a place in the first tensor to the origin of the second.
__global__ void move_tile_late(long long cycles, int3 at, const __grid_constant__ Maps maps) {
    __shared__ alignas(1024) int values[2][4][8];
    __shared__ unsigned long long arrival;
    const unsigned tile = __cvta_generic_to_shared(values), barrier = __cvta_generic_to_shared(&arrival);
    asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;"
                 "mbarrier.arrive.expect_tx.shared.b64 _, [%0], 256;" ::"r"(barrier) : "memory");
    asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4}], [%5];"
                 ::"r"(tile), "l"(maps.both), "r"(at.x + dawdle(cycles)), "r"(at.y), "r"(at.z), "r"(barrier) : "memory");
    for (unsigned has_arrived = 0; !has_arrived;) {
        asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                     : "=r"(has_arrived) : "r"(barrier) : "memory");
    }
    asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %1, %1}], [%2];"
                 "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::"l"(maps.both + 1), "r"(0), "r"(tile) : "memory");
}

struct Inputs {
    const CUtensorMap* maps;
    const cudaTextureObject_t* textures;
    const Probe* probes;
};

__global__ void in_memory(Inputs inputs) { tally = inputs.maps->opaque[0] + *inputs.textures + inputs.probes->texture; }
