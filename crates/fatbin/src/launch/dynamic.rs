//! Kernels that are only known at run time, and so have no generated types.

use super::{Launch, point_at};
use crate::abi::{Arg, KernelInfo, Module, Params};
use crate::error::Locate;
use crate::{Gpu, Result, Shape, Stream};
use fatbin_arch::Image;
use std::mem::MaybeUninit;
use std::panic::Location;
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
            crate::verify::demangle(symbol).leak(),
            vec![symbol].leak(),
            images.leak(),
            &[],
        );
        Ok(Self(Box::leak(Box::new(info))))
    }

    /// Loads it on `gpu` now, rather than at its first launch, and tells which image it is from.
    #[track_caller]
    pub fn load(self, gpu: &Gpu) -> Result<Image> {
        Ok(self.0.function(gpu.context).at_caller()?.image)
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

impl Stream {
    /// Queues a kernel that has no generated type. Launch limits and stream order are still checked.
    ///
    /// A shape with no blocks is an error unless it [may be empty](Shape::may_be_empty).
    ///
    /// # Safety
    ///
    /// `arguments` must match the kernel's parameters in number and type, and the kernel must do
    /// what a [`Contract`](crate::Contract) promises.
    #[track_caller]
    pub unsafe fn launch_dynamic(
        &self,
        kernel: DynamicKernel,
        shape: Shape,
        arguments: &[&dyn AnyArg],
    ) -> Result<()> {
        let caller = Location::caller();
        let launch = || {
            let function = kernel.0.function(self.queue.context)?;
            let mut shape = shape;
            if shape.is_empty() {
                return self.skip(function, shape.grid, shape.may_be_empty);
            }
            function.limits.admit(&mut shape)?;
            let mut offsets = vec![0];
            for (index, argument) in arguments.iter().enumerate() {
                offsets.push(offsets[index] + argument.size().next_multiple_of(16));
            }
            let mut bytes = vec![MaybeUninit::new(0); offsets[arguments.len()]];
            Params::fill(&mut bytes, &self.queue, |params| {
                for (argument, &offset) in arguments.iter().zip(&offsets) {
                    argument.write_at(params, offset);
                }
            })?;
            let mut pointers = vec![ptr::null_mut(); arguments.len()];
            point_at(&mut pointers, &mut bytes, offsets.into_iter());
            // SAFETY: the caller promises it.
            unsafe {
                Launch {
                    queue: &self.queue,
                    function,
                    shape: &shape,
                    pointers: &pointers,
                }
                .issue(caller)
            }
        };
        launch().for_kernel(kernel.0.name()).at_caller()
    }
}
