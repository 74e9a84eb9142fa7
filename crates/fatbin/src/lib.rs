//! Typed, checked CUDA launches, with proof that the kernels ran.
