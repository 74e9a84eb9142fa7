//! Work and memory of other libraries: C++ launchers, cudarc, DLPack, and raw handles for any other.

#[cfg(feature = "cudarc")]
pub mod cudarc;
#[cfg(feature = "dlpack")]
pub mod dlpack;
mod launcher;
mod raw;

pub use launcher::{Call, Library, Notice, Observer, Source};
