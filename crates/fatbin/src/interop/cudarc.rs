//! Launches on [cudarc](https://docs.rs/cudarc/0.19) streams, with cudarc slices as arguments.
//!
//! Nothing is copied, and cudarc's events are waited for and recorded as in its own launches.
//! This crate enables none of cudarc's version or linking features: your own dependency on it does.
//!
//! ```no_run
//! # fn example() -> Result<(), Box<dyn std::error::Error>> {
//! let theirs = cudarc::driver::CudaContext::new(0)?.new_stream()?;
//! let x = theirs.clone_htod(&[1.0_f32; 64])?;
//! let mut y = theirs.alloc_zeros::<f32>(64)?;
//!
//! // SAFETY: the stream is never captured into a graph.
//! let stream = unsafe { fatbin::cudarc::Stream::new(&theirs) }?;
//! stream.lend(|slices| stream.copy(slices.view(&x)?, slices.view_mut(&mut y)?))?;
//! # Ok(())
//! # }
//! ```

use crate::driver::{Owner, RawStream};
use crate::error::Locate;
use crate::order::Access;
use crate::queue::{Region, Usage};
use crate::{DeviceData, Error, ErrorKind, Gpu, Result, View, ViewMut};
use ::cudarc::driver::{CudaContext, CudaStream, DevicePtr, DevicePtrMut, SyncOnDrop};
use std::cell::RefCell;
use std::ops::Deref;
use std::sync::Arc;
use std::{fmt, mem};

/// A cudarc stream that is also a [`fatbin::Stream`](crate::Stream). Make it once and keep it.
#[derive(Clone, Debug)]
pub struct Stream {
    ours: crate::Stream,
    theirs: Arc<CudaStream>,
}

impl Stream {
    /// Wraps `stream`, which must belong to its GPU's primary context, as those of `CudaContext::new` do.
    ///
    /// # Safety
    ///
    /// cudarc can capture a stream into a graph, which runs our launches and copies when their
    /// borrows have ended. If that is done, their memory must outlive the graph's runs, and no
    /// other use of it may conflict with one. Without a capture there is nothing to uphold.
    #[track_caller]
    pub unsafe fn new(stream: &Arc<CudaStream>) -> Result<Self> {
        let gpu = Gpu::open(stream.context().ordinal())?;
        check_context(&gpu, stream.context())?;
        let owner = Owner::Counted(stream.clone());
        // SAFETY: the context is checked, and the owner keeps the stream.
        let raw = unsafe { RawStream::wrap(gpu.context, stream.cu_stream().cast(), owner) };
        Ok(Self {
            ours: crate::Stream::of(raw),
            theirs: stream.clone(),
        })
    }

    /// Runs `work`, in which cudarc slices can be turned into views.
    ///
    /// The views cannot leave `work`. When it ends, by a panic too, cudarc learns of all that was
    /// queued with them, on this stream or any other.
    #[track_caller]
    pub fn lend<'env, T>(&'env self, work: impl FnOnce(&Slices<'env>) -> Result<T>) -> Result<T> {
        self.try_lend(work)
    }

    /// [`lend`](Self::lend), for a closure that fails with an error type of your own.
    #[track_caller]
    pub fn try_lend<'env, T, E: From<Error>>(
        &'env self,
        work: impl FnOnce(&Slices<'env>) -> Result<T, E>,
    ) -> Result<T, E> {
        let mut slices = Slices {
            stream: self,
            usage: Usage::new(&self.ours.queue, 0..u64::MAX, Access::Write),
            records: RefCell::default(),
        };
        let value = work(&slices);
        let returned = slices.give_back().at_caller();
        value.and_then(|value| returned.map(|()| value).map_err(E::from))
    }
}

impl Deref for Stream {
    type Target = crate::Stream;

    fn deref(&self) -> &crate::Stream {
        &self.ours
    }
}

/// Turns cudarc's slices and views into ours, within [`Stream::lend`].
pub struct Slices<'env> {
    stream: &'env Stream,
    /// One for all the slices: it tells them apart by address.
    usage: Usage,
    /// Each records an event of a slice when it is dropped. Holding them here, out of the
    /// caller's reach, is what makes forgetting one impossible.
    records: RefCell<Vec<SyncOnDrop<'env>>>,
}

impl<'env> Slices<'env> {
    /// Lends `slice` for reading.
    #[track_caller]
    pub fn view<T: DeviceData>(&self, slice: &'env impl sealed::Slice<T>) -> Result<View<'_, T>> {
        check_context(&self.stream.gpu(), slice.stream().context())?;
        let (address, record) = slice.device_ptr(&self.stream.theirs);
        // SAFETY: the slice is borrowed for longer than the view lives.
        Ok(unsafe { self.adopt(address, slice.len(), record) })
    }

    /// Lends `slice` for writing.
    #[track_caller]
    pub fn view_mut<T: DeviceData>(
        &self,
        slice: &'env mut (impl sealed::Slice<T> + DevicePtrMut<T>),
    ) -> Result<ViewMut<'_, T>> {
        check_context(&self.stream.gpu(), slice.stream().context())?;
        let len = slice.len();
        let (address, record) = slice.device_ptr_mut(&self.stream.theirs);
        // SAFETY: the slice is borrowed exclusively for longer than the view lives.
        Ok(unsafe { ViewMut::new(self.adopt(address, len, record)) })
    }

    /// # Safety
    ///
    /// `address` must be that of `len` elements of a slice that is borrowed for `'env`.
    unsafe fn adopt<T>(&self, address: u64, len: usize, record: SyncOnDrop<'env>) -> View<'_, T> {
        self.records.borrow_mut().push(record);
        let region = Region {
            address,
            bytes: len * size_of::<T>(),
            usage: Some(&self.usage),
        };
        // SAFETY: the caller promises it, and cudarc has made our stream wait for the slice.
        unsafe { View::new(region, len) }
    }

    fn give_back(&mut self) -> Result<()> {
        let records = mem::take(self.records.get_mut());
        match records.is_empty() {
            true => Ok(()),
            // The records are dropped after this, so their events follow every use.
            false => self.usage.gather(&self.stream.ours.queue).map(drop),
        }
    }
}

impl Drop for Slices<'_> {
    fn drop(&mut self) {
        // There is something left to do only during a panic, which has nowhere to report to.
        let _ = self.give_back();
    }
}

impl fmt::Debug for Slices<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} slices lent on {:?}",
            self.records.borrow().len(),
            self.stream.ours
        )
    }
}

#[track_caller]
fn check_context(gpu: &Gpu, context: &CudaContext) -> Result<()> {
    if context.cu_ctx().cast() == gpu.context.handle() {
        Ok(())
    } else if context.ordinal() == gpu.index() {
        Err(Error::new(ErrorKind::ForeignContext))
    } else {
        Err(Error::new(ErrorKind::WrongGpu {
            owner: context.ordinal(),
            user: gpu.index(),
        }))
    }
}

/// cudarc's traits are safe to implement, so safe code could make up an address through them.
/// Only cudarc's own types are taken.
mod sealed {
    use super::DevicePtr;
    use ::cudarc::driver::{CudaSlice, CudaView, CudaViewMut};

    pub trait Slice<T>: DevicePtr<T> {}

    impl<T> Slice<T> for CudaSlice<T> {}
    impl<T> Slice<T> for CudaView<'_, T> {}
    impl<T> Slice<T> for CudaViewMut<'_, T> {}
}
