use crate::driver::{Owner, RawStream};
use crate::error::Locate;
use crate::order::Access;
use crate::queue::Submit;
use crate::{Gpu, Result, Stream, View, ViewMut};
use std::ffi::c_void;

impl Stream {
    /// Wraps a stream that another library made: a `CUstream` or `cudaStream_t`.
    ///
    /// # Safety
    ///
    /// The stream must belong to the primary context of `gpu`. It must outlive the result, its
    /// clones, every buffer, texture and dynamic kernel that was used on them, and every `verify` that saw
    /// that. What is dropped during a capture lives on until a `synchronize` after it.
    ///
    /// If another library captures the stream into a graph, the memory that the captured work uses must outlive
    /// every run of the graph, and those runs are not ordered with other uses of it.
    pub unsafe fn from_raw(gpu: &Gpu, handle: *mut c_void) -> Self {
        // SAFETY: the caller promises it.
        Self::of(unsafe { RawStream::wrap(gpu.context, handle.cast(), Owner::Caller) })
    }

    /// The `CUstream`, which is also a `cudaStream_t`. It is valid while this stream is.
    ///
    /// To pass it to C++ with buffers, prefer [`Stream::call`], which keeps their order.
    ///
    /// Within a recording, this fails that unless it is in [`Stream::assume_replayable`].
    #[track_caller]
    pub fn as_raw(&self) -> *mut c_void {
        if let (Some(lane), Err(error)) =
            (&self.queue.lane, self.queue.admit_unchecked().at_caller())
        {
            lane.spoil(error);
        }
        self.queue.share();
        self.queue.raw.handle().cast()
    }
}

impl<T> View<'_, T> {
    /// Its address, for another library to read in work that it queues on `stream`.
    ///
    /// That work is ordered like our own, if it is queued before the view's borrow ends.
    #[track_caller]
    pub fn raw_on(self, stream: &Stream) -> Result<*const T> {
        Submit::lend(&stream.queue, [(self.region(), Access::Read)]).at_caller()?;
        Ok(std::ptr::without_provenance(self.address() as usize))
    }
}

impl<T> ViewMut<'_, T> {
    /// Its address, for another library to write in work that it queues on `stream`.
    ///
    /// That work is ordered like our own, if it is queued before the view's borrow ends.
    #[track_caller]
    pub fn raw_on(self, stream: &Stream) -> Result<*mut T> {
        Submit::lend(&stream.queue, [(self.region(), Access::Write)]).at_caller()?;
        Ok(std::ptr::without_provenance_mut(self.address() as usize))
    }
}
