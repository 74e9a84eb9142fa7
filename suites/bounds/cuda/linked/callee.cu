__device__ void store_elsewhere(float* to, int index, float value) {
    to[index] = value;  // in_another_file
}
