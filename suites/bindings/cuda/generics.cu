#include <cuda_fp16.h>
#include <stdint.h>

#define THREADS (2 * WARP)
constexpr int WARP = 32;
#define LANES (WARP)
#define HALF 0.5f
namespace tuning { constexpr size_t stages = 3; constexpr bool is_fast = true; }
constexpr uint64_t SEED = ~0ull;
constexpr double PI = 3.141592653589793;
constexpr float FLOOR = -__builtin_huge_valf();
constexpr char LETTER = 'x';
enum { UNNAMED = 7 };
enum class Side : short { Left = -2 };
template <class T> struct Wide { typedef float type; static constexpr unsigned bytes = sizeof(T); };
template <> struct Wide<double> { typedef double type; };

/// Sets `y` to `alpha * x + beta`, as in [BLAS] at https://example.org/<axpy>.
///
///     panic!("an indented block is no doctest");
/// ```
/// panic!("nor is a fenced one"); */ "]
/// ```
/// - x[i] is read,
/// lazily
/// @param n	the count
template <class T>
__global__ void __launch_bounds__(THREADS) scale(int n, T alpha, float beta, const T* x, T* y) {
    const int i = blockIdx.x * THREADS + threadIdx.x;
    if (i < n) y[i] = double(alpha) * double(x[i]) + beta;
}
template __global__ void scale<float>(int, float, float, const float*, float*);
template __global__ void scale<double>(int, double, float, const double*, double*);
template __global__ void scale<__half>(int, __half, float, const __half*, __half*);
/** Writes one element more. */
template <> __global__ void scale<int>(int n, int alpha, float, const int*, int* y) { y[n] = alpha; }

template <class T> __global__ void total(typename Wide<T>::type* out, T a, typename Wide<T>::type b) { *out = b + a; }
template <class From, class To> __global__ void convert(To* out, From value) { *out = value; }
template <class Unused, size_t N, bool NEGATE> __global__ void measure(int* out) {
    *out = (NEGATE ? -1 : 1) * int(N * sizeof(Unused));
}
template <int N> __global__ void repeat(int* out) { *out = N; }

struct Twice { static constexpr int factor = 2; };
template <class Op, class T> __global__ void apply(T* out, T value) { *out = Op::factor * value; }

template <class T> __global__ void asked(T* out) { *out = 1; }
template <> __global__ void asked(float* out) { *out = 2; }

// These keep their own structs.
template <class T> __global__ void special(T* out) { *out = 1; }
template <> __global__ void special(int* out) { out[1] = 2; }
template <class T> struct Slice { T* data; };
template <class T> __global__ void first(Slice<T> slice) { *slice.data = 1; }
template <bool> struct Only {};
template <> struct Only<true> { typedef void type; };
template <class T> __global__ typename Only<sizeof(T) == 4>::type overloaded(T* out) { *out = 1; }
template <class T> __global__ typename Only<sizeof(T) == 8>::type overloaded(T* out) { *out = 2; }
template <class T> __global__ void twin(T* out) { *out = 1; }
template <class T> __global__ void pass(int* out, T value) { *out = sizeof(value); }

#define ADD(T, Sum, suffix) \
    extern "C" __global__ void add_##suffix(Sum b, T a, T* out) { *out = Sum(a) + b; }
namespace stamped {
/// Adds two numbers.
ADD(float, float, f32)
ADD(short, float, i16)
ADD(double, double, f64)
}
