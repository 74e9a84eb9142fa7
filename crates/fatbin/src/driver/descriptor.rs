//! Texture objects and tensor maps: what tells a GPU's own units how to read some memory.

use super::{Context, call};
use crate::Result;
use fatbin_sys::cuda::*;
use std::ptr;

/// It lasts until it is [destroyed](Self::destroy).
#[derive(Clone, Copy)]
pub(crate) struct RawTexture {
    context: &'static Context,
    pub handle: u64,
}

impl RawTexture {
    /// `memory` must be linear or pitched.
    pub fn create(
        context: &'static Context,
        memory: &CUDA_RESOURCE_DESC,
        sampling: &CUDA_TEXTURE_DESC,
    ) -> Result<Self> {
        let _bound = context.bind()?;
        let (mut handle, as_it_is) = (0, ptr::null());
        // SAFETY: it follows no address in the descriptions, and writes one handle.
        unsafe {
            call!(
                context,
                cuTexObjectCreate(&mut handle, memory, sampling, as_it_is)
            )
        }?;
        Ok(Self { context, handle })
    }

    /// # Safety
    ///
    /// All kernels that were given it must have ended, and it must not be used again.
    pub unsafe fn destroy(self) -> Result<()> {
        let _bound = self.context.bind()?;
        // SAFETY: the caller promises it.
        unsafe { call!(self.context, cuTexObjectDestroy(self.handle)) }
    }
}

/// A tensor of `N` axes, and its tiles.
pub(crate) struct Tiled<const N: usize> {
    pub element: CUtensorMapDataType,
    pub address: u64,
    pub size: [u64; N],
    /// In bytes.
    pub strides: [u64; N],
    pub tile: [u32; N],
    pub swizzle: CUtensorMapSwizzle,
}

impl<const N: usize> Tiled<N> {
    /// The words of its `CUtensorMap`.
    pub fn encode(&self, context: &'static Context) -> Result<[u64; 16]> {
        let _bound = context.bind()?;
        let (mut map, every_element) = (CUtensorMap { opaque: [0; 16] }, [1; N]);
        // SAFETY: each array has an entry for each axis, but for the first stride, which the driver
        // does not take. It does not follow the address, and writes one map.
        unsafe {
            call!(
                context,
                cuTensorMapEncodeTiled(
                    &mut map,
                    self.element,
                    N as u32,
                    ptr::without_provenance_mut(self.address as usize),
                    self.size.as_ptr(),
                    self.strides[1..].as_ptr(),
                    self.tile.as_ptr(),
                    every_element.as_ptr(),
                    CU_TENSOR_MAP_INTERLEAVE_NONE,
                    self.swizzle,
                    CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                    CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE
                )
            )
        }?;
        Ok(map.opaque)
    }
}
