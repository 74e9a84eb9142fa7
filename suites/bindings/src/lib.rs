//! Kernels with every kind of name and parameter. That this crate compiles, documents and passes
//! clippy under these lints is the first test of the generated code.
#![forbid(unsafe_code)]
#![deny(missing_docs, warnings)]

fatbin::include_kernels!("kernels");
