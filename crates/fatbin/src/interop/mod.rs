//! Work and memory of other libraries: C++ launchers, cudarc, and raw handles for any other.

#[cfg(feature = "cudarc")]
pub mod cudarc;
mod launcher;
mod raw;

pub use launcher::{Call, Library, Notice, Observer, Source};
