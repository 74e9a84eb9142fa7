#include "add.cuh"

extern "C" cudaStream_t non_blocking_stream() {
    cudaStream_t stream;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    return stream;
}

extern "C" void add_as_told(int* values, int amount, int count, cudaStream_t stream) {
    add_late<<<1, count, 0, stream>>>(values, amount);
}

extern "C" void add_on_legacy(int* values, int amount, int count, cudaStream_t) {
    add_late<<<1, count>>>(values, amount);
}

extern "C" void add_on_its_own(int* values, int amount, int count, cudaStream_t) {
    const cudaStream_t own = non_blocking_stream();
    add_late<<<1, count, 0, own>>>(values, amount);
    cudaStreamDestroy(own);
}

// Captures `work` on a stream of its own, and runs the graph twice on `stream`.
template <class Work> static void replay(cudaStream_t stream, Work work) {
    const cudaStream_t own = non_blocking_stream();
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t instance = nullptr;
    cudaStreamBeginCapture(own, cudaStreamCaptureModeThreadLocal);
    work(own);
    cudaStreamEndCapture(own, &graph);
    cudaGraphInstantiate(&instance, graph, 0);
    cudaGraphLaunch(instance, stream);
    cudaGraphLaunch(instance, stream);
    cudaGraphExecDestroy(instance);
    cudaGraphDestroy(graph);
    cudaStreamDestroy(own);
}

extern "C" void add_twice_by_graph(int* values, int amount, int count, cudaStream_t stream) {
    replay(stream, [=](cudaStream_t own) { add_late<<<1, count, 0, own>>>(values, amount); });
}

extern "C" void clear_by_graph(int* values, int, int count, cudaStream_t stream) {
    replay(stream, [=](cudaStream_t own) { cudaMemsetAsync(values, 0, count * sizeof(int), own); });
}

extern "C" void clear_and_copy_by_graph(int* values, int, int count, cudaStream_t stream) {
    replay(stream, [=](cudaStream_t own) {
        const size_t half = count / 2 * sizeof(int);
        cudaMemsetAsync(values, 0, half, own);
        cudaMemsetAsync(values, 0, 3, own);
        cudaMemcpyAsync(values + count / 2, values, half, cudaMemcpyDeviceToDevice, own);
    });
}

// Forks and joins by itself, as a launcher that overlaps its kernels does.
extern "C" void add_in_halves(int* values, int amount, int count, cudaStream_t stream) {
    const cudaStream_t side = non_blocking_stream();
    cudaEvent_t event;
    cudaEventCreate(&event);
    cudaEventRecord(event, stream);
    cudaStreamWaitEvent(side, event);
    add_late<<<1, count / 2, 0, stream>>>(values + count / 2, amount);
    add_late<<<1, count / 2, 0, side>>>(values, amount);
    cudaEventRecord(event, side);
    cudaStreamWaitEvent(stream, event);
    cudaEventDestroy(event);
    cudaStreamDestroy(side);
}

// Of its two launches of a graph with a kernel and a child graph, one has the kernel disabled.
extern "C" void add_thrice_by_nodes(int* values, int amount, int count, cudaStream_t stream) {
    void* arguments[] = {&values, &amount};
    const cudaKernelNodeParams parameters = {(void*)add_late, 1, dim3(count), 0, arguments};
    cudaGraph_t child, graph;
    cudaGraphNode_t inner, kernel, outer;
    cudaGraphExec_t instance;
    cudaGraphExecUpdateResultInfo result;
    cudaGraphCreate(&child, 0);
    cudaGraphAddKernelNode(&inner, child, nullptr, 0, &parameters);
    cudaGraphCreate(&graph, 0);
    cudaGraphAddKernelNode(&kernel, graph, nullptr, 0, &parameters);
    cudaGraphAddChildGraphNode(&outer, graph, &kernel, 1, child);
    cudaGraphInstantiate(&instance, graph, 0);
    cudaGraphExecUpdate(instance, graph, &result);
    cudaGraphLaunch(instance, stream);
    cudaGraphNodeSetEnabled(instance, kernel, 0);
    cudaGraphLaunch(instance, stream);
    cudaGraphExecDestroy(instance);
    cudaGraphDestroy(graph);
    cudaGraphDestroy(child);
}
