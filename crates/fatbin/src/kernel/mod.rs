//! Kernels, their arguments and their contracts: what generated code fills in, and a launch's submit.

mod arg;
mod bounds;
pub mod census;
mod contract;
mod dynamic;
mod function;
mod info;
mod module;
mod per_gpu;

pub(crate) use arg::sealed;
pub use arg::{Arg, Params, Slots, Storage};
pub use bounds::Views;
pub(crate) use bounds::{Arguments, Checks};
pub use contract::Contract;
pub(crate) use contract::{Offer, offer};
pub use dynamic::{AnyArg, DynamicKernel};
pub(crate) use function::{Function, Room};
pub use info::{Kernel, KernelInfo, Param};
pub use module::Module;
pub(crate) use per_gpu::PerGpu;
