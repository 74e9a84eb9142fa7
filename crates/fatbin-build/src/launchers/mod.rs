//! What a library of C++ launchers needs beside its objects: its headers in Rust, a survey of its
//! kernels, and the launch shim.

mod coff;
mod contents;
mod declared;
mod elf;
#[cfg(feature = "bindgen")]
mod header;
mod members;
mod shim;
mod survey;

pub(crate) use contents::Contents;
pub(crate) use declared::Declarations;
#[cfg(feature = "bindgen")]
pub(crate) use header::Headers;
pub(crate) use members::Members;
pub(crate) use shim::Shim;
pub(crate) use survey::{Survey, device_files};
