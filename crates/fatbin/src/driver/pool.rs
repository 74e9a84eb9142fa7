//! The pool that buffers come from. It is our own, since other libraries share the default one.

use super::{Context, Handle, call};
use crate::Result;
use fatbin_sys::cuda::*;
use std::{mem, ptr};

/// It keeps what is freed. The driver's default gives that back at every wait.
pub(crate) struct Pool {
    context: &'static Context,
    pub(super) handle: Handle<CUmemPoolHandle_st>,
}

impl Pool {
    pub(super) fn create(context: &'static Context, device: CUdevice) -> Result<Self> {
        let _bound = context.bind()?;
        // SAFETY: the properties are plain data, and zero means the default.
        let mut properties: CUmemPoolProps = unsafe { mem::zeroed() };
        properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
        properties.location.type_ = CU_MEM_LOCATION_TYPE_DEVICE;
        properties.location.id = device;
        let (mut pool, mut all) = (ptr::null_mut(), u64::MAX);
        let (keep, all) = (CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, (&raw mut all).cast());
        // SAFETY: writes one handle, and the attribute is a `u64`.
        unsafe {
            call!(context, cuMemPoolCreate(&mut pool, &properties))?;
            call!(context, cuMemPoolSetAttribute(pool, keep, all))?;
        }
        let handle = Handle(pool);
        Ok(Self { context, handle })
    }

    /// The bytes that it holds and no buffer has.
    pub fn idle_bytes(&self) -> Result<usize> {
        let held = self.bytes(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)?;
        Ok(held.saturating_sub(self.bytes(CU_MEMPOOL_ATTR_USED_MEM_CURRENT)?))
    }

    /// Gives back what it can, and tells how much that was.
    pub fn trim(&self) -> Result<usize> {
        let before = self.bytes(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)?;
        // SAFETY: the pool is never destroyed.
        unsafe { call!(self.context, cuMemPoolTrimTo(self.handle.0, 0)) }?;
        Ok(before.saturating_sub(self.bytes(CU_MEMPOOL_ATTR_RESERVED_MEM_CURRENT)?))
    }

    fn bytes(&self, attribute: CUmemPool_attribute) -> Result<usize> {
        let mut bytes = 0_u64;
        let (pool, place) = (self.handle.0, (&raw mut bytes).cast());
        // SAFETY: these attributes are `u64`s.
        unsafe { call!(self.context, cuMemPoolGetAttribute(pool, attribute, place)) }?;
        Ok(bytes as usize)
    }
}
