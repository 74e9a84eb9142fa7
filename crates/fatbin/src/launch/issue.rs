//! Hands a checked launch to the driver.
//!
//! The usual path is inlined and the rest is kept out of it: each store that is made between two
//! driver calls shows in the time of a launch.

use crate::abi::Function;
use crate::stream::Queue;
use crate::verify::{self, Outcome};
use crate::{Dim, Result, Shape};
use fatbin_sys::Code;
use fatbin_sys::cuda::{self, CUresult};
use std::ffi::c_void;
use std::panic::Location;
use std::sync::Arc;
use std::{mem, ptr};

#[derive(Clone, Copy)]
pub(super) struct Launch<'a> {
    pub queue: &'a Arc<Queue>,
    pub function: &'static Function,
    /// The function's limits have admitted it, so its shared bytes fit in 32 bits, and its grid is
    /// the driver's.
    pub shape: &'a Shape,
    pub pointers: &'a [*mut c_void],
}

impl Launch<'_> {
    /// # Safety
    ///
    /// `pointers` must point to the kernel's parameters, whose memory is claimed for the stream,
    /// and the kernel must be safe to run with them and the shape.
    #[inline(always)]
    pub unsafe fn issue(self, caller: &'static Location<'static>) -> Result<()> {
        let Self {
            queue, function, ..
        } = self;
        if !queue.context.seems_bound() || queue.is_default() {
            queue.context.bind()?;
        }
        // SAFETY: the caller promises it.
        let result = unsafe { self.call_driver() };
        if result != cuda::CUDA_SUCCESS {
            // SAFETY: as above.
            unsafe { self.retry_or_fail(result, caller) }?;
        }
        queue.history.note(&function.kernel.name, caller);
        if verify::is_watching() {
            let outcome = if queue.is_capturing()? {
                Outcome::Captured
            } else {
                Outcome::Accepted
            };
            verify::note_launch(function, queue, outcome);
        }
        Ok(())
    }

    /// # Safety
    ///
    /// As for [`Self::issue`].
    #[cold]
    unsafe fn retry_or_fail(
        self,
        mut result: CUresult,
        caller: &'static Location<'static>,
    ) -> Result<()> {
        let context = self.queue.context;
        // Asking which context is current would cost every launch a second call. If another
        // library has changed it, the driver refuses and has queued nothing.
        if matches!(
            result,
            cuda::CUDA_ERROR_INVALID_CONTEXT | cuda::CUDA_ERROR_INVALID_HANDLE
        ) {
            context.bind()?;
            // SAFETY: the caller promises it.
            result = unsafe { self.call_driver() };
        }
        // With CUDA_LAUNCH_BLOCKING=1, a crash is reported by the launch that caused it.
        if Code(result).is_fault() {
            self.queue.history.note(&self.function.kernel.name, caller);
        }
        let extended = self.shape.cooperative || self.shape.cluster.is_some();
        context.check(
            if extended {
                "cuLaunchKernelEx"
            } else {
                "cuLaunchKernel"
            },
            result,
        )
    }

    /// # Safety
    ///
    /// As for [`Self::issue`].
    #[inline(always)]
    unsafe fn call_driver(self) -> CUresult {
        let Shape {
            grid,
            block,
            shared_bytes,
            cooperative,
            cluster,
            ..
        } = *self.shape;
        // SAFETY: the caller promises it, and the driver only reads the pointers.
        unsafe {
            if cooperative || cluster.is_some() {
                return self.call_driver_with_attributes();
            }
            self.queue.context.driver.cuLaunchKernel(
                self.function.limits.handle(),
                grid.x,
                grid.y,
                grid.z,
                block.x,
                block.y,
                block.z,
                shared_bytes as u32,
                self.queue.handle(),
                self.pointers.as_ptr().cast_mut(),
                ptr::null_mut(),
            )
        }
    }

    /// # Safety
    ///
    /// As for [`Self::issue`].
    #[cold]
    unsafe fn call_driver_with_attributes(self) -> CUresult {
        let Shape {
            grid,
            block,
            shared_bytes,
            cooperative,
            cluster,
            ..
        } = *self.shape;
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
            sharedMemBytes: shared_bytes as u32,
            hStream: self.queue.handle(),
            attrs: attributes.as_mut_ptr(),
            numAttrs: 2,
        };
        let (driver, function) = (self.queue.context.driver, self.function.limits.handle());
        // SAFETY: the caller promises it, and the attributes outlive the call.
        unsafe {
            driver.cuLaunchKernelEx(
                &config,
                function,
                self.pointers.as_ptr().cast_mut(),
                ptr::null_mut(),
            )
        }
    }
}
