//! What a program can put on a stream.

mod completion;
mod copy;
mod event;
mod launch;
mod pitched;
mod preset;
mod transfer;
mod variable;

pub use completion::Completion;
pub use event::Event;
pub use preset::Preset;
pub use transfer::Transfer;
pub use variable::Variable;

use crate::driver::{Priority, RawStream, Timing};
use crate::error::Locate;
use crate::queue::{Queue, later};
use crate::{Error, Gpu, Result};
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

impl Gpu {
    /// Creates a stream: a queue of work that runs in order.
    #[track_caller]
    pub fn stream(&self) -> Result<Stream> {
        self.stream_with(Priority::Normal)
    }

    /// Creates a stream whose kernels go before those of lower priority.
    #[track_caller]
    pub fn stream_with(&self, priority: Priority) -> Result<Stream> {
        let raw = RawStream::create(self.context, priority);
        raw.map(Stream::of).at_caller()
    }
}

impl Stream {
    pub(crate) fn of(raw: RawStream) -> Self {
        Self::on(Queue::new(raw))
    }

    pub(crate) fn on(queue: Arc<Queue>) -> Self {
        Self {
            _handle: Arc::new(Handles(queue.clone())),
            queue,
        }
    }

    /// The GPU that it runs on.
    pub fn gpu(&self) -> Gpu {
        Gpu {
            context: self.queue.context(),
        }
    }

    /// Creates a stream of the same priority that starts after everything queued here so far, and
    /// then runs beside this one. Within a [recording](Gpu::graph), it is part of that.
    #[track_caller]
    pub fn fork(&self) -> Result<Self> {
        let fork = || {
            let queue = match &self.queue.lane {
                Some(lane) => lane.sibling()?,
                None => Queue::new(self.queue.raw.sibling()?),
            };
            Event::after(&self.queue, Timing::Untimed)?.hold(&queue)?;
            Ok(Self::on(queue))
        };
        fork().at_caller()
    }

    /// Waits for everything queued so far, and prints what kernels `printf`ed.
    #[track_caller]
    pub fn synchronize(&self) -> Result<()> {
        self.queue.require_running().at_caller()?;
        self.queue.raw.synchronize().at_caller()?;
        later::retry(self.queue.context());
        self.queue.awaited().collect().at_caller()
    }

    /// Marks the point after everything queued so far.
    #[track_caller]
    pub fn record(&self) -> Result<Event> {
        Event::after(&self.queue, Timing::Timed).at_caller()
    }

    /// Makes all later work on this stream wait for `event`. The host does not wait.
    #[track_caller]
    pub fn wait(&self, event: &Event) -> Result<()> {
        event.hold(&self.queue).at_caller()
    }

    /// Waits for the work that `queue_work` puts on this stream, and tells how long the GPU took.
    #[track_caller]
    pub fn time<T>(&self, queue_work: impl FnOnce() -> Result<T>) -> Result<(T, Duration)> {
        self.try_time(queue_work)
    }

    /// [`time`](Self::time), for a closure that fails with an error type of your own.
    #[track_caller]
    pub fn try_time<T, E: From<Error>>(
        &self,
        queue_work: impl FnOnce() -> Result<T, E>,
    ) -> Result<(T, Duration), E> {
        self.queue.require_running().at_caller()?;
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
            self.queue.raw.handle(),
            self.queue.context().index
        )
    }
}
