//! Page-locked host memory, and the copies that go on while the host does.

use super::data::zero_padding_of;
use crate::context::{Context, call};
use crate::error::Locate;
use crate::{DeviceData, Error, ErrorKind, Event, Gpu, Result, Stream, View, ViewMut};
use fatbin_sys::{Code, cuda};
use std::alloc::Layout;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::ptr::{self, NonNull};
use std::{fmt, slice};

/// An array in page-locked host memory, made by [`Gpu::pinned`]. It is used as a slice.
///
/// Any GPU copies it faster than ordinary memory, and without holding up the host.
pub struct Pinned<T> {
    context: &'static Context,
    start: NonNull<T>,
    len: usize,
}

// SAFETY: it owns its elements, as a `Box<[T]>` does.
unsafe impl<T: Send> Send for Pinned<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Pinned<T> {}

impl Gpu {
    /// Allocates `len` elements of page-locked host memory, with every bit zero.
    #[track_caller]
    pub fn pinned<T: DeviceData>(&self, len: usize) -> Result<Pinned<T>> {
        const {
            assert!(
                align_of::<T>() <= 256,
                "pinned memory is aligned to 256 bytes at most"
            )
        };
        let context = self.context;
        let too_large = || Error::no_host_room::<T>(len, true);
        let bytes = Layout::array::<T>(len)
            .map_err(|_| too_large())
            .at_caller()?
            .size()
            .max(1);
        context.bind().at_caller()?;
        let mut start = ptr::null_mut();
        // SAFETY: writes one pointer.
        unsafe {
            call!(
                context,
                cuMemHostAlloc(&mut start, bytes, cuda::CU_MEMHOSTALLOC_PORTABLE)
            )
        }
        .map_err(|error| match error.kind() {
            ErrorKind::Driver {
                code: Code(cuda::CUDA_ERROR_OUT_OF_MEMORY),
                ..
            } => too_large(),
            _ => error,
        })
        .at_caller()?;
        // SAFETY: the call succeeded, so `start` points to `bytes` that are ours.
        let start = unsafe {
            start.cast::<u8>().write_bytes(0, bytes);
            NonNull::new_unchecked(start.cast())
        };
        Ok(Pinned {
            context,
            start,
            len,
        })
    }
}

impl<T> Deref for Pinned<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the elements are ours and valid, and a copy in progress would own `self`.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), self.len) }
    }
}

impl<T> DerefMut for Pinned<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`, and `self` is borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(self.start.as_ptr(), self.len) }
    }
}

impl<T> Drop for Pinned<T> {
    fn drop(&mut self) {
        // A failure here is a lost context, which every other call reports.
        if self.context.bind().is_ok() {
            // SAFETY: the memory is ours, and a copy in progress would own `self`.
            unsafe {
                self.context
                    .driver
                    .cuMemFreeHost(self.start.as_ptr().cast())
            };
        }
    }
}

impl<T: fmt::Debug> fmt::Debug for Pinned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.deref().fmt(f)
    }
}

/// A copy in progress. It owns the host memory, so nothing can touch that too early.
///
/// Dropping it waits for the copy. Forgetting it leaks the memory.
#[must_use = "dropping a transfer waits for it"]
pub struct Transfer<T> {
    host: Option<ManuallyDrop<Pinned<T>>>,
    done: Event,
}

impl Stream {
    /// Starts to copy `from` into GPU memory of the same length.
    #[track_caller]
    pub fn upload_async<'a, T: DeviceData>(
        &self,
        mut from: Pinned<T>,
        to: impl Into<ViewMut<'a, T>>,
    ) -> Result<Transfer<T>> {
        zero_padding_of(&mut from);
        // SAFETY: the transfer keeps `from` until the copy has ended.
        unsafe { self.queue_upload(&from, to.into()) }.at_caller()?;
        Transfer::of(from, self).at_caller()
    }

    /// Starts to copy `from` into host memory of the same length.
    #[track_caller]
    pub fn download_async<'a, T: DeviceData>(
        &self,
        from: impl Into<View<'a, T>>,
        to: Pinned<T>,
    ) -> Result<Transfer<T>> {
        // SAFETY: the transfer keeps `to` until the copy has ended.
        unsafe { self.queue_download(from.into(), to.start.as_ptr(), to.len) }.at_caller()?;
        Transfer::of(to, self).at_caller()
    }
}

impl<T> Transfer<T> {
    fn of(host: Pinned<T>, stream: &Stream) -> Result<Self> {
        // From here on, memory whose copy is not known to have ended is leaked rather than freed.
        let host = Some(ManuallyDrop::new(host));
        Ok(Self {
            host,
            done: Event::untimed(&stream.queue)?,
        })
    }

    /// Whether the copy has ended. It does not wait.
    #[track_caller]
    pub fn is_done(&self) -> Result<bool> {
        self.done.is_done()
    }

    /// Waits for the copy, and gives the host memory back.
    #[track_caller]
    pub fn wait(mut self) -> Result<Pinned<T>> {
        let host = self
            .host
            .take()
            .expect("only `wait` and `drop` take the memory");
        self.done.synchronize()?;
        Ok(ManuallyDrop::into_inner(host))
    }
}

impl<T> Drop for Transfer<T> {
    fn drop(&mut self) {
        if let Some(host) = self.host.take()
            && self.done.synchronize().is_ok()
        {
            drop(ManuallyDrop::into_inner(host));
        }
    }
}

impl<T> fmt::Debug for Transfer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "transfer until {:?}", self.done)
    }
}
