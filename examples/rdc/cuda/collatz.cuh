#pragma once

// How many steps take `start` to 1.
__device__ unsigned collatz_steps(unsigned start);
