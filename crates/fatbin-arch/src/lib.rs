//! CUDA architectures, which image runs on which GPU, the fatbinary format, and symbols.
//!
//! Everything here is pure: no driver, no toolkit, no files. The build's planner, the runtime's
//! errors and the command line all take their answers from [`select`].
//!
//! ```
//! use fatbin_arch::{Capability, Image, select};
//!
//! let images = [Image::sass("80".parse()?), Image::ptx("80".parse()?)];
//! assert_eq!(select(images, Capability::new(8, 6)), Some(images[0]));
//! assert_eq!(select(images, Capability::new(9, 0)), Some(images[1]));
//! assert_eq!(select(images, Capability::new(7, 5)), None);
//! # Ok::<(), fatbin_arch::ParseArchError>(())
//! ```
#![forbid(unsafe_code)]

mod arch;
mod capability;
#[cfg(feature = "code")]
pub mod code;
pub mod container;
#[cfg(feature = "code")]
pub mod cubin;
mod image;
#[cfg(feature = "code")]
pub mod occupancy;
#[cfg(feature = "code")]
pub mod ptx;
pub mod symbol;
mod version;

pub use arch::{Arch, ParseArchError, Suffix};
pub use capability::Capability;
pub use image::{Image, ImageKind, select};
pub use version::{CudaVersion, PtxIsa};
