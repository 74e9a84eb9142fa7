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
mod cache;
mod cargo;
mod compile;
mod digest;
mod engine;
mod environment;
mod error;
mod flags;
mod kernels;
mod library;
mod nvcc;
mod options;
mod outcome;
mod paths;
mod plan;
mod platform;
mod probe;
mod schedule;
mod session;
mod shell;
mod sources;
mod steps;
mod toolkit;

pub use builder::Build;
pub use cache::{Cache, CacheUsage};
pub use environment::Environment;
pub use error::{Error, ErrorKind, Result};
pub use fatbin_arch as arch;
pub use options::{FileOptions, Patterns};
pub use outcome::{Outcome, Progress, Step, StepReport, Why, Work};
pub use plan::{Plan, PlannedImage, Reason, Setting, gencode};
pub use probe::{Probe, ProbedGpu};
pub use toolkit::{Candidate, HostCompiler, Toolkit, ToolkitOrigin};
