use super::usage::{Region, Usage};
use crate::context::call;
use crate::error::Locate;
use crate::stream::Queue;
use crate::{DeviceData, Error, ErrorKind, Result, Stream, View, ViewMut};
use fatbin_sys::{Code, cuda};
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::Arc;
use std::{any, fmt};

/// What the driver aligns every allocation to.
const ALIGNMENT: usize = 256;

/// An array in a GPU's memory, made by [`Stream::upload`] or [`Stream::zeros`].
///
/// It can be used on any stream of its GPU, and dropped at any time: its memory is freed after the
/// work that uses it.
pub struct Buffer<T> {
    address: u64,
    len: usize,
    usage: Usage,
    elements: PhantomData<T>,
}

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
}

impl<T> Buffer<T> {
    fn allocate(queue: &Arc<Queue>, len: usize) -> Result<Self> {
        const {
            assert!(
                align_of::<T>() <= ALIGNMENT,
                "GPU memory is aligned to 256 bytes at most"
            )
        };
        let context = queue.context;
        let out_of_memory = || {
            let (free, total) = context.memory()?;
            let bytes = len as u128 * size_of::<T>() as u128;
            Err(Error::new(ErrorKind::OutOfMemory { bytes, free, total }))
        };
        let Ok(layout) = std::alloc::Layout::array::<T>(len) else {
            return out_of_memory();
        };
        // An empty buffer gets an address too, so that no kernel mistakes it for a null pointer.
        let bytes = layout.size().max(1);
        let mut address = 0;
        context.bind()?;
        // SAFETY: the stream is alive, and one address is written.
        let allocated = unsafe {
            match context.has_pools {
                true => call!(
                    context,
                    cuMemAllocAsync(&mut address, bytes, queue.handle())
                ),
                false => call!(context, cuMemAlloc_v2(&mut address, bytes)),
            }
        };
        match allocated {
            Err(error) if error.code() == Some(Code(cuda::CUDA_ERROR_OUT_OF_MEMORY)) => {
                out_of_memory()
            }
            Err(error) => Err(error),
            Ok(()) => Ok(Self {
                address,
                len,
                usage: Usage::new(queue, address..address + bytes as u64),
                elements: PhantomData,
            }),
        }
    }

    /// How many elements it has.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Lends it for reading, as a kernel's `const T*`.
    #[inline]
    pub fn view(&self) -> View<'_, T> {
        // SAFETY: the memory is this buffer's, and the view borrows it.
        unsafe { View::new(self.region(), self.len) }
    }

    /// Lends it for writing, as a kernel's `T*`.
    #[inline]
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        // SAFETY: the view borrows the buffer exclusively.
        unsafe { ViewMut::new(self.view()) }
    }

    /// Lends a part of it for reading.
    #[track_caller]
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
        self.view().slice(range)
    }

    /// Lends a part of it for writing.
    #[track_caller]
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
        self.view_mut().slice(range)
    }

    fn region(&self) -> Region<'_> {
        Region {
            address: self.address,
            bytes: self.len * size_of::<T>(),
            usage: Some(&self.usage),
        }
    }

    fn free(&self, queue: &Arc<Queue>) -> Result<()> {
        let context = queue.context;
        self.usage.gather(queue)?;
        context.bind()?;
        if context.has_pools {
            // SAFETY: the stream follows every use, and no view is left to make another.
            unsafe { call!(context, cuMemFreeAsync(self.address, queue.handle())) }
        } else {
            queue.synchronize()?;
            // SAFETY: every use has finished, and no view is left to make another.
            unsafe { call!(context, cuMemFree_v2(self.address)) }
        }
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        if let Some(queue) = self.usage.latest() {
            // A failure leaks the memory, which is safe. Its cause is a lost context, which every
            // other call reports, or a graph capture, whose graph may still need the memory.
            let _ = self.free(&queue);
        }
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Buffer<{}>({} at {:#x})",
            any::type_name::<T>(),
            self.len,
            self.address
        )
    }
}
