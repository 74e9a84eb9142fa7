use crate::driver::Timing;
use crate::error::Locate;
use crate::queue::tape::Place;
use crate::queue::{Mark, Queue};
use crate::{GraphError, Result};
use std::fmt;
use std::time::Duration;

/// A point in a stream's work, made by [`Stream::record`](crate::Stream::record).
pub struct Event(Point);

enum Point {
    Running(Mark),
    Recorded(Place),
}

impl Event {
    pub(super) fn after(queue: &Queue, timing: Timing) -> Result<Self> {
        Ok(Self(match &queue.lane {
            None => Point::Running(queue.mark(timing)?),
            Some(lane) => Point::Recorded(lane.place()?),
        }))
    }

    /// Makes the later work of `queue` wait for it.
    pub(super) fn hold(&self, queue: &Queue) -> Result<()> {
        match (&self.0, &queue.lane) {
            (Point::Running(mark), None) => queue.wait(mark),
            (Point::Recorded(place), Some(lane)) => lane.follow(place),
            _ => Err(GraphError::OtherEvent.error()),
        }
    }

    fn mark(&self) -> Result<&Mark> {
        match &self.0 {
            Point::Running(mark) => Ok(mark),
            Point::Recorded(_) => Err(GraphError::Wait.error()),
        }
    }

    /// Waits until the GPU has reached this point.
    #[track_caller]
    pub fn synchronize(&self) -> Result<()> {
        let wait = |it: &Mark| it.event.synchronize().and_then(|()| it.awaited.collect());
        self.mark().and_then(wait).at_caller()
    }

    /// Whether the GPU has reached this point. It does not wait.
    #[track_caller]
    pub fn is_done(&self) -> Result<bool> {
        let ask = |it: &Mark| it.awaited.collect_if(it.event.is_done()?);
        self.mark().and_then(ask).at_caller()
    }

    /// Waits for both events, and tells the GPU's time from `earlier` to this one: zero if this
    /// one came first. The resolution is about half a microsecond.
    #[track_caller]
    pub fn since(&self, earlier: &Self) -> Result<Duration> {
        let since = |later: &Mark| {
            let time = later.event.since(&earlier.mark()?.event)?;
            later.awaited.collect().map(|()| time)
        };
        self.mark().and_then(since).at_caller()
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.mark() {
            Ok(mark) => mark.event.fmt(f),
            Err(_) => f.write_str("event of a recording"),
        }
    }
}
