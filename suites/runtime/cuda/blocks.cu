// `__block_size__` came with CUDA 13. Each kernel counts its blocks, and notes the shape that it saw.
__device__ void note_shape(unsigned* seen) {
    if (threadIdx.x + threadIdx.y > 0) return;
    atomicAdd(seen, 1);
    if (blockIdx.x + blockIdx.y > 0) return;
    seen[1] = gridDim.x, seen[2] = gridDim.y, seen[3] = blockDim.x, seen[4] = blockDim.y;
}

__global__ void __block_size__((32, 2, 1), (2, 3, 1)) in_clusters(unsigned* seen) { note_shape(seen); }
__global__ void __block_size__((32, 2, 1)) alone(unsigned* seen) { note_shape(seen); }
