//! Compiles CUDA from a build script and generates typed Rust bindings.
//!
//! ```no_run
//! // build.rs
//! fatbin_build::Build::new().dir("cuda").compile("kernels");
//! ```
//!
//! That finds nvcc and the GPU, builds a fatbinary for each file under `cuda/`, and writes the
//! Rust that `fatbin::include_kernels!("kernels")` includes. [`Build`] has the settings;
//! [`Build::library`] is for C++ launchers that use `<<<>>>`.

mod bindings;
mod builder;
mod bundle;
mod cargo;
mod config;
mod engine;
mod error;
mod launchers;
mod lean;
mod lines;
mod nvcc;
mod outcome;
mod paths;
mod pipeline;
mod plan;
mod prebuilt;
mod scan;
mod steps;
mod toolkit;

use error::error;

pub use builder::Build;
pub use config::{Environment, FileOptions, Patterns};
pub use error::{Error, ErrorKind, Result};
pub use fatbin_arch as arch;
pub use fatbin_sys::toolkit::ToolkitOrigin;
pub use outcome::{Outcome, Progress, Step, StepReport, Why, Work};
pub use plan::{Plan, PlannedImage, Reason, Setting};
pub use toolkit::{HostCompiler, Toolkit};

// For `cargo fatbin`.
#[doc(hidden)]
pub use engine::{Cache, CacheUsage};
#[doc(hidden)]
pub use fatbin_sys::GpuSummary as ProbedGpu;
#[doc(hidden)]
pub use pipeline::compile_commands;
#[doc(hidden)]
pub use plan::gencode;
#[doc(hidden)]
pub use toolkit::{Candidate, Probe};
