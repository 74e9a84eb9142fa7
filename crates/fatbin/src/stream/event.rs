use crate::driver::{RawEvent, Timing};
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

    fn raw(&self) -> Result<&RawEvent> {
        match &self.0 {
            Point::Running(mark) => Ok(&mark.event),
            Point::Recorded(_) => Err(GraphError::Wait.error()),
        }
    }

    /// Waits until the GPU has reached this point.
    #[track_caller]
    pub fn synchronize(&self) -> Result<()> {
        self.raw().and_then(RawEvent::synchronize).at_caller()
    }

    /// Whether the GPU has reached this point. It does not wait.
    #[track_caller]
    pub fn is_done(&self) -> Result<bool> {
        self.raw().and_then(RawEvent::is_done).at_caller()
    }

    /// Waits for both events, and tells the GPU's time from `earlier` to this one: zero if this
    /// one came first. The resolution is about half a microsecond.
    #[track_caller]
    pub fn since(&self, earlier: &Self) -> Result<Duration> {
        let since = |later: &RawEvent| later.since(earlier.raw()?);
        self.raw().and_then(since).at_caller()
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.raw() {
            Ok(event) => event.fmt(f),
            Err(_) => f.write_str("event of a recording"),
        }
    }
}
