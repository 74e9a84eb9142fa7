// What the offsets of a struct's members do not say about it.
#include "shared.cuh"

struct alignas(16) Quad { float a, b, c, d; };

__global__ void copy_quad(const Quad* in, Quad* out) { *out = *in; }

struct Options { float gain = 1.0f; int steps = 4; };

__global__ void apply(double* out, Options options) { report(out, options.gain, options.steps); }

enum Slope : int { Down = -1, Flat = 0, Up = 1 };
struct Cell { Slope slope : 2; int rest : 30; };

__global__ void descend(Cell* cell) { *cell = Cell{Down, 5}; }
__global__ void walk(double* out, Cell cell) { report(out, int(cell.slope), cell.rest); }
