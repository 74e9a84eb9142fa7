// Kernels that show every byte of a struct, padding too.

struct Gap { char tag; int value; };
struct Tail { double value; char tag; };
union Overlay { char letters[5]; int number; };
struct alignas(16) Mixture { char3 lanes; Gap gaps[2]; Tail tail; Overlay overlay; char last; };
struct Borrower { char tag; unsigned char* bytes; Gap gap; };

__device__ Mixture stored;

__device__ void show(unsigned char* out, const void* from, size_t size) {
    for (size_t i = 0; i < size; ++i) out[i] = static_cast<const unsigned char*>(from)[i];
}

__global__ void show_gap(unsigned char* out, const Gap* gap) { show(out, gap, sizeof(Gap)); }
__global__ void show_stored(unsigned char* out) { show(out, &stored, sizeof(stored)); }

__global__ void show_argument(unsigned char* out, const __grid_constant__ Mixture mixture) {
    show(out, &mixture, sizeof(mixture));
}

__global__ void show_borrower(const __grid_constant__ Borrower borrower) {
    show(borrower.bytes, &borrower, sizeof(borrower));
}
