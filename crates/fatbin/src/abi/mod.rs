//! What generated code fills in. Programs do not need it.

mod arg;
mod function;
mod kernel;
mod module;
mod per_gpu;
mod shim;

pub(crate) use arg::sealed;
pub use arg::{Arg, Params, Slots, Storage};
pub(crate) use function::Function;
pub use kernel::{Kernel, KernelInfo, Param};
pub use module::{Module, load_all};
pub(crate) use shim::Happening;
pub use shim::{Notice, Observer, Source};
