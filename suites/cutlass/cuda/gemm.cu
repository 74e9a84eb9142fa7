#include <cutlass/gemm/device/gemm.h>

using RowMajor = cutlass::layout::RowMajor;
using Gemm = cutlass::gemm::device::Gemm<float, RowMajor, float, RowMajor, float, RowMajor>;

// A struct of our own gives the kernel a short name.
struct Sgemm : Gemm::GemmKernel {};
template __global__ void cutlass::Kernel<Sgemm>(Sgemm::Params);

constexpr unsigned THREADS = Sgemm::kThreadCount;
constexpr size_t SHARED_BYTES = sizeof(Sgemm::SharedStorage);
constexpr unsigned TILE = Gemm::ThreadblockShape::kM;
static_assert(TILE == Gemm::ThreadblockShape::kN, "the wrapper takes tiles to be square");

// The part of the parameters that only CUTLASS's constructors can compute.
struct Steps {
    decltype(Sgemm::Params::params_A) a;
    decltype(Sgemm::Params::params_B) b;
    decltype(Sgemm::Params::params_C) c;
};

__global__ void find_steps(int n, int k, Steps* out) {
    *out = {RowMajor(k), RowMajor(n), RowMajor(n)};
}
