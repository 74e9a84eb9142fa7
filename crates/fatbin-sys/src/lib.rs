//! The CUDA driver, CUPTI and NVTX entry points that fatbin uses, opened at run time, and where toolkits
//! keep their files.
//!
//! Nothing is linked, so a program starts on a machine without CUDA. [`driver`] then gives an
//! [`OpenError`] that says what is missing.
//!
//! ```
//! match fatbin_sys::probe() {
//!     Ok(survey) => println!("{} GPUs, CUDA {}", survey.gpus.len(), survey.driver),
//!     Err(error) => println!("{error}"),
//! }
//! ```

mod code;
mod component;
mod library;
pub mod nvtx;
mod open;
mod open_error;
mod probe;
pub mod toolkit;

#[rustfmt::skip]
#[allow(missing_docs, nonstandard_style, clippy::all, clippy::undocumented_unsafe_blocks)]
mod generated {
    pub mod cupti;
    pub mod driver;
    pub mod graphs;
}

pub use code::Code;
pub use component::{Component, HOW_TO_INSTALL};
pub use library::graphs;
pub use open::driver;
pub use open_error::OpenError;
pub use probe::{GpuSummary, Survey, probe};

/// Declarations from `cuda.h`. NVIDIA's Driver API reference documents them.
pub mod cuda {
    pub use crate::generated::driver::*;
}

/// The declarations of `cuda.h` for graphs, which need a driver for CUDA 12.3.
pub mod graphs {
    pub use crate::generated::graphs::*;
}

/// Declarations from `cupti.h`. NVIDIA's CUPTI reference documents them.
pub mod cupti {
    pub use crate::generated::cupti::*;
}
