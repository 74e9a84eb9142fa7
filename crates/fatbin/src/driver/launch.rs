use super::{Limits, RawStream, Status, status};
use crate::{Dim, Shape};
use fatbin_sys::cuda;
use std::ffi::c_void;
use std::{mem, ptr};

impl RawStream {
    /// # Safety
    ///
    /// `kernel` must have admitted `shape`, so that its shared bytes fit in 32 bits and its grid is
    /// the driver's. `params` must point to the kernel's parameters, and it must be safe to run.
    #[inline(always)]
    pub unsafe fn launch(&self, kernel: &Limits, shape: Shape, params: &[*mut c_void]) -> Status {
        let (Shape { grid, block, .. }, shared) = (shape, shape.shared_bytes as u32);
        let (params, no_extra) = (params.as_ptr().cast_mut(), ptr::null_mut());
        // SAFETY: the caller promises it, and the driver only reads the parameters.
        unsafe {
            if shape.cooperative || shape.cluster.is_some() {
                return self.launch_with_attributes(kernel, &Shape { ..shape }, params);
            }
            status!(
                self.context,
                cuLaunchKernel(
                    kernel.handle(),
                    grid.x,
                    grid.y,
                    grid.z,
                    block.x,
                    block.y,
                    block.z,
                    shared,
                    self.handle(),
                    params,
                    no_extra
                )
            )
        }
    }

    /// # Safety
    ///
    /// As for [`Self::launch`].
    #[cold]
    unsafe fn launch_with_attributes(
        &self,
        kernel: &Limits,
        shape: &Shape,
        params: *mut *mut c_void,
    ) -> Status {
        // SAFETY: an attribute is plain data, and zero means `CU_LAUNCH_ATTRIBUTE_IGNORE`.
        let mut attributes: [cuda::CUlaunchAttribute; 2] = unsafe { mem::zeroed() };
        if shape.cooperative {
            attributes[0].id = cuda::CU_LAUNCH_ATTRIBUTE_COOPERATIVE;
            attributes[0].value.cooperative = 1;
        }
        if let Some(Dim { x, y, z }) = shape.cluster {
            attributes[1].id = cuda::CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
            attributes[1].value.clusterDim =
                cuda::CUlaunchAttributeValue_union__bindgen_ty_1 { x, y, z };
        }
        let config = cuda::CUlaunchConfig {
            gridDimX: shape.grid.x,
            gridDimY: shape.grid.y,
            gridDimZ: shape.grid.z,
            blockDimX: shape.block.x,
            blockDimY: shape.block.y,
            blockDimZ: shape.block.z,
            sharedMemBytes: shape.shared_bytes as u32,
            hStream: self.handle(),
            attrs: attributes.as_mut_ptr(),
            numAttrs: 2,
        };
        let (context, kernel, no_extra) = (self.context, kernel.handle(), ptr::null_mut());
        // SAFETY: the caller promises it, and the attributes outlive the call.
        unsafe { status!(context, cuLaunchKernelEx(&config, kernel, params, no_extra)) }
    }
}
