// Takes a given time, whatever the GPU's speed, and then adds the chunk's first value to the sum.
__global__ void dwell(unsigned long long nanoseconds, const int* chunk, int* sum) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do {
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    } while (now - start < nanoseconds);
    *sum += *(const volatile int*)chunk;
}
