//! Copies into memory that exists.

use super::data::zero_padding_of;
use super::{Access, Region};
use crate::context::call;
use crate::error::Locate;
use crate::{DeviceData, Error, ErrorKind, Result, Stream, View, ViewMut};

/// Values with padding are uploaded from a cleaned copy, about this many bytes at a time.
const STAGED_BYTES: usize = 4 << 20;

impl Stream {
    /// Copies `from` to the host, after all earlier work that writes it. It waits for the copy.
    #[track_caller]
    pub fn download<'a, T: DeviceData>(&self, from: impl Into<View<'a, T>>) -> Result<Vec<T>> {
        let from = from.into();
        let mut to = with_room(from.len())?;
        // SAFETY: the vector has room for the copy, and is not touched until that has ended.
        unsafe { self.queue_download(from, to.as_mut_ptr(), from.len()) }.at_caller()?;
        let mut to = self.wait_owning(to)?;
        // SAFETY: the copy wrote every element, and any bits are a valid `T`.
        unsafe { to.set_len(from.len()) };
        Ok(to)
    }

    /// Copies `from` into a slice of the same length. It waits for the copy.
    ///
    /// The GPU never uses the slice after this call, even after an error. If the driver accepts the
    /// copy, and then neither waits for it nor reports a crash, the process is aborted.
    #[track_caller]
    pub fn download_into<'a, T: DeviceData>(
        &self,
        from: impl Into<View<'a, T>>,
        to: &mut [T],
    ) -> Result<()> {
        let from = from.into();
        // SAFETY: the slice stays borrowed until the copy has ended.
        self.lend_to(|| unsafe { self.queue_download(from, to.as_mut_ptr(), to.len()) })
    }

    /// Copies `from` into GPU memory of the same length. It waits for the copy, as
    /// [`download_into`](Self::download_into) does.
    #[track_caller]
    pub fn upload_into<'a, T: DeviceData>(
        &self,
        from: &[T],
        to: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        let to = to.into();
        if T::HAS_PADDING {
            return self.upload_without_padding(from, to);
        }
        // SAFETY: the slice stays borrowed until the copy has ended. It may be pinned memory, which
        // the driver reads after it has returned, so the wait is needed.
        self.lend_to(|| unsafe { self.queue_upload(from, to) })
    }

    #[track_caller]
    fn upload_without_padding<T: DeviceData>(
        &self,
        mut from: &[T],
        mut to: ViewMut<'_, T>,
    ) -> Result<()> {
        same_length(from.len(), to.len())?;
        let most = STAGED_BYTES.div_ceil(size_of::<T>());
        let mut staged = with_room(from.len().min(most))?;
        loop {
            let count = from.len().min(most);
            let (part, rest) = to.split_at(count)?;
            staged.clear();
            staged.extend_from_slice(&from[..count]);
            zero_padding_of(&mut staged);
            // SAFETY: the vector is not touched until the copy has ended.
            unsafe { self.queue_upload(&staged, part) }.at_caller()?;
            staged = self.wait_owning(staged)?;
            (from, to) = (&from[count..], rest);
            if from.is_empty() {
                return Ok(());
            }
        }
    }

    /// Copies between two places of the same length on this GPU. It does not wait.
    #[track_caller]
    pub fn copy<'a, 'b, T: DeviceData>(
        &self,
        from: impl Into<View<'a, T>>,
        to: impl Into<ViewMut<'b, T>>,
    ) -> Result<()> {
        let (from, to) = (from.into(), to.into());
        same_length(from.len(), to.len())?;
        let (from, to) = (from.region(), to.region());
        from.claim(&self.queue, Access::Read).at_caller()?;
        let (context, stream) = (self.queue.context, self.queue.handle());
        self.touch(to, Access::Write, || {
            // SAFETY: both regions are claimed and of one size, and their borrows keep them apart.
            unsafe {
                call!(
                    context,
                    cuMemcpyDtoDAsync_v2(to.address, from.address, to.bytes, stream)
                )
            }
        })
        .at_caller()
    }

    /// Sets every bit to zero. It does not wait.
    #[track_caller]
    pub fn fill_zero<'a, T: DeviceData>(&self, to: impl Into<ViewMut<'a, T>>) -> Result<()> {
        let to = to.into().region();
        let (context, stream) = (self.queue.context, self.queue.handle());
        self.touch(to, Access::Write, || {
            // SAFETY: the region is claimed.
            unsafe { call!(context, cuMemsetD8Async(to.address, 0, to.bytes, stream)) }
        })
        .at_caller()
    }

    /// # Safety
    ///
    /// `from` must stay allocated and unwritten until the stream has done the copy.
    pub(super) unsafe fn queue_upload<T: DeviceData>(
        &self,
        from: &[T],
        to: ViewMut<'_, T>,
    ) -> Result<()> {
        same_length(from.len(), to.len())?;
        let (from, to) = (from.as_ptr().cast(), to.region());
        let (context, stream) = (self.queue.context, self.queue.handle());
        self.touch(to, Access::Write, || {
            // SAFETY: the region is claimed and of the slice's size; the caller keeps the slice.
            unsafe {
                call!(
                    context,
                    cuMemcpyHtoDAsync_v2(to.address, from, to.bytes, stream)
                )
            }
        })
    }

    /// # Safety
    ///
    /// `to` must have room for `len` elements, and be left alone until the stream has done the copy.
    pub(super) unsafe fn queue_download<T: DeviceData>(
        &self,
        from: View<'_, T>,
        to: *mut T,
        len: usize,
    ) -> Result<()> {
        same_length(from.len(), len)?;
        let from = from.region();
        let (context, stream) = (self.queue.context, self.queue.handle());
        self.touch(from, Access::Read, || {
            // SAFETY: the region is claimed and of the target's size; the caller keeps the target.
            unsafe {
                call!(
                    context,
                    cuMemcpyDtoHAsync_v2(to.cast(), from.address, from.bytes, stream)
                )
            }
        })
    }

    /// Claims `region`, then queues work on it, unless it is empty.
    fn touch(
        &self,
        region: Region<'_>,
        access: Access,
        queue_work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        region.claim(&self.queue, access)?;
        if region.bytes == 0 {
            return Ok(());
        }
        self.queue.context.bind()?;
        queue_work()?;
        crate::verify::note_copy(&self.queue);
        Ok(())
    }
}

#[track_caller]
fn with_room<T>(len: usize) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    match vector.try_reserve_exact(len) {
        Ok(()) => Ok(vector),
        Err(_) => Err(Error::no_host_room::<T>(len, false)),
    }
}

#[track_caller]
fn same_length(from: usize, to: usize) -> Result<()> {
    match from == to {
        true => Ok(()),
        false => Err(Error::new(ErrorKind::LengthMismatch { from, to })),
    }
}
