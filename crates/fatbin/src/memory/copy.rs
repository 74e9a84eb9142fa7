//! Copies into memory that exists.

use super::{Access, Region};
use crate::context::call;
use crate::error::Locate;
use crate::{DeviceData, Error, ErrorKind, Result, Stream, View, ViewMut};

impl Stream {
    /// Copies `from` to the host, after all earlier work that writes it. It waits for the copy.
    #[track_caller]
    pub fn download<'a, T: DeviceData>(&self, from: impl Into<View<'a, T>>) -> Result<Vec<T>> {
        let from = from.into();
        let mut to = Vec::new();
        to.try_reserve_exact(from.len())
            .map_err(|_| Error::no_host_room::<T>(from.len(), false))
            .at_caller()?;
        // SAFETY: the vector has room for the copy, and is not touched until that has ended.
        unsafe { self.queue_download(from, to.as_mut_ptr(), from.len()) }.at_caller()?;
        self.synchronize()?;
        // SAFETY: the copy wrote every element, and any bits are a valid `T`.
        unsafe { to.set_len(from.len()) };
        Ok(to)
    }

    /// Copies `from` into a slice of the same length. It waits for the copy.
    #[track_caller]
    pub fn download_into<'a, T: DeviceData>(
        &self,
        from: impl Into<View<'a, T>>,
        to: &mut [T],
    ) -> Result<()> {
        // SAFETY: the slice stays borrowed until the copy has ended.
        unsafe { self.queue_download(from.into(), to.as_mut_ptr(), to.len()) }.at_caller()?;
        self.synchronize()
    }

    /// Copies `from` into GPU memory of the same length. It waits for the copy.
    #[track_caller]
    pub fn upload_into<'a, T: DeviceData>(
        &self,
        from: &[T],
        to: impl Into<ViewMut<'a, T>>,
    ) -> Result<()> {
        // SAFETY: the slice stays borrowed until the copy has ended. It may be pinned memory, which
        // the driver reads after it has returned, so the wait is needed.
        unsafe { self.queue_upload(from, to.into()) }.at_caller()?;
        self.synchronize()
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
fn same_length(from: usize, to: usize) -> Result<()> {
    match from == to {
        true => Ok(()),
        false => Err(Error::new(ErrorKind::LengthMismatch { from, to })),
    }
}
