use super::census::Entry;
use super::per_gpu::PerGpu;
use super::{Function, Module, Params, Storage, Views};
use crate::Result;
use crate::driver::Context;
use fatbin_arch::Image;
use std::fmt;

/// The arguments of one kernel. The build generates a struct that implements this for each.
///
/// # Safety
///
/// `info` must describe a kernel whose parameters have the types of the values that `write` writes,
/// each at its [`Param::offset`]. `Storage` must have room for exactly those parameters.
pub unsafe trait Kernel {
    /// The [`Slots`](super::Slots) that its parameters need.
    type Storage: Storage;

    /// Its name, parameters and images.
    fn info() -> &'static KernelInfo;

    /// Writes each argument with [`Arg::write`](super::Arg::write).
    fn write(&self, params: &mut Params<'_>);

    /// Shows each argument to the bounds checks, with [`Views::field`].
    #[doc(hidden)]
    fn views(&self, _views: &mut Views) {}

    /// Asks `judge` about a description of each argument.
    #[doc(hidden)]
    fn census(&self, judge: impl FnOnce(&[Entry]) -> bool) -> bool {
        judge(&[Entry::Unknown])
    }
}

/// Where one parameter is among a launch's parameter bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Param {
    /// Its first byte.
    pub offset: usize,
    /// How many bytes it has.
    pub size: usize,
}

/// What is known of a kernel before it is loaded, and the kernel on each GPU once it is.
pub struct KernelInfo {
    module: &'static Module,
    pub(crate) name: &'static str,
    symbols: &'static [&'static str],
    images: &'static [Image],
    params: &'static [Param],
    functions: PerGpu<Function>,
}

impl KernelInfo {
    /// Describes the kernel that messages call `name`, and images one of `symbols`.
    /// Only `images` have its body.
    ///
    /// The driver is given one pointer for each parameter and lays them out itself, because the
    /// offsets of over-aligned ones differ between GPUs. Those in `params` only must not overlap.
    pub const fn new(
        module: &'static Module,
        name: &'static str,
        symbols: &'static [&'static str],
        images: &'static [Image],
        params: &'static [Param],
    ) -> Self {
        Self {
            module,
            name,
            symbols,
            images,
            params,
            functions: PerGpu::new(),
        }
    }

    /// Its name in C++.
    pub const fn name(&self) -> &'static str {
        self.name
    }

    /// Its name in the images, mangled unless it is `extern "C"`. A kernel in an anonymous
    /// namespace has another in each.
    pub const fn symbols(&self) -> &'static [&'static str] {
        self.symbols
    }

    /// The file that it is in.
    pub const fn module(&self) -> &'static Module {
        self.module
    }

    /// The images that have its body.
    pub const fn images(&self) -> &'static [Image] {
        self.images
    }

    /// Its parameters, as the build found them.
    pub const fn params(&self) -> &'static [Param] {
        self.params
    }

    #[inline]
    pub(crate) fn function(&'static self, context: &'static Context) -> Result<&'static Function> {
        let load = || self.load_from(self.module, context);
        self.functions.get_or_make(context, load)
    }

    /// `module` must be its own, or have the same bytes.
    pub(crate) fn load_from(
        &'static self,
        module: &Module,
        context: &'static Context,
    ) -> Result<Function> {
        Function::load(module, &self.name, self.symbols, Some(self.images), context)
    }
}

impl fmt::Debug for KernelInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel `{}` of {}", self.name, self.module.source())
    }
}
