//! Allocations, copies and fills. Each acts in the current context.

use super::{Context, Handle, Pool, RawStream, Status, Uncaptured, call, status};
use crate::Result;
use fatbin_sys::cuda;
use std::ffi::c_void;
use std::ptr;

impl RawStream {
    pub fn allocate(&self, pool: Option<&Pool>, address: &mut u64, bytes: usize) -> Status {
        let (context, stream) = (self.context, self.handle());
        // SAFETY: the stream is alive, and one address is written.
        unsafe {
            match pool.map(|pool| pool.handle.0) {
                Some(pool) => status!(
                    context,
                    cuMemAllocFromPoolAsync(address, bytes, pool, stream)
                ),
                None => status!(context, cuMemAlloc_v2(address, bytes)),
            }
        }
    }

    /// # Safety
    ///
    /// The stream must follow every use of the allocation. Without pools, they must have ended.
    pub unsafe fn free(&self, address: u64) -> Status {
        // SAFETY: the caller promises it.
        unsafe {
            match self.context.has_pools {
                true => status!(self.context, cuMemFreeAsync(address, self.handle())),
                false => status!(self.context, cuMemFree_v2(address)),
            }
        }
    }

    /// # Safety
    ///
    /// Until the stream has done this work, the memory must stay allocated, and no other use of it
    /// may conflict.
    pub unsafe fn fill_zero(&self, to: u64, bytes: usize) -> Status {
        // SAFETY: the caller promises it.
        unsafe { status!(self.context, cuMemsetD8Async(to, 0, bytes, self.handle())) }
    }

    /// # Safety
    ///
    /// As for [`Self::fill_zero`].
    pub unsafe fn copy(&self, from: u64, to: u64, bytes: usize) -> Status {
        let (context, stream) = (self.context, self.handle());
        // SAFETY: the caller promises it.
        unsafe { status!(context, cuMemcpyDtoDAsync_v2(to, from, bytes, stream)) }
    }

    /// # Safety
    ///
    /// As for [`Self::fill_zero`], and `from` must be of `peer`.
    pub unsafe fn copy_from(&self, peer: &Context, from: u64, to: u64, bytes: usize) -> Status {
        let (own, peer, stream) = (self.context.handle(), peer.handle(), self.handle());
        // SAFETY: the caller promises it.
        unsafe {
            status!(
                self.context,
                cuMemcpyPeerAsync(to, own, from, peer, bytes, stream)
            )
        }
    }

    /// # Safety
    ///
    /// As for [`Self::fill_zero`].
    pub unsafe fn upload(&self, from: *const c_void, to: u64, bytes: usize) -> Status {
        let (context, stream) = (self.context, self.handle());
        // SAFETY: the caller promises it.
        unsafe { status!(context, cuMemcpyHtoDAsync_v2(to, from, bytes, stream)) }
    }

    /// # Safety
    ///
    /// As for [`Self::fill_zero`].
    pub unsafe fn download(&self, from: u64, to: *mut c_void, bytes: usize) -> Status {
        let (context, stream) = (self.context, self.handle());
        // SAFETY: the caller promises it.
        unsafe { status!(context, cuMemcpyDtoHAsync_v2(to, from, bytes, stream)) }
    }
}

/// Page-locked host memory. Whoever lends it to a copy must keep it until that has ended.
pub(crate) struct HostMemory {
    context: &'static Context,
    start: Handle<c_void>,
}

impl HostMemory {
    pub fn zeroed(context: &'static Context, bytes: usize) -> Result<Self> {
        let _bound = context.bind()?;
        let (mut start, flags) = (ptr::null_mut(), cuda::CU_MEMHOSTALLOC_PORTABLE);
        // SAFETY: writes one pointer, to bytes that are then ours.
        unsafe {
            call!(context, cuMemHostAlloc(&mut start, bytes.max(1), flags))?;
            start.cast::<u8>().write_bytes(0, bytes);
        }
        Ok(Self {
            context,
            start: Handle(start),
        })
    }

    pub fn start<T>(&self) -> *mut T {
        self.start.0.cast()
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        let (context, start) = (self.context, Handle(self.start.0));
        Uncaptured::run(move || {
            let start = start;
            // A failure here is a lost context, which every other call reports.
            if let Ok(_bound) = context.bind() {
                // SAFETY: the memory is ours, and no copy has it.
                unsafe { context.driver.cuMemFreeHost(start.0) };
            }
        });
    }
}
