use crate::driver::{Context, HostMemory};
use crate::{DeviceData, Error, Result};
use fatbin_sys::{Code, cuda};
use std::alloc::Layout;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::{fmt, slice};

/// An array in page-locked host memory, made by [`Gpu::pinned`](crate::Gpu::pinned). It is used as a slice.
///
/// Any GPU copies it faster than ordinary memory, and without holding up the host.
pub struct Pinned<T> {
    pub(crate) memory: HostMemory,
    len: usize,
    elements: PhantomData<T>,
}

impl<T: DeviceData> Pinned<T> {
    pub(crate) fn zeroed(context: &'static Context, len: usize) -> Result<Self> {
        const {
            assert!(
                align_of::<T>() <= 256,
                "pinned memory is aligned to 256 bytes at most"
            )
        };
        let too_large = || Error::no_host_room::<T>(len, true);
        let layout = Layout::array::<T>(len).map_err(|_| too_large())?;
        let memory =
            HostMemory::zeroed(context, layout.size()).map_err(|error| match error.code() {
                Some(Code(cuda::CUDA_ERROR_OUT_OF_MEMORY)) => too_large(),
                _ => error,
            })?;
        Ok(Self {
            memory,
            len,
            elements: PhantomData,
        })
    }
}

impl<T> Deref for Pinned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the elements are ours and valid, and a copy in progress would own `self`.
        unsafe { slice::from_raw_parts(self.memory.start(), self.len) }
    }
}

impl<T> DerefMut for Pinned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and `self` is borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(self.memory.start(), self.len) }
    }
}

impl<T: fmt::Debug> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.deref().fmt(f)
    }
}
