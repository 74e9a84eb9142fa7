//! Launches: checked by a contract, or vouched for by the caller.

mod dynamic;
mod limits;
mod shape;
mod shape_error;

pub use dynamic::{AnyArg, DynamicKernel};
pub use limits::Limits;
pub use shape::{Dim, Extent, Shape};
pub use shape_error::ShapeError;

use crate::abi::sealed::Storage;
use crate::abi::{Function, Params};
use crate::error::Locate;
use crate::verify::{self, Outcome};
use crate::{Kernel, Result, Stream};
use fatbin_sys::cuda::{self, CUresult};
use std::ffi::c_void;
use std::mem::{self, MaybeUninit};
use std::panic::Location;
use std::ptr;

/// A kernel author's promise of when a launch is safe. It makes [`Stream::launch`] available.
///
/// ```
/// # use fatbin::{abi, View, ViewMut};
/// # struct Saxpy<'a> { n: i32, x: View<'a, f32>, y: ViewMut<'a, f32> }
/// # unsafe impl fatbin::Kernel for Saxpy<'_> {
/// #     type Storage = abi::Slots<0, 0>;
/// #     fn info() -> &'static abi::KernelInfo { unimplemented!() }
/// #     fn write(&self, _: &mut abi::Params<'_>) {}
/// # }
/// // SAFETY: the kernel touches x[i] and y[i] only for i < n, one thread each.
/// unsafe impl fatbin::Contract for Saxpy<'_> {
///     fn shape(&self, _on: &fatbin::Limits) -> fatbin::Result<fatbin::Shape> {
///         fatbin::require!(self.x.len() >= self.n);
///         fatbin::require!(self.y.len() >= self.n);
///         fatbin::Shape::linear(self.n)
///     }
/// }
/// ```
///
/// # Safety
///
/// Whenever `shape` returns `Ok`, the kernel, launched with that shape and these arguments, must:
///
/// - touch no global memory but that of its views and its file's variables, and keep to its alignment;
/// - write nothing through a [`View`](crate::View), and keep no pointer for a later launch to follow;
/// - have no data race or other undefined behaviour of its own.
///
/// This must hold whatever the buffers and the `__constant__` and `__device__` variables contain,
/// since safe code can set those. A kernel that indexes through its data cannot have a contract:
/// check the data in a function that calls [`Stream::launch_unchecked`].
#[diagnostic::on_unimplemented(
    message = "the kernel `{Self}` has no contract",
    note = "write `unsafe impl fatbin::Contract` for it, or call `launch_unchecked` in an unsafe block"
)]
pub unsafe trait Contract: Kernel {
    /// Checks the arguments, and gives the shape to launch with. The shape is used unchanged.
    fn shape(&self, on: &Limits) -> Result<Shape>;
}

impl Stream {
    /// Queues a kernel, if its contract accepts the arguments. It does not wait.
    ///
    /// A shape with no blocks launches nothing, and is no error.
    #[inline]
    #[track_caller]
    pub fn launch<K: Contract>(&self, arguments: K) -> Result<()> {
        // SAFETY: the contract vouches for the shape that it gives for these arguments.
        unsafe { self.launch_as(&arguments, |on| arguments.shape(on)) }
    }

    /// Queues a kernel without asking a contract. Types, launch limits and stream order are still checked.
    ///
    /// # Safety
    ///
    /// With this shape and these arguments, the kernel must do what a [`Contract`] promises.
    #[inline]
    #[track_caller]
    pub unsafe fn launch_unchecked<K: Kernel>(&self, shape: Shape, arguments: K) -> Result<()> {
        // SAFETY: the caller vouches for it.
        unsafe { self.launch_as(&arguments, |_| Ok(shape)) }
    }

    /// # Safety
    ///
    /// The kernel must be safe to run with `arguments` and the shape that `shape` gives.
    #[inline]
    #[track_caller]
    unsafe fn launch_as<K: Kernel>(
        &self,
        arguments: &K,
        shape: impl FnOnce(&Limits) -> Result<Shape>,
    ) -> Result<()> {
        let caller = Location::caller();
        let launch = || {
            let function = K::info().function(self.queue.context)?;
            let shape = shape(&function.limits)?;
            if !self.admit(function, &shape)? {
                return Ok(());
            }
            let mut storage = K::Storage::zeroed();
            let (bytes, pointers) = storage.parts();
            Params::fill(bytes, &self.queue, |params| arguments.write(params))?;
            point_at(
                pointers,
                bytes,
                K::info().params().iter().map(|param| param.offset),
            );
            // SAFETY: `Kernel` promises that these are its parameters; the caller, the rest.
            unsafe { self.issue(function, &shape, pointers, caller) }
        };
        launch().for_kernel(K::info().name()).at_caller()
    }

    /// Checks `shape`, and tells whether it has anything to run.
    #[inline]
    fn admit(&self, function: &'static Function, shape: &Shape) -> Result<bool> {
        if shape.is_empty() {
            verify::note_launch(function, &self.queue, Outcome::Empty);
            return Ok(false);
        }
        function.limits.admit(shape).map(|()| true)
    }

    /// # Safety
    ///
    /// `pointers` must point to the kernel's parameters, whose memory is claimed for this stream,
    /// and the kernel must be safe to run with them.
    unsafe fn issue(
        &self,
        function: &'static Function,
        shape: &Shape,
        pointers: &mut [*mut c_void],
        caller: &'static Location<'static>,
    ) -> Result<()> {
        let (queue, context) = (&self.queue, self.queue.context);
        if !context.seems_bound() || queue.is_default() {
            context.bind()?;
        }
        let outcome = match verify::is_watching() && queue.is_capturing()? {
            true => Outcome::Captured,
            false => Outcome::Accepted,
        };
        // SAFETY: the caller promises it.
        let mut launch = || unsafe { self.call_driver(function, shape, pointers) };
        let result = match launch() {
            // Asking which context is current would cost every launch a second call. If another
            // library has changed it, the driver refuses and has queued nothing.
            cuda::CUDA_ERROR_INVALID_CONTEXT | cuda::CUDA_ERROR_INVALID_HANDLE => {
                context.bind()?;
                launch()
            }
            result => result,
        };
        // With CUDA_LAUNCH_BLOCKING=1, a crash is reported by the launch that caused it.
        let was_queued = result == cuda::CUDA_SUCCESS;
        if was_queued || fatbin_sys::Code(result).is_fault() {
            queue.history.note(&function.kernel.name, caller);
        }
        context.check("cuLaunchKernel", result)?;
        verify::note_launch(function, queue, outcome);
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`Self::issue`].
    #[inline]
    unsafe fn call_driver(
        &self,
        function: &Function,
        shape: &Shape,
        pointers: &mut [*mut c_void],
    ) -> CUresult {
        let (driver, stream) = (self.queue.context.driver, self.queue.handle());
        let (function, params, no_extra) = (
            function.limits.handle(),
            pointers.as_mut_ptr(),
            ptr::null_mut(),
        );
        let Shape {
            grid,
            block,
            shared_bytes,
            cooperative,
            cluster,
        } = *shape;
        // `Limits::admit` has held it to the GPU's shared memory.
        let shared_bytes = shared_bytes as u32;
        if !cooperative && cluster.is_none() {
            // SAFETY: the caller promises it.
            return unsafe {
                driver.cuLaunchKernel(
                    function,
                    grid.x,
                    grid.y,
                    grid.z,
                    block.x,
                    block.y,
                    block.z,
                    shared_bytes,
                    stream,
                    params,
                    no_extra,
                )
            };
        }
        // SAFETY: an attribute is plain data, and zero means `CU_LAUNCH_ATTRIBUTE_IGNORE`.
        let mut attributes: [cuda::CUlaunchAttribute; 2] = unsafe { mem::zeroed() };
        if cooperative {
            attributes[0].id = cuda::CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
            attributes[0].value.cooperative = 1;
        }
        if let Some(Dim { x, y, z }) = cluster {
            attributes[1].id = cuda::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
            attributes[1].value.clusterDim =
                cuda::CUlaunchAttributeValue_union__bindgen_ty_1 { x, y, z };
        }
        let config = cuda::CUlaunchConfig {
            gridDimX: grid.x,
            gridDimY: grid.y,
            gridDimZ: grid.z,
            blockDimX: block.x,
            blockDimY: block.y,
            blockDimZ: block.z,
            sharedMemBytes: shared_bytes,
            hStream: stream,
            attrs: attributes.as_mut_ptr(),
            numAttrs: 2,
        };
        // SAFETY: the caller promises it, and the attributes outlive the call.
        unsafe { driver.cuLaunchKernelEx(&config, function, params, no_extra) }
    }
}

/// Points each of `pointers` at its offset in `bytes`.
#[inline]
fn point_at(
    pointers: &mut [*mut c_void],
    bytes: &mut [MaybeUninit<u8>],
    offsets: impl Iterator<Item = usize>,
) {
    let start = bytes.as_mut_ptr();
    for (pointer, offset) in pointers.iter_mut().zip(offsets) {
        *pointer = start.wrapping_add(offset).cast();
    }
}
