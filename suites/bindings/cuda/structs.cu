#include "shared.cuh"

struct Empty {};
struct Inner { short id; bool valid; };
template <class T, int N> struct Row { T values[N]; };
struct Nested {
    Empty tag;
    Inner inner[2];
    Row<double, 2> row;
    int grid[2][3];
    struct { char letter; } unnamed;
    Mode mode;
};

__global__ void nested(double* out, Empty, Nested a, const Nested* b) {
    report(out, a.inner[1].id, a.inner[1].valid, a.row.values[1], a.grid[1][2], a.unnamed.letter,
           int(a.mode), b[1].grid[1][0]);
}

#pragma pack(push, 1)
struct Packed { char c; double d; short s; };
struct PackedVector { char c; float4 v; };
#pragma pack(2)
struct PackedTo2 { char c; int i; };
#pragma pack(pop)
struct HoldsPacked { char c; Packed packed; int i; };

__global__ void packed(double* out, char first, Packed a, PackedTo2 b, HoldsPacked c, PackedVector d,
                       const Packed* e) {
    report(out, first, a.d, a.s, b.i, c.packed.d, c.i, d.v.z, e[1].d);
}

struct alignas(32) Wide { int value; };
struct alignas(128) Descriptor { unsigned long long words[16]; };
struct Spaced { char c; alignas(8) char d; };

// Their offsets differ between architectures.
__global__ void over_aligned(double* out, Wide a, char b, const __grid_constant__ Descriptor c,
                             Spaced d, const Wide* e) {
    report(out, a.value, b, c.words[15], d.d, e[1].value);
}

struct Base { Base() = default; double weight; char kind; };
struct Other { int extra; };
struct Derived : Empty, Base, Other { char own; };

__global__ void derived(double* out, Derived a) { report(out, a.weight, a.kind, a.extra, a.own); }

struct Flags { char before; int low : 3; unsigned wide : 20; bool on : 1; long long big : 40; short after; };
union Either { int whole; float real; unsigned char parts[4]; };
struct Tagged { int tag; union { double number; Inner inner; short pair[2]; }; };

__global__ void overlapping(double* out, Flags a, Either b, Tagged c, Flags* written) {
    report(out, a.before, a.low, a.wide, a.on, a.big, a.after, b.real, c.tag, c.pair[1]);
    *written = Flags{1, -2, 3, true, -4, 5};
}

// Accessors with names that clippy has opinions about.
struct Awkward { unsigned long long len : 63; unsigned clone : 1, is_set : 1, from_bits : 30; };

__global__ void awkward(double* out, Awkward a) { report(out, a.len, a.clone, a.is_set, a.from_bits); }

struct Shape { virtual __device__ int sides() const { return count; } int count; };
struct Hidden;

__global__ void unmappable(double* out, const Shape* shape, const Hidden* hidden) {
    report(out, sizeof(Shape), shape[1].count, hidden == nullptr);
}

// More than the 4,096 bytes that the older parameter table can describe.
__global__ void large(double* out, Row<int, 2000> a, int b) { report(out, a.values[1999], b); }

// The debug information leaves out the one that is not used.
__global__ void skips(double* out, const __grid_constant__ Inner a, const __grid_constant__ Inner unused,
                      const __grid_constant__ Inner b) {
    report(out, a.id, b.id);
}
