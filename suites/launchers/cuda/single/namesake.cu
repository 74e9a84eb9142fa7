struct Job {
    int* out;
    int value;
};

// It has the symbol of the empty kernel in empty.cu.
static __global__ void guarded(Job job) { job.out[threadIdx.x] = job.value; }

extern "C" void fill_by_namesake(int* out, int value, int threads, cudaStream_t stream) {
    guarded<<<1, threads, 0, stream>>>({out, value});
}
