// Built for 7.5 alone, so no image has the bodies of `guarded`, `stub` and `spare`.
#include <cstdio>

struct Job {
    int* out;
    int value;
};

static __global__ void guarded(Job job) {
#if __CUDA_ARCH__ >= 800
    job.out[threadIdx.x] = job.value;
#endif
}

__global__ void stub(Job job) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
    job.out[threadIdx.x] = job.value;
#else
    printf("wrong target\n");
#endif
}

__global__ void hello(int n) { printf("hello %d\n", n); }
__global__ void warm_up() {}
template <class T> __global__ void spare(T*) {}

#define LAUNCHER(name) extern "C" void name(int* out, int value, int threads, cudaStream_t stream)

LAUNCHER(guarded_by_chevrons) { guarded<<<1, threads, 0, stream>>>({out, value}); }

LAUNCHER(stub_by_chevrons) { stub<<<1, threads, 0, stream>>>({out, value}); }

LAUNCHER(guarded_and_swallowed) {
    guarded<<<1, threads, 0, stream>>>({out, value});
    cudaGetLastError();
}

LAUNCHER(guarded_by_configuration) {
    const cudaLaunchConfig_t configuration = {1, dim3(threads), 0, stream};
    cudaLaunchKernelEx(&configuration, guarded, Job{out, value});
}

LAUNCHER(guarded_cooperatively) {
    Job job = {out, value};
    void* arguments[] = {&job};
    cudaLaunchCooperativeKernel((void*)guarded, 1, threads, arguments, 0, stream);
}

LAUNCHER(guarded_as_a_node) {
    Job job = {out, value};
    void* arguments[] = {&job};
    const cudaKernelNodeParams parameters = {(void*)guarded, 1, dim3(threads), 0, arguments};
    cudaGraph_t graph;
    cudaGraphNode_t node;
    cudaGraphExec_t instance;
    cudaGraphCreate(&graph, 0);
    cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters);
    cudaGraphInstantiate(&instance, graph, 0);
    cudaGraphLaunch(instance, stream);
    cudaGraphExecDestroy(instance);
    cudaGraphDestroy(graph);
}

LAUNCHER(launch_the_harmless) {
    hello<<<1, 1, 0, stream>>>(value);
    warm_up<<<1, 1, 0, stream>>>();
    spare<<<1, 1, 0, stream>>>(out);
}

extern "C" int status_of_guarded() {
    guarded<<<1, 1>>>({});
    return cudaGetLastError();
}
