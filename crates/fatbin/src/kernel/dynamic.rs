//! Kernels that are only known at run time, and so have no generated types.

use super::{Arg, Function, KernelInfo, Module, Params, Room};
use crate::driver::Context;
use crate::error::Locate;
use crate::queue::Queue;
use crate::{Result, Shape};
use std::mem::MaybeUninit;
use std::panic::Location;
use std::sync::Arc;
use std::{ptr, slice};

/// A kernel in a fatbinary that the program got at run time. Its arguments cannot be checked.
///
/// ```no_run
/// # let (gpu, bytes) = (fatbin::Gpu::open(0)?, Vec::new());
/// # let stream = gpu.stream()?;
/// let mut out = stream.zeros::<u32>(1)?;
/// // SAFETY: nvcc made the bytes, from `extern "C" __global__ void set(unsigned* out, unsigned value)`.
/// unsafe {
///     let set = fatbin::DynamicKernel::new("set.cu", &bytes, "set")?;
///     stream.launch_dynamic(set, fatbin::Shape::new(1, 1), &[&out.view_mut(), &7_u32])?;
/// }
/// # Ok::<(), fatbin::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct DynamicKernel(&'static KernelInfo);

impl DynamicKernel {
    /// The kernel `symbol` of a fatbinary that messages call `source`.
    ///
    /// The bytes are copied and kept until the process ends, like embedded ones: make each kernel once.
    ///
    /// # Safety
    ///
    /// The fatbinary must be made by NVIDIA's tools: the driver trusts it.
    #[track_caller]
    pub unsafe fn new(source: &str, fatbinary: &[u8], symbol: &str) -> Result<Self> {
        // Never empty, since that would mean a placeholder.
        let words = vec![0_u64; fatbinary.len() / 8 + 1].leak();
        // SAFETY: the words are at least this many bytes, and nothing else refers to them.
        let aligned =
            unsafe { slice::from_raw_parts_mut(words.as_mut_ptr().cast(), fatbinary.len().max(1)) };
        aligned[..fatbinary.len()].copy_from_slice(fatbinary);
        // SAFETY: the copy is aligned, and the caller vouches for its contents.
        let module = Box::leak(Box::new(unsafe {
            Module::new(source.to_owned().leak(), aligned)
        }));
        let (images, _) = module.contents().at_caller()?;
        let symbol = &*symbol.to_owned().leak();
        let info = KernelInfo::new(
            module,
            crate::image::name_of(symbol).leak(),
            vec![symbol].leak(),
            images.leak(),
            &[],
        );
        Ok(Self(Box::leak(Box::new(info))))
    }

    pub(crate) fn function(&self, context: &'static Context) -> Result<&Function> {
        self.0.function(context)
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
        let mut offsets = vec![0];
        for (index, argument) in arguments.iter().enumerate() {
            offsets.push(offsets[index] + argument.size().next_multiple_of(16));
        }
        let room = Room {
            bytes: &mut vec![MaybeUninit::new(0); offsets[arguments.len()]],
            pointers: &mut vec![ptr::null_mut(); arguments.len()],
            offsets: offsets.iter().copied(),
        };
        let write = |params: &mut Params<'_>| {
            for (argument, &offset) in arguments.iter().zip(&offsets) {
                argument.write_at(params, offset);
            }
        };
        // SAFETY: the caller promises it.
        unsafe { function.launch(queue, caller, shape, room, write, || false) }
            .for_kernel(function.label.name)
    }
}

/// Any [`Arg`], in a form that a slice can hold.
pub trait AnyArg: sealed::Erased {}

impl<T: Arg> AnyArg for T {}

mod sealed {
    use super::{Arg, Params};

    pub trait Erased {
        fn size(&self) -> usize;
        fn write_at(&self, params: &mut Params<'_>, offset: usize);
    }

    impl<T: Arg> Erased for T {
        fn size(&self) -> usize {
            T::SIZE
        }

        fn write_at(&self, params: &mut Params<'_>, offset: usize) {
            self.write(params, offset);
        }
    }
}
