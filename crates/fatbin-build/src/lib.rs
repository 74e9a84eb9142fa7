//! Compiles CUDA from a build script and generates typed Rust bindings.
