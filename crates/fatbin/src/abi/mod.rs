//! What generated code fills in. Programs do not need it.

mod arg;
mod function;
mod hollow;
mod kernel;
mod module;
mod per_gpu;

pub(crate) use arg::sealed;
pub use arg::{Arg, Params, Slots, Storage};
pub(crate) use function::Function;
pub use hollow::Hollow;
pub use kernel::{Kernel, KernelInfo, Param};
pub use module::{Module, load_all};
