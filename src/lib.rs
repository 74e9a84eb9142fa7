//! Reference CUDA kernels behind safe Rust functions. It is an ordinary user of `fatbin`, to copy from.
//!
//! Each file in `cuda/` has a module here with the kernel's contract and a function that launches
//! it. The functions queue work on a stream and return, unless they give a value to the host.
//!
//! ```no_run
//! let stream = fatbin::Gpu::open(0)?.stream()?;
//! let x = stream.upload(&[1.0; 1024])?;
//! let mut y = stream.upload(&[2.0; 1024])?;
//! fatbin_kernels::saxpy(&stream, 3.0, x.view(), y.view_mut())?;
//! assert_eq!(fatbin_kernels::sum(&stream, y.view())?, 5120.0);
//! # Ok::<(), fatbin::Error>(())
//! ```

/// What the build generated: a module for each file in `cuda/`, and a struct for each kernel.
pub mod kernels {
    fatbin::include_kernels!("kernels");
}

pub mod cpu;
mod pixels;
mod saxpy;
mod sum;
mod transpose;

pub use kernels::pixels::{Channels, Pixel};
pub use pixels::{shade_arrays, shade_structs};
pub use saxpy::saxpy;
pub use sum::{Summer, sum};
pub use transpose::transpose;
