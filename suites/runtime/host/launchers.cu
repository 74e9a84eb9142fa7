// C++ that launches with <<<>>> and never looks at an error, as much real code does.
#include <cuda_runtime.h>

namespace ops {
template <typename T>
__global__ void fill_late(T* values, T value) {
    for (const long long start = clock64(); clock64() - start < 2000000;) {}
    values[threadIdx.x] = value;
}
}  // namespace ops

extern "C" void fill(int* values, unsigned n, int value, cudaStream_t stream) {
    ops::fill_late<<<1, n, 0, stream>>>(values, value);
}

extern "C" void fill_through_scratch(int* values, unsigned n, int value, cudaStream_t stream) {
    int* scratch;
    cudaMallocAsync(&scratch, n * sizeof(int), stream);
    fill(scratch, n, value, stream);
    cudaMemcpyAsync(values, scratch, n * sizeof(int), cudaMemcpyDeviceToDevice, stream);
    cudaFreeAsync(scratch, stream);
}

extern "C" void fill_and_wait(int* values, unsigned n, int value, cudaStream_t stream) {
    fill(values, n, value, stream);
    cudaStreamSynchronize(stream);
}

extern "C" void begin_capture(cudaStream_t stream) {
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal);
}

extern "C" void end_capture_and_replay(cudaStream_t stream, int replays) {
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&instance, graph, 0);
    for (int replay = 0; replay < replays; ++replay) cudaGraphLaunch(instance, stream);
    cudaGraphExecDestroy(instance);
    cudaGraphDestroy(graph);
}
