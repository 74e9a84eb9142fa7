// Built with `--default-stream per-thread`.
#include "add.cuh"

extern "C" void add_per_thread(int* values, int amount, int count, cudaStream_t) {
    add_late<<<1, count>>>(values, amount);
}

extern "C" void clear_per_thread(int* values, int, int count, cudaStream_t) {
    cudaMemsetAsync(values, 0, count * sizeof(int));
}

// The driver may do the graph's fill and copy with kernels of its own.
extern "C" void add_by_per_thread_graph(int* values, int amount, int count, cudaStream_t) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t instance = nullptr;
    cudaStreamBeginCapture(0, cudaStreamCaptureModeThreadLocal);
    cudaMemsetAsync(values + 1, 0, sizeof(int));
    add_late<<<1, count>>>(values, amount);
    cudaMemcpyAsync(values + 2, values + 1, sizeof(int), cudaMemcpyDeviceToDevice);
    cudaStreamEndCapture(0, &graph);
    cudaGraphInstantiate(&instance, graph, 0);
    cudaGraphLaunch(instance, cudaStreamPerThread);
    cudaGraphExecDestroy(instance);
    cudaGraphDestroy(graph);
}
