use crate::Result;
use crate::error::Locate;
use crate::queue::Mark;
use std::fmt;
use std::time::Duration;

/// A point in a stream's work, made by [`Stream::record`](crate::Stream::record).
pub struct Event(pub(super) Mark);

impl Event {
    /// Waits until the GPU has reached this point.
    #[track_caller]
    pub fn synchronize(&self) -> Result<()> {
        self.0.event.synchronize().at_caller()
    }

    /// Whether the GPU has reached this point. It does not wait.
    #[track_caller]
    pub fn is_done(&self) -> Result<bool> {
        self.0.event.is_done().at_caller()
    }

    /// Waits for both events, and tells the GPU's time from `earlier` to this one: zero if this
    /// one came first. The resolution is about half a microsecond.
    #[track_caller]
    pub fn since(&self, earlier: &Self) -> Result<Duration> {
        self.0.event.since(&earlier.0.event).at_caller()
    }
}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.event.fmt(f)
    }
}
