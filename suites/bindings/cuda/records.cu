// Class templates. Their members lie at other offsets in each instance.

template <class T> struct Csr { int n; const int* row; const int* column; const T* val; };
template <class T> struct Params { int n = 7; T alpha; float beta; };

template <class T> __global__ void spmv(Csr<T> a, Params<T> params, const T* x, T* y) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= a.n) return;
    T sum = 0;
    for (int at = max(a.row[i], 0); at < min(a.row[i + 1], params.n); at++) {
        if (unsigned(a.column[at]) < a.n) sum += a.val[at] * x[a.column[at]];
    }
    y[i] = params.alpha * sum + params.beta;
}

template <class T> struct Sum { typedef float type; };
template <> struct Sum<double> { typedef double type; };
template <class T> struct Task {
    char tag;
    T pair[2];
    Params<T> params;
    const Params<T>* stored;
    typename Sum<T>::type sum;
};
template <class T> __global__ void digits(double* out, Task<T> task) {
    const double all[] = {double(task.tag), double(task.pair[1]), double(task.params.alpha),
                          double(task.stored[1].alpha), task.stored[1].beta, task.sum};
    for (int i = 0; i < 6; i++) out[i] = all[i];
}

extern "C" __global__ void last_f32(double* out, Csr<float> a) { *out = a.val[a.n - 1]; }
extern "C" __global__ void last_f64(double* out, Csr<double> a) { *out = a.val[a.n - 1]; }

void* instances[] = {(void*)spmv<float>, (void*)spmv<double>, (void*)digits<short>, (void*)digits<double>};
