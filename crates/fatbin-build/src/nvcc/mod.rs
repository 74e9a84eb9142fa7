//! What nvcc and its tools leave behind.

pub(crate) mod assembler;
pub(crate) mod products;
