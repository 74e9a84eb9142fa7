__device__ void spin_for(unsigned long long nanoseconds) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do {
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    } while (now - start < nanoseconds);
}

// Takes a given time, whatever the GPU's speed, and then adds the chunk's first value to the sum.
__global__ void dwell(unsigned long long nanoseconds, const int* chunk, int* sum) {
    spin_for(nanoseconds);
    *sum += *(const volatile int*)chunk;
}

// The same, and its last act is to set a flag in the host's memory.
__global__ void dwell_and_tell(unsigned long long nanoseconds, int* flag) {
    spin_for(nanoseconds);
    *(volatile int*)flag = 1;
}
