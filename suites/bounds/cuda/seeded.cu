// Each kernel is right when `slip` is 0, and has one bug when it is 1. The line that a report must
// name ends in the kernel's name.
#include <cassert>

#define KERNEL(name) __global__ void name(int n, int slip, const float* x, float* y)
#define I int(blockIdx.x * blockDim.x + threadIdx.x)

extern __shared__ float dynamic[];

// Indices

KERNEL(off_by_one_write) {
    if (I < n + slip) y[I] = I;  // off_by_one_write
}

KERNEL(off_by_one_read) {
    if (I + 1 < n + slip) y[I] = x[I + 1] - x[I];  // off_by_one_read
}

KERNEL(missing_guard) {
    if (slip || I < n) y[I] = 1;  // missing_guard
}

KERNEL(wrong_stride) {
    if (I < n) y[I / 10 * (10 + slip) + I % 10] = x[I];  // wrong_stride
}

KERNEL(negative_index) {
    if (I >= 1 - slip && I < n) y[I] = x[I - 1];  // negative_index
}

KERNEL(inclusive_loop) {
    for (int i = I; i < n + slip; i += 96) {
        if (I < 96) y[i] = i;  // inclusive_loop
    }
}

KERNEL(stencil_edge) {
    if (I < 1 || I + 1 >= n + slip) return;
    const float left = x[I - 1], middle = x[I];
    const float right = x[I + 1];  // stencil_edge
    y[I] = left - 3 * middle + 5 * right;
}

KERNEL(swapped_arguments) {
    const int rows = slip ? 10 : n / 10, columns = slip ? n / 10 : 10;
    if (I < n / 10) y[I] = x[I * columns + rows % 10];  // swapped_arguments
}

KERNEL(bytes_for_elements) {
    if (I < (slip ? n * sizeof(float) : n)) y[I] = 0;  // bytes_for_elements
}

KERNEL(wrapped_index) {
    if (I == 0) y[unsigned(I - slip)] = 1;  // wrapped_index
}

KERNEL(null_view) {
    if (I == 0) y[0] = slip ? x[3] : 0;  // null_view
}

KERNEL(into_the_next_view) {
    if (I < n) y[I + slip] = x[I];  // into_the_next_view
}

KERNEL(from_the_previous_view) {
    if (I < n) y[I] = x[I - slip];  // from_the_previous_view
}

// Kinds of access

KERNEL(vector_tail_read) {
    if (4 * I + (slip ? 0 : 3) >= n) return;
    const float4 four = reinterpret_cast<const float4*>(x)[I];  // vector_tail_read
    y[I] = four.x + four.y + four.z + four.w;
}

KERNEL(vector_tail_write) {
    if (4 * I + (slip ? 0 : 3) >= n) return;
    reinterpret_cast<float4*>(y)[I] = make_float4(1, 2, 3, 4);  // vector_tail_write
}

KERNEL(misaligned_vector) {
    if (I > 0) return;
    const float2 two = *reinterpret_cast<const float2*>(x + 4 + slip);  // misaligned_vector
    y[0] = two.x + two.y;
}

KERNEL(misaligned_cast) {
    if (I == 0) *reinterpret_cast<int*>(reinterpret_cast<char*>(y) + 8 + slip) = n;  // misaligned_cast
}

KERNEL(write_to_const) {
    if (I == 7 && slip) const_cast<float*>(x)[I] = 0;  // write_to_const
    if (I < n) y[I] = 2;
}

KERNEL(atomic_on_const) {
    if (I == 7) atomicAdd(slip ? const_cast<float*>(x) + 2 : y, 1);  // atomic_on_const
}

KERNEL(histogram_bin) {
    if (I < n) atomicAdd(y + int(x[I]) + slip, 1);  // histogram_bin
}

KERNEL(read_only_load) {
    if (I < n) y[I] = __ldg(x + I + slip);  // read_only_load
}

KERNEL(inline_assembly) {
    asm volatile("{ .reg .pred p; .reg .u64 t; setp.ge.s32 p, %1, %2; mad.wide.s32 t, %1, 4, %0; @!p red.add.f32 [t+-4], 0f3f800000; }" ::"l"(y + 1), "r"(I), "r"(n + slip) : "memory");  // inline_assembly
}

KERNEL(async_copy_source) {
    __shared__ __align__(16) float tile[4 * 256];
    const unsigned to = __cvta_generic_to_shared(tile + 4 * threadIdx.x);
    const int bytes = 4 * max(0, min(4, n + slip - 4 * I));
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2; cp.async.wait_all;" ::"r"(to), "l"(x + 4 * I), "r"(bytes) : "memory");  // async_copy_source
    if (I < n) y[I] = tile[4 * threadIdx.x];
}

KERNEL(async_copy_target) {
    const unsigned to = __cvta_generic_to_shared(dynamic + threadIdx.x + slip);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 4; cp.async.wait_all;" ::"r"(to), "l"(x + threadIdx.x) : "memory");  // async_copy_target
    if (I < n) y[I] = dynamic[threadIdx.x];
}

KERNEL(bulk_copy) {
    __shared__ __align__(16) float tile[8];
    if (I > 0) return;
    for (int i = 0; i < 8; ++i) tile[i] = i;
    asm volatile("fence.proxy.async;" ::: "memory");
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 32;" ::"l"(y + n - 8 + 4 * slip), "r"(unsigned(__cvta_generic_to_shared(tile))) : "memory");  // bulk_copy
    asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
}

KERNEL(matrix_tile) {
    if (I >= 32) return;
    asm volatile("wmma.store.d.sync.aligned.row.m16n16k16.global.f32 [%0], {%1, %1, %1, %1, %1, %1, %1, %1}, %2;" ::"l"(y), "f"(3.f), "r"(64 + 8 * slip) : "memory");  // matrix_tile
}

KERNEL(misaligned_tile) {
    if (I >= 32) return;
    asm volatile("wmma.store.d.sync.aligned.row.m16n16k16.global.f32 [%0], {%1, %1, %1, %1, %1, %1, %1, %1}, %2;" ::"l"(y + 8 + slip), "f"(3.f), "r"(16) : "memory");  // misaligned_tile
}

KERNEL(misaligned_tile_stride) {
    if (I >= 32) return;
    asm volatile("wmma.store.d.sync.aligned.row.m16n16k16.global.f32 [%0], {%1, %1, %1, %1, %1, %1, %1, %1}, %2;" ::"l"(y), "f"(3.f), "r"(16 + slip) : "memory");  // misaligned_tile_stride
}

// Dynamic shared memory

KERNEL(shared_off_by_one) {
    dynamic[threadIdx.x + slip] = I;  // shared_off_by_one
    __syncthreads();
    if (I < n) y[I] = dynamic[255 - threadIdx.x];
}

KERNEL(shared_negative) {
    __shared__ float before[64];
    before[threadIdx.x % 64] = 1;
    dynamic[threadIdx.x] = I;
    __syncthreads();
    if (I < n) y[I] = before[I % 64] + dynamic[int(threadIdx.x) - slip];  // shared_negative
}

KERNEL(shared_of_either_kind) {
    __shared__ float small[256];
    float* tile = blockIdx.x % 2 ? small : dynamic;
    tile[int(threadIdx.x) - (blockIdx.x % 2 ? 0 : slip)] = I;  // shared_of_either_kind
    __syncthreads();
    if (I < n) y[I] = tile[255 - threadIdx.x];
}

KERNEL(shared_stencil_edge) {
    dynamic[threadIdx.x] = I;
    __syncthreads();
    if (threadIdx.x + 1 >= 256 + slip || I >= n) return;
    const float own = dynamic[threadIdx.x];
    y[I] = own + 2 * dynamic[threadIdx.x + 1];  // shared_stencil_edge
}

KERNEL(shared_forgotten) {
    if (slip && threadIdx.x == 0) *static_cast<volatile float*>(dynamic) = 1;  // shared_forgotten
    if (I < n) y[I] = 1;
}

KERNEL(shared_matrix_row) {
    dynamic[threadIdx.x] = I;
    __syncthreads();
    // Only the first eight lanes give rows.
    const unsigned row = __cvta_generic_to_shared(dynamic + 224 + 4 * (threadIdx.x % 32 + slip));
    float value;
    asm volatile("{ .reg .b32 r; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {r}, [%1]; mov.b32 %0, r; }" : "=f"(value) : "r"(row) : "memory");  // shared_matrix_row
    if (I < n) y[I] = value;
}

// The ways of a pointer

__device__ __noinline__ void put(float* to, float value) {
    *to = value;  // through_a_call shared_through_a_call through_a_function_pointer
}

KERNEL(through_a_call) {
    if (I < n) put(y + I + slip, x[I]);
}

KERNEL(shared_through_a_call) {
    put(dynamic + threadIdx.x + slip, I);
    __syncthreads();
    if (I < n) y[I] = dynamic[255 - threadIdx.x];
}

__device__ __noinline__ void put_twice(float* to, float value) { *to = 2 * value; }
__device__ void (*putters[2])(float*, float) = {put, put_twice};

KERNEL(through_a_function_pointer) {
    if (I < n) putters[n % 2](y + I + slip, x[I]);
}

__device__ __noinline__ float* element(float* start, int index) { return start + index; }

KERNEL(through_a_result) {
    if (I < n) *element(y, I + slip) = x[I];  // through_a_result
}

struct Cursor {
    const float* from;
    float* to;
};

__device__ __noinline__ void advance(Cursor& cursor) {
    *cursor.to++ = *cursor.from++;  // through_a_reference
}

KERNEL(through_a_reference) {
    Cursor cursor{x + 2 * I, y + 2 * I + slip};
    if (2 * I < n) advance(cursor), advance(cursor);
}

__device__ __noinline__ float total(const float* from, int count) {
    if (count == 1) return *from;  // through_recursion
    return total(from, count / 2) + total(from + count / 2, count - count / 2);
}

KERNEL(through_recursion) {
    if (I == 0) y[0] = total(x, n + slip);
}

KERNEL(through_shared_memory) {
    __shared__ float* row;
    if (threadIdx.x == 0) row = y + I + slip;
    __syncthreads();
    if (I < n) row[threadIdx.x] = x[I];  // through_shared_memory
}

KERNEL(through_a_shuffle) {
    float* row = reinterpret_cast<float*>(__shfl_sync(~0u, reinterpret_cast<size_t>(y + I + slip), 0));
    if (I < n) row[I % 32] = x[I];  // through_a_shuffle
}

KERNEL(through_a_difference) {
    const size_t distance = reinterpret_cast<size_t>(y) - reinterpret_cast<size_t>(x);
    size_t from = reinterpret_cast<size_t>(x + I + slip);
    asm volatile("" : "+l"(from));
    if (I < n) *reinterpret_cast<float*>(from + distance) = x[I];  // through_a_difference
}

KERNEL(index_from_a_difference) {
    const char* token;
    asm volatile("mul.lo.u64 %0, %1, 1;" : "=l"(token) : "l"(x + n - 1 + slip));
    if (I == 0) reinterpret_cast<char*>(y)[token - reinterpret_cast<const char*>(x)] = 1;  // index_from_a_difference
}

KERNEL(through_a_generic_address) {
    __shared__ float spare[256];
    float* to = I % 2 ? y + I + slip : spare + threadIdx.x;
    if (I < n) *static_cast<volatile float*>(to) = x[I];  // through_a_generic_address
}

struct Planes {
    int count;
    const float* from;
    float* to[2];
};

__global__ void in_a_struct(int n, int slip, Planes planes) {
    if (I < n) planes.to[0][I % (n / 2)] = 0 * planes.from[I + slip];  // in_a_struct
}

__global__ void in_an_array(int n, int slip, Planes planes) {
    if (I < n) planes.to[I % 2][I / 2 + (I % 2 ? 0 : slip)] = planes.from[I];  // in_an_array
}

__device__ __noinline__ void spread(const Planes& planes, int i, int slip) {
    planes.to[i % 2][i / 2 + (i % 2 ? 0 : slip)] = planes.from[i];  // in_a_grid_constant
}

__global__ void in_a_grid_constant(int n, int slip, const __grid_constant__ Planes planes) {
    if (I < n) spread(planes, I, slip);
}

// What would follow a bad read

KERNEL(endless_search) {
    if (I > 0) return;
    long i = 0;
    while (x[i] != n - 1 + slip) ++i;  // endless_search
    y[0] = i;
}

KERNEL(failed_assertion) {
    if (I > 0) return;
    const float last = x[n - 1 + slip];  // failed_assertion
    assert(last == n - 1);
    y[0] = last;
}

__device__ __noinline__ float inverse(float value) {
    assert(value != 0);
    return 1 / value;
}

KERNEL(assertion_in_a_callee) {
    if (I == 0) y[0] = inverse(x[n - 1 + slip]);  // assertion_in_a_callee
}

__device__ __noinline__ float get(const float* from, long index) {
    return from[index];  // search_through_a_call
}

KERNEL(search_through_a_call) {
    if (I > 0) return;
    long i = 0;
    while (get(x, i) != n - 1 + slip) ++i;
    y[0] = i;
}

KERNEL(step_of_zero) {
    if (I > 0) return;
    const int step = x[n - 1 + slip];  // step_of_zero
    float sum = 0;
    for (int j = 0; j < 5 * n; j += step) sum = sum / 2 + j;
    y[0] = sum;
}

KERNEL(null_row) {
    if (I > 0) return;
    const float* volatile* rows = reinterpret_cast<const float* volatile*>(reinterpret_cast<size_t>(y));
    rows[n / 2 - 1] = x;
    const float* row = rows[n / 2 - 1 + slip];  // null_row
    y[0] = row[1];
    rows[n / 2 - 1] = nullptr;
}

// These are right, and it is their contracts that slip.

KERNEL(contract_off_by_one) {
    if (I < n) y[I] = x[I];  // contract_off_by_one
}

KERNEL(contract_forgets_a_view) {
    if (I == 0) y[0] = x[n - 1];  // contract_forgets_a_view
}

KERNEL(contract_only_compares) {
    if (I == 0) y[0] = x[n - 1];  // contract_only_compares
}

KERNEL(contract_rounds_down) {
    if (4 * I < n) reinterpret_cast<float4*>(y)[I] = make_float4(1, 2, 3, 4);  // contract_rounds_down
}
