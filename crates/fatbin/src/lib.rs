//! Typed, checked CUDA launches, with proof that the kernels ran.
//!
//! `fatbin-build` compiles your `.cu` files and generates a struct for each kernel. This crate
//! launches those. It opens the driver at run time, so a program starts on a machine without CUDA.
//!
//! ```no_run
//! # use fatbin::{abi, View, ViewMut};
//! # struct Saxpy<'a> { n: i32, a: f32, x: View<'a, f32>, y: ViewMut<'a, f32> }
//! # unsafe impl fatbin::Kernel for Saxpy<'_> {
//! #     type Storage = abi::Slots<0, 0>;
//! #     fn info() -> &'static abi::KernelInfo { unimplemented!() }
//! #     fn write(&self, _: &mut abi::Params<'_>) {}
//! # }
//! # unsafe impl fatbin::Contract for Saxpy<'_> {
//! #     fn shape(&self, _: &fatbin::Limits) -> fatbin::Result<fatbin::Shape> { unimplemented!() }
//! # }
//! let gpu = fatbin::Gpu::open(0)?;
//! let stream = gpu.stream()?;
//! let x = stream.upload(&[1.0_f32; 1024])?;
//! let mut y = stream.upload(&[2.0_f32; 1024])?;
//! let ((), report) = gpu.verify(|| stream.launch(Saxpy { n: 1024, a: 3.0, x: x.view(), y: y.view_mut() }))?;
//! report.assert_ran::<Saxpy>();
//! assert_eq!(stream.download(&y)?, [5.0; 1024]);
//! # Ok::<(), fatbin::Error>(())
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | open or choose a GPU | [`Gpu`], [`devices`] |
//! | allocate and copy | [`Stream`], [`Buffer`], [`View`], [`Pinned`] |
//! | work on images | [`Pitched`], [`types::Texture`], [`types::TensorMap`] |
//! | give a launch its constants | [`Stream::with`] |
//! | make a kernel safe to launch | [`Contract`], [`require!`], [`size!`], [`Shape`] |
//! | test a contract with no GPU | [`GpuModel::dry_run`] |
//! | launch the fastest variant or block size | [`Tuner`], [`Tunable`], [`Limits::choose`] |
//! | record work once and replay it | [`Gpu::graph`], [`Stream::replay`] |
//! | await the GPU | [`Stream::finished`], [`Stream::downloaded`], [`Transfer`] |
//! | call a C++ launcher | [`Stream::call`] |
//! | find a kernel that leaves its views | build with `FATBIN_DEBUG=bounds`; [`Violation`] |
//! | prove that kernels ran | [`Gpu::verify`], [`Report`] |
//! | use cudarc's streams and slices | the `cudarc` feature and module |
//! | trade tensors with PyTorch and others | the `dlpack` feature and module |

pub mod abi;
mod driver;
mod error;
mod extent;
#[doc(hidden)]
pub mod generated;
mod gpu;
mod graph;
mod image;
mod interop;
mod kernel;
mod memory;
mod model;
mod nvtx;
mod order;
mod queue;
#[doc(hidden)]
pub mod require;
mod shape;
mod stream;
mod tune;
pub mod types;
mod verify;

pub use driver::{ComputeMode, DeviceInfo, Limits, PciAddress, Priority, TextureLimits, devices};
#[cfg(feature = "dlpack")]
pub use error::TensorError;
pub use error::{
    CuptiUnavailable, Error, ErrorKind, GraphError, InFlight, LayoutError, Result, ShapeError,
    Unverified, Violation, ViolationKind,
};
pub use extent::{Dim, Extent, Integer};
pub use fatbin_arch as arch;
pub use fatbin_macros::Lend;
pub use fatbin_sys::{Code, GpuSummary, OpenError};
pub use gpu::{Gpu, Requirement};
pub use graph::{Graph, Lend, Loans};
pub use image::{Mismatch, MismatchCause};
#[cfg(feature = "cudarc")]
pub use interop::cudarc;
#[cfg(feature = "dlpack")]
pub use interop::dlpack;
pub use interop::{Call, Library};
pub use kernel::{AnyArg, Contract, DynamicKernel, Kernel};
pub use memory::{Buffer, DeviceData, Pinned, Pitched, View, ViewMut, Void};
pub use model::GpuModel;
pub use nvtx::range;
pub use shape::Shape;
pub use stream::{Completion, Event, Preset, Stream, Transfer, Variable};
pub use tune::{Tunable, Tuned, Tuner, Variants};
pub use verify::{Activity, Report, Scope, Times, Verifier, Witness};

// For generated code and the command line.
#[doc(hidden)]
pub use image::diagnose;
#[doc(hidden)]
pub use kernel::census;
#[doc(hidden)]
pub use verify::find_cupti;
