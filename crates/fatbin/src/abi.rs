//! What generated code fills in. Programs do not need it.

pub use crate::interop::{Notice, Observer, Source};
pub use crate::kernel::{Arg, Kernel, KernelInfo, Module, Param, Params, Slots, Storage, Views};
pub use crate::tune::{Alone, Among, Fields, One, Siblings};

use crate::error::Locate;
use crate::{Gpu, Result};

/// Loads `modules` on `gpu` now, so that a missing image is an error here and not at some launch.
#[track_caller]
pub fn load_all(gpu: &Gpu, modules: &[&Module]) -> Result<()> {
    modules
        .iter()
        .try_for_each(|module| module.load(gpu.context).map(drop))
        .at_caller()
}
