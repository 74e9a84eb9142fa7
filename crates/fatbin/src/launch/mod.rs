//! Launches: checked by a contract, or vouched for by the caller.

pub mod census;
mod dynamic;
mod issue;
mod limits;
mod required;
mod shape;
mod shape_error;

pub use dynamic::{AnyArg, DynamicKernel};
pub use limits::Limits;
pub(crate) use required::RequiredBlock;
pub use shape::{Dim, Extent, Shape};
pub use shape_error::ShapeError;

use crate::abi::sealed::Storage;
use crate::abi::{Function, Params};
use crate::error::Locate;
use crate::verify::{self, Outcome};
use crate::{Error, ErrorKind, Kernel, Result, Stream};
use census::Origin;
use issue::Launch;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::panic::Location;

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
///         fatbin::Shape::linear(fatbin::size!(self.n)?)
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
/// - have no data race or other undefined behaviour, also when other launches, of it too, use its
///   file's variables at the same time.
///
/// This must hold whatever the buffers and the `__constant__` and `__device__` variables contain,
/// since safe code can set those, a variable even while the kernel runs.
/// A kernel that indexes through its data cannot have a contract:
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
    /// A shape with no blocks launches nothing. [`Shape::may_be_empty`] says when that is no error.
    #[inline]
    #[track_caller]
    pub fn launch<K: Contract>(&self, arguments: K) -> Result<()> {
        // SAFETY: the contract vouches for the shape that it gives for these arguments.
        unsafe { self.launch_as(&arguments, Origin::Contract, |on| arguments.shape(on)) }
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
        unsafe { self.launch_as(&arguments, Origin::Caller, |_| Ok(shape)) }
    }

    /// # Safety
    ///
    /// The kernel must be safe to run with `arguments` and the shape that `shape` gives.
    #[inline]
    #[track_caller]
    unsafe fn launch_as<K: Kernel>(
        &self,
        arguments: &K,
        origin: Origin,
        shape: impl FnOnce(&Limits) -> Result<Shape>,
    ) -> Result<()> {
        let caller = Location::caller();
        let launch = || {
            let function = K::info().function(self.queue.context)?;
            let mut shape = shape(&function.limits)?;
            if shape.is_empty() {
                let explains = |entries: &[_]| census::explains_empty_grid(entries, origin);
                let is_meant = shape.may_be_empty || arguments.census(explains);
                return self.skip(function, shape.grid, is_meant);
            }
            function.limits.admit(&mut shape)?;
            let mut storage = K::Storage::zeroed();
            let (bytes, pointers) = storage.parts();
            Params::fill(bytes, &self.queue, |params| arguments.write(params))?;
            point_at(
                pointers,
                bytes,
                K::info().params().iter().map(|param| param.offset),
            );
            // SAFETY: `Kernel` promises that these are its parameters; the caller, the rest.
            unsafe {
                Launch {
                    queue: &self.queue,
                    function,
                    shape: &shape,
                    pointers,
                }
                .issue(caller)
            }
        };
        launch().for_kernel(K::info().name()).at_caller()
    }

    /// Deals with a `grid` of no blocks.
    #[cold]
    fn skip(&self, function: &'static Function, grid: Dim, is_meant: bool) -> Result<()> {
        if !is_meant {
            return Err(Error::new(ErrorKind::Shape(ShapeError::EmptyGrid { grid })));
        }
        verify::note_launch(function, &self.queue, Outcome::Empty);
        Ok(())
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
