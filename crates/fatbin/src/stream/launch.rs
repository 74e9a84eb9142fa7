//! Launches: checked by a contract, or vouched for by the caller.

use crate::error::Locate;
use crate::kernel::census::{Origin, explains_empty_grid};
use crate::kernel::sealed::Storage;
use crate::kernel::{Params, Room};
use crate::{AnyArg, Contract, DynamicKernel, Kernel, Limits, Result, Shape, Stream};
use std::panic::Location;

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
            if origin == Origin::Caller {
                self.queue.admit_unchecked()?;
            }
            let function = K::info().function(self.queue.context())?;
            let (shape, mut storage) = (shape(&function.limits)?, K::Storage::zeroed());
            let (bytes, pointers) = storage.parts();
            let offsets = K::info().params().iter().map(|param| param.offset);
            let room = Room {
                bytes,
                pointers,
                offsets,
            };
            let write = |params: &mut Params<'_>| arguments.write(params);
            let explains = || arguments.census(|entries| explains_empty_grid(entries, origin));
            // SAFETY: `Kernel` promises that these are its parameters; the caller, the rest.
            unsafe { function.launch(&self.queue, caller, shape, room, write, explains) }
        };
        launch().for_kernel(K::info().name()).at_caller()
    }

    /// Queues a kernel that has no generated type. Launch limits and stream order are still checked.
    ///
    /// A shape with no blocks is an error unless it [may be empty](Shape::may_be_empty).
    ///
    /// # Safety
    ///
    /// `arguments` must match the kernel's parameters in number and type, and the kernel must do
    /// what a [`Contract`] promises.
    #[track_caller]
    pub unsafe fn launch_dynamic(
        &self,
        kernel: &DynamicKernel,
        shape: Shape,
        arguments: &[&dyn AnyArg],
    ) -> Result<()> {
        self.queue.admit_unchecked().at_caller()?;
        // SAFETY: the caller promises it.
        unsafe { kernel.launch(&self.queue, Location::caller(), shape, arguments) }.at_caller()
    }
}
