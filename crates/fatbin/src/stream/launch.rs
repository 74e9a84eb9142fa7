//! Launches: checked by a contract, or vouched for by the caller.

use crate::error::Locate;
use crate::kernel::census::{Origin, explains_empty_grid};
use crate::kernel::sealed::Storage;
use crate::kernel::{Arguments, Checks, Function, Params, Room, Views};
use crate::{AnyArg, Contract, DynamicKernel, Kernel, Limits, Result, Shape, Stream};
use std::panic::Location;

impl Stream {
    /// Queues a kernel, if its contract accepts the arguments. It does not wait.
    ///
    /// A shape with no blocks launches nothing. [`Shape::may_be_empty`] says when that is no error.
    #[inline]
    #[track_caller]
    pub fn launch<K: Contract>(&self, mut arguments: K) -> Result<()> {
        // SAFETY: the contract vouches for the shape that it gives for these arguments.
        unsafe { self.launch_as(&mut arguments, Origin::Contract, K::shape) }
    }

    /// Queues a kernel without asking a contract. Types, launch limits and stream order are still checked.
    ///
    /// # Safety
    ///
    /// With this shape and these arguments, the kernel must do what a [`Contract`] promises.
    #[inline]
    #[track_caller]
    pub unsafe fn launch_unchecked<K: Kernel>(&self, shape: Shape, mut arguments: K) -> Result<()> {
        // SAFETY: the caller vouches for it.
        unsafe { self.launch_as(&mut arguments, Origin::Caller, move |_, _| Ok(shape)) }
    }

    /// # Safety
    ///
    /// The kernel must be safe to run with `arguments` and the shape that `shape` gives.
    #[inline]
    #[track_caller]
    pub(super) unsafe fn launch_as<K: Kernel>(
        &self,
        arguments: &mut K,
        origin: Origin,
        shape: impl Fn(&K, &Limits) -> Result<Shape>,
    ) -> Result<()> {
        // SAFETY: the caller promises it.
        unsafe { self.launch_from(None, Location::caller(), arguments, origin, shape) }
    }

    /// # Safety
    ///
    /// As for [`Self::launch_as`]. A `stand_in` must be the kernel `K`, loaded on this stream's GPU.
    #[inline(always)]
    pub(crate) unsafe fn launch_from<K: Kernel>(
        &self,
        stand_in: Option<&Function>,
        caller: &'static Location<'static>,
        arguments: &mut K,
        origin: Origin,
        shape: impl Fn(&K, &Limits) -> Result<Shape>,
    ) -> Result<()> {
        let launch = move || {
            if origin == Origin::Caller {
                self.queue.admit_unchecked()?;
            }
            let function = match stand_in {
                Some(function) => function,
                None => K::info().function(self.queue.context())?,
            };
            if let Some(checks) = &function.checks {
                // SAFETY: they are this function's, and the caller promises the rest.
                return unsafe {
                    self.launch_checked((function, checks), caller, arguments, origin, shape)
                };
            }
            let arguments = &*arguments;
            let (shape, mut storage) = (shape(arguments, &function.limits)?, K::Storage::zeroed());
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
        launch().for_kernel(K::info().name()).at(caller)
    }

    /// # Safety
    ///
    /// As for [`Self::launch_as`], and the function and its checks must be those of `K`.
    #[cold]
    #[inline(never)]
    unsafe fn launch_checked<K: Kernel>(
        &self,
        (function, checks): (&Function, &Checks),
        caller: &'static Location<'static>,
        arguments: &mut K,
        origin: Origin,
        shape_of: impl Fn(&K, &Limits) -> Result<Shape>,
    ) -> Result<()> {
        let shape = shape_of(arguments, &function.limits)?;
        let is_same = |shorter: &K| shape_of(shorter, &function.limits).is_ok_and(|it| it == shape);
        let views = match origin {
            Origin::Contract => Views::shortened(arguments, &is_same),
            Origin::Caller => Views::of(arguments),
        };
        let params = K::info().params();
        let end = params
            .iter()
            .map(|it| it.offset + it.size)
            .max()
            .unwrap_or(0);
        let all = Arguments {
            offsets: params.iter().map(|it| it.offset).chain([end]).collect(),
            views,
            write: &|params| arguments.write(params),
        };
        let explains = || arguments.census(|entries| explains_empty_grid(entries, origin));
        // SAFETY: `Kernel` promises that these are its parameters; the caller, the rest.
        unsafe { checks.launch(function, &self.queue, caller, shape, all, &explains) }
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
