#include "shared.cuh"

struct Span { const float* data; int length; };
struct Job { char tag; Span inputs[2]; float* output; };
struct Node { Node* next; int value; };
struct Untouched { int first, second; };

__global__ void in_structs(Job job) {
    job.output[0] = job.tag + job.inputs[0].data[job.inputs[0].length - 1] + job.inputs[1].data[0];
}

__global__ void indirect(double* out, const float* const* rows, const Span* spans, const Node* list) {
    report(out, rows[1][2], spans->data[spans->length - 1], list->next->value);
}

__global__ void untyped(const void* from, void* to) { *(int*)to = *(const int*)from; }

__global__ void optional(double* out, const float* __restrict__ bias, const int (*rows)[3],
                         const int& single, const Untouched* other) {
    report(out, bias ? *bias : -1, rows[1][2], single, other != nullptr);
}

__device__ int twice(int x) { return 2 * x; }
__device__ int (*operation)(int) = twice;

__global__ void call(double* out, int (*function)(int), int x) { report(out, function(x)); }

__constant__ float weights[3];
__device__ Particle last;
__device__ const int folded = 4;
namespace counters { static __device__ unsigned launches; }

__global__ void use_variables(double* out) {
    report(out, weights[2], last.mass, folded);
    last.x = 9;
    ++counters::launches;
}
