use crate::queue::{Allocation, Queue, Region};
use crate::{Error, ErrorKind, Result, View, ViewMut};
use fatbin_sys::{Code, cuda};
use std::marker::PhantomData;
use std::ops::RangeBounds;
use std::sync::Arc;
use std::{any, fmt};

/// What the driver aligns every allocation to.
const ALIGNMENT: usize = 256;

/// An array in a GPU's memory, made by [`upload`](crate::Stream::upload) or
/// [`zeros`](crate::Stream::zeros).
///
/// It can be used on any stream of its GPU, and dropped at any time: its memory is freed after the
/// work that uses it.
pub struct Buffer<T> {
    allocation: Allocation,
    len: usize,
    elements: PhantomData<T>,
}

impl<T> Buffer<T> {
    /// Its contents must be set before anything reads them.
    pub(crate) fn allocate(queue: &Arc<Queue>, len: usize) -> Result<Self> {
        const {
            assert!(
                align_of::<T>() <= ALIGNMENT,
                "GPU memory is aligned to 256 bytes at most"
            )
        };
        let context = queue.context();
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
        match Allocation::new(queue, bytes) {
            Err(error) if error.code() == Some(Code(cuda::CUDA_ERROR_OUT_OF_MEMORY)) => {
                out_of_memory()
            }
            Err(error) => Err(error),
            Ok(allocation) => Ok(Self {
                allocation,
                len,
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
            bytes: self.len * size_of::<T>(),
            ..self.allocation.usage.whole()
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
            self.region().address
        )
    }
}
