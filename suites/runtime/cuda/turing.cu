__global__ void only_turing(int* out) { *out = 75; }
