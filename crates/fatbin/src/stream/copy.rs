//! Making buffers, and the copies that need no pinned memory.

use crate::error::Locate;
use crate::memory::{copy, fill, loan, zero_padding_of};
use crate::{Buffer, DeviceData, Error, Pitched, Result, Stream, View, ViewMut};

/// Values with padding are uploaded from a cleaned copy, about this many bytes at a time.
const STAGED_BYTES: usize = 4 << 20;

impl Stream {
    /// Allocates `len` elements with every bit zero.
    #[track_caller]
    pub fn zeros<T: DeviceData>(&self, len: usize) -> Result<Buffer<T>> {
        let mut buffer = Buffer::allocate(&self.queue, len).at_caller()?;
        self.fill_zero(buffer.view_mut())?;
        Ok(buffer)
    }

    /// Copies `data` into a new buffer. It waits for the copy, and so for this stream's earlier work.
    #[track_caller]
    pub fn upload<T: DeviceData>(&self, data: &[T]) -> Result<Buffer<T>> {
        let mut buffer = Buffer::allocate(&self.queue, data.len()).at_caller()?;
        self.upload_into(data, buffer.view_mut())?;
        Ok(buffer)
    }

    /// Copies `from` into a new buffer, on the GPU. It does not wait.
    #[track_caller]
    pub fn duplicate<'a, T: DeviceData>(&self, from: impl Into<View<'a, T>>) -> Result<Buffer<T>> {
        let from = from.into();
        let mut buffer = Buffer::allocate(&self.queue, from.len()).at_caller()?;
        self.copy(from, buffer.view_mut())?;
        Ok(buffer)
    }

    /// Copies `from` to the host, after all earlier work that writes it. It waits for the copy.
    #[track_caller]
    pub fn download<'a, T: DeviceData>(&self, from: impl Into<View<'a, T>>) -> Result<Vec<T>> {
        let from = from.into();
        let mut to = with_room(from.len())?;
        // SAFETY: the vector has room for the copy, and is not touched until that has ended.
        unsafe { copy::download(&self.queue, from, to.as_mut_ptr(), from.len()) }.at_caller()?;
        let mut to = loan::wait_owning(&self.queue, to)?;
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
        loan::lend(&self.queue, from.region(), || unsafe {
            copy::download(&self.queue, from, to.as_mut_ptr(), to.len())
        })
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
        loan::lend(&self.queue, to.region(), || unsafe {
            copy::upload(&self.queue, from, to)
        })
    }

    #[track_caller]
    fn upload_without_padding<T: DeviceData>(
        &self,
        mut from: &[T],
        mut to: ViewMut<'_, T>,
    ) -> Result<()> {
        copy::same_length(from.len(), to.len())?;
        let most = STAGED_BYTES.div_ceil(size_of::<T>());
        let mut staged = with_room(from.len().min(most))?;
        loop {
            let count = from.len().min(most);
            let (part, rest) = to.split_at(count)?;
            staged.clear();
            staged.extend_from_slice(&from[..count]);
            zero_padding_of(&mut staged);
            // SAFETY: the vector is not touched until the copy has ended.
            unsafe { copy::upload(&self.queue, &staged, part) }.at_caller()?;
            staged = loan::wait_owning(&self.queue, staged)?;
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
        copy::within(&self.queue, from.into(), to.into()).at_caller()
    }

    /// Copies from any GPU to a place of the same length on this one. It does not wait, and is in
    /// order with the work of both.
    #[track_caller]
    pub fn copy_from_peer<'a, 'b, T: DeviceData>(
        &self,
        from: impl Into<View<'a, T>>,
        to: impl Into<ViewMut<'b, T>>,
    ) -> Result<()> {
        copy::across(&self.queue, from.into(), to.into()).at_caller()
    }

    /// Sets every element of a buffer, a view or a [`Pitched`] one to `value`. It does not wait.
    #[track_caller]
    pub fn fill<'a, T: DeviceData>(
        &self,
        to: impl Into<Pitched<ViewMut<'a, T>>>,
        value: T,
    ) -> Result<()> {
        fill(&self.queue, to.into(), &value).at_caller()
    }

    /// Sets every bit to zero. It does not wait.
    #[track_caller]
    pub fn fill_zero<'a, T: DeviceData>(&self, to: impl Into<ViewMut<'a, T>>) -> Result<()> {
        copy::fill_zero(&self.queue, to.into()).at_caller()
    }
}

#[track_caller]
pub(super) fn with_room<T>(len: usize) -> Result<Vec<T>> {
    let mut vector = Vec::new();
    match vector.try_reserve_exact(len) {
        Ok(()) => Ok(vector),
        Err(_) => Err(Error::no_host_room::<T>(len, false)),
    }
}
