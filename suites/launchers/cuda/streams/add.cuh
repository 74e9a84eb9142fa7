// Slow enough for unordered work to overtake it.
static __global__ void add_late(int* values, int amount) {
    const int before = values[threadIdx.x];
    for (const long long start = clock64(); clock64() - start < 20000000;) {}
    values[threadIdx.x] = before + amount;
}
