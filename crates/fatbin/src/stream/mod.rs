//! Streams and events.

mod event;
mod history;
mod queue;

pub use event::Event;
pub use history::InFlight;
pub(crate) use history::Watchlist;
pub(crate) use queue::{LEGACY, Owner, PER_THREAD, Queue};

use crate::context::Context;
use crate::error::Locate;
use crate::{Gpu, Result};
use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// A queue of copies and launches that run in order, while the host goes on.
///
/// Work on different streams can overlap. Where two streams use the same memory and one of them
/// writes it, the later work waits for the earlier by itself. A clone is the same stream, and
/// threads can share one.
#[derive(Clone)]
pub struct Stream {
    pub(crate) queue: Arc<Queue>,
    _handle: Arc<Handles>,
}

/// Shared by a stream's clones. Buffers keep its queue too, and cannot tell when these are gone.
struct Handles(Arc<Queue>);

impl Drop for Handles {
    fn drop(&mut self) {
        self.0.retire();
    }
}

impl Stream {
    pub(crate) fn of(queue: Arc<Queue>) -> Self {
        Self {
            _handle: Arc::new(Handles(queue.clone())),
            queue,
        }
    }

    pub(crate) fn create(context: &'static Context) -> Result<Self> {
        Queue::create(context).map(Self::of)
    }

    /// Wraps a stream that another library made: a `CUstream` or `cudaStream_t`.
    ///
    /// # Safety
    ///
    /// The stream must belong to the primary context of `gpu`, and outlive the result, its clones
    /// and every buffer that was used on them. If it is captured into a graph, the memory that the
    /// captured work uses must outlive every run of the graph, and those runs are not ordered with
    /// other uses of it.
    pub unsafe fn from_raw(gpu: &Gpu, handle: *mut c_void) -> Self {
        Self::of(Queue::wrap(gpu.context, handle.cast(), Owner::Caller))
    }

    /// The `CUstream`, which is also a `cudaStream_t`. It is valid while this stream is.
    ///
    /// To pass it to C++ with buffers, prefer [`Stream::call`], which keeps their order.
    pub fn as_raw(&self) -> *mut c_void {
        self.queue.share();
        self.queue.handle().cast()
    }

    /// The GPU that it runs on.
    pub fn gpu(&self) -> Gpu {
        Gpu {
            context: self.queue.context,
        }
    }

    /// Waits for everything queued so far, and prints what kernels `printf`ed.
    #[track_caller]
    pub fn synchronize(&self) -> Result<()> {
        self.queue.synchronize().at_caller()
    }

    /// Marks the point after everything queued so far.
    #[track_caller]
    pub fn record(&self) -> Result<Event> {
        Event::timed(&self.queue).at_caller()
    }

    /// Makes all later work on this stream wait for `event`. The host does not wait.
    #[track_caller]
    pub fn wait(&self, event: &Event) -> Result<()> {
        event.hold(&self.queue).at_caller()
    }

    /// Waits for the work that `queue_work` puts on this stream, and tells how long the GPU took.
    #[track_caller]
    pub fn time<T>(&self, queue_work: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
        let start = self.record()?;
        let value = queue_work()?;
        Ok((value, self.record()?.since(&start)?))
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "stream {:p} of GPU {}",
            self.queue.handle(),
            self.queue.context.index
        )
    }
}
