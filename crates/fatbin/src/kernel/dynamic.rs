//! Kernels that are only known at run time, and so have no generated types.

use super::per_gpu::PerGpu;
use super::{Arg, Arguments, Function, Module, Params, Room, Views};
use crate::driver::Context;
use crate::error::Locate;
use crate::image::{lasting, name_of};
use crate::order::Access;
use crate::queue::{Queue, Region, Usage, later};
use crate::{Result, Shape};
use std::mem::MaybeUninit;
use std::panic::Location;
use std::sync::Arc;
use std::{fmt, ptr};

/// A kernel in a fatbinary that the program got at run time. Its arguments cannot be checked.
///
/// ```no_run
/// # let (gpu, bytes) = (fatbin::Gpu::open(0)?, Vec::new());
/// # let stream = gpu.stream()?;
/// let mut out = stream.zeros::<u32>(1)?;
/// // SAFETY: nvcc made the bytes, from `extern "C" __global__ void set(unsigned* out, unsigned value)`.
/// unsafe {
///     let set = fatbin::DynamicKernel::new("set.cu", &bytes, "set")?;
///     stream.launch_dynamic(&set, fatbin::Shape::new(1, 1), &[&out.view_mut(), &7_u32])?;
/// }
/// # Ok::<(), fatbin::Error>(())
/// ```
#[derive(Clone)]
pub struct DynamicKernel(Arc<Parts>);

struct Parts {
    module: Arc<Module>,
    name: &'static &'static str,
    symbol: &'static str,
    functions: PerGpu<Function>,
    /// A launch reads the code as it reads a buffer.
    code: PerGpu<Usage>,
}

impl DynamicKernel {
    /// The kernel `symbol` of a fatbinary that messages call `source`.
    ///
    /// The bytes are copied, and a clone shares them. Dropping the last clone waits for its
    /// launches, and unloads it.
    ///
    /// # Safety
    ///
    /// The fatbinary must be made by NVIDIA's tools: the driver trusts it. If another library
    /// captures a launch into a graph, the kernel must outlive that graph's runs.
    #[track_caller]
    pub unsafe fn new(source: &str, fatbinary: &[u8], symbol: &str) -> Result<Self> {
        // SAFETY: the caller vouches for the bytes, and the module is kept until its runs have ended.
        let module = Arc::new(unsafe { Module::copied(lasting(source), fatbinary) });
        module.contents().at_caller()?;
        Ok(Self(Arc::new(Parts {
            module,
            name: lasting(&name_of(symbol)),
            symbol: lasting(symbol),
            functions: PerGpu::new(),
            code: PerGpu::new(),
        })))
    }

    pub(crate) fn function(&self, context: &'static Context) -> Result<&Function> {
        let it = &*self.0;
        let load = || Function::load(&it.module, it.name, &[it.symbol], None, context);
        it.functions.get_or_make(context, load)
    }

    /// What its launches read, on each GPU that has had one.
    pub(crate) fn code(&self) -> impl Iterator<Item = Region<'_>> {
        self.0.code.values().map(Usage::whole)
    }

    /// # Safety
    ///
    /// `arguments` must be the kernel's, and it must be safe to run with them and `shape`.
    pub(crate) unsafe fn launch(
        &self,
        queue: &Arc<Queue>,
        caller: &'static Location<'static>,
        shape: Shape,
        arguments: &[&dyn AnyArg],
    ) -> Result<()> {
        let function = self.function(queue.context())?;
        let code = self.0.code.get_or_make(queue.context(), || {
            Ok(Usage::new(queue.running(), 0..1, Access::Read))
        })?;
        let mut offsets = vec![0];
        for (index, argument) in arguments.iter().enumerate() {
            offsets.push(offsets[index] + argument.size().next_multiple_of(16));
        }
        let write = |params: &mut Params<'_>| {
            params.uses(code.whole(), Access::Read);
            for (argument, &offset) in arguments.iter().zip(&offsets) {
                argument.write_at(params, offset);
            }
        };
        if let Some(checks) = &function.checks {
            let mut views = Views::default();
            for (index, (argument, &offset)) in arguments.iter().zip(&offsets).enumerate() {
                views.part(format_args!("argument{index}"), offset, |it| {
                    argument.show(it)
                });
            }
            let arguments = Arguments {
                offsets: offsets.clone(),
                views,
                write: &write,
            };
            // SAFETY: the caller promises it.
            return unsafe { checks.launch(function, queue, caller, shape, arguments, &|| false) }
                .for_kernel(function.label.name);
        }
        let room = Room {
            bytes: &mut vec![MaybeUninit::new(0); offsets[arguments.len()]],
            pointers: &mut vec![ptr::null_mut(); arguments.len()],
            offsets: offsets.iter().copied(),
        };
        // SAFETY: the caller promises it.
        unsafe { function.launch(queue, caller, shape, room, write, || false) }
            .for_kernel(function.label.name)
    }
}

impl Drop for Parts {
    fn drop(&mut self) {
        while let Some(code) = self.code.pop() {
            let module = self.module.clone();
            later::release(code.context, move || {
                let _kept = &module;
                if code.is_captured()? {
                    return Ok(false);
                }
                let queue = code.latest();
                code.gather(&queue)?.end();
                queue.raw.synchronize().map(|()| true)
            });
        }
    }
}

impl fmt::Debug for DynamicKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "kernel `{}` of {}", self.0.name, self.0.module.source())
    }
}

/// Any [`Arg`], in a form that a slice can hold.
pub trait AnyArg: sealed::Erased {}

impl<T: Arg> AnyArg for T {}

mod sealed {
    use super::{Arg, Params, Views};

    pub trait Erased {
        fn size(&self) -> usize;
        fn write_at(&self, params: &mut Params<'_>, offset: usize);
        fn show(&self, views: &mut Views);
    }

    impl<T: Arg> Erased for T {
        fn size(&self) -> usize {
            T::SIZE
        }

        fn write_at(&self, params: &mut Params<'_>, offset: usize) {
            self.write(params, offset);
        }

        fn show(&self, views: &mut Views) {
            self.views(views);
        }
    }
}
