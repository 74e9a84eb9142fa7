//! The one way onto a stream: [`Submit`].

mod allocation;
mod background;
pub(crate) mod inbox;
mod kept;
pub(crate) mod later;
mod observer;
mod signal;
mod store;
mod submit;
pub(crate) mod tape;
mod usage;

pub(crate) use allocation::Allocation;
pub(crate) use background::in_background;
pub(crate) use kept::{Kept, TextureObject};
pub(crate) use observer::{Label, Observer, Sighting, observer, set_observer};
pub(crate) use signal::Signal;
pub(crate) use store::{Store, Turn};
pub(crate) use submit::{Submit, Work};
pub(crate) use usage::{Identity, Key, Region, Usage};

use crate::driver::{self, Context, LEGACY, Owner, PER_THREAD, RawEvent, RawStream, Timing};
use crate::{GraphError, Result};
use inbox::{Awaited, Lease};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};
use tape::Lane;

/// What is behind a [`Stream`](crate::Stream). Buffers keep it alive while they may have work on it.
pub(crate) struct Queue {
    pub raw: RawStream,
    /// It has one if its work goes into a graph of ours.
    pub lane: Option<Lane>,
    /// The per-thread handle means another stream on each thread, so it cannot be waited for by
    /// name. The legacy stream waits for all of those, and stands in for it.
    stand_in: Option<Arc<Queue>>,
    /// Whether it could be captured: others have its handle, or it has waited for a captured stream.
    shared: AtomicBool,
    /// Set when no `Stream` leads here any more.
    retired: AtomicBool,
    /// The number of its first [`Signal`]. Unlike its address, that never passes to another stream.
    first_signal: Mutex<Option<u64>>,
    /// No other queue ever has it.
    number: u64,
    inbox: Lease,
}

/// A point in a queue's work.
pub(crate) struct Mark {
    pub event: RawEvent,
    /// Whether the point is in a graph. Waiting for it joins the capture.
    is_captured: bool,
    pub awaited: Awaited,
}

impl Queue {
    pub fn new(raw: RawStream) -> Arc<Self> {
        Self::with_lane(raw, None)
    }

    fn with_lane(raw: RawStream, lane: Option<Lane>) -> Arc<Self> {
        static EARLIER: AtomicU64 = AtomicU64::new(0);
        // SAFETY: the legacy stream always exists.
        let legacy = || Self::new(unsafe { RawStream::wrap(raw.context, LEGACY, Owner::Caller) });
        Arc::new(Self {
            stand_in: (raw.handle() == PER_THREAD).then(legacy),
            shared: AtomicBool::new(!matches!(raw.owner, Owner::Us)),
            retired: AtomicBool::new(false),
            first_signal: Mutex::default(),
            number: EARLIER.fetch_add(1, Relaxed),
            inbox: Lease::default(),
            raw,
            lane,
        })
    }

    #[inline]
    pub fn context(&self) -> &'static Context {
        self.raw.context
    }

    /// The queue by whose name others wait for this one.
    pub fn named(self: &Arc<Self>) -> &Arc<Self> {
        self.stand_in.as_ref().unwrap_or(self)
    }

    /// Itself, or for a recording a queue on which work does run.
    pub fn running(self: &Arc<Self>) -> &Arc<Self> {
        self.lane.as_ref().map_or(self, Lane::home)
    }

    /// If its work goes into a graph, has that keep something that the work uses.
    #[inline]
    pub fn keep(&self, kept: impl FnOnce() -> Kept) {
        if let Some(lane) = &self.lane {
            lane.keep(kept());
        }
    }

    /// Where its checked kernels report.
    pub fn inbox(&self) -> &Lease {
        self.lane.as_ref().map_or(&self.inbox, Lane::inbox)
    }

    /// A wait for its work.
    pub fn awaited(&self) -> Awaited {
        Awaited::Stream(self.number)
    }

    pub fn mark(&self, timing: Timing) -> Result<Mark> {
        Ok(Mark {
            event: self.raw.record(timing)?,
            is_captured: self.is_capturing()?,
            awaited: self.awaited(),
        })
    }

    pub fn wait(&self, mark: &Mark) -> Result<()> {
        if mark.is_captured {
            self.share();
        }
        self.raw.wait(&mark.event)
    }

    /// Refuses a wait for work that is only recorded.
    pub fn require_running(&self) -> Result<()> {
        self.refuse_if_recording(GraphError::Wait)
    }

    pub fn refuse_if_recording(&self, cause: GraphError) -> Result<()> {
        let refuse = |lane: &Lane| lane.require_usable().and(Err(cause.error()));
        self.lane.as_ref().map_or(Ok(()), refuse)
    }

    /// Refuses to record work that no contract covers, unless the user has vouched for that.
    #[inline]
    pub fn admit_unchecked(&self) -> Result<()> {
        self.lane.as_ref().map_or(Ok(()), Lane::admit_unchecked)
    }

    pub fn share(&self) {
        self.shared.store(true, Relaxed);
    }

    /// Whether work given to it goes into a graph instead of running.
    #[inline]
    pub fn is_capturing(&self) -> Result<bool> {
        match self.shared.load(Relaxed) {
            true => self.ask_if_capturing(),
            false => Ok(false),
        }
    }

    fn ask_if_capturing(&self) -> Result<bool> {
        if self.lane.is_some() {
            return Ok(true);
        }
        let bound = self.raw.is_default().then(|| self.context().bind());
        let _bound = bound.transpose()?;
        // SAFETY: the stream is alive.
        unsafe { driver::is_capturing(self.context(), self.raw.handle()) }
    }

    /// Whether it is known not to be captured. Asking about any work would spoil a capture.
    pub fn is_live(&self) -> bool {
        matches!(self.is_capturing(), Ok(false))
    }

    /// Whether all its work has ended. It leaves a capture alone.
    pub fn is_idle(self: &Arc<Self>) -> Result<bool> {
        Ok(!self.is_capturing()? && self.named().raw.is_idle()?)
    }

    pub fn retire(&self) {
        self.retired.store(true, Release);
    }

    /// Whether its work has ended well, and this crate will give it no more.
    pub fn is_spent(self: &Arc<Self>) -> bool {
        self.retired.load(Acquire) && matches!(self.is_idle(), Ok(true))
    }

    /// Whether another library may give it work when no `Stream` is left.
    fn is_held_elsewhere(&self) -> bool {
        match &self.raw.owner {
            Owner::Us => false,
            Owner::Caller => true,
            // Anyone can make another wrapper of a default stream.
            Owner::Counted(owner) => self.raw.is_default() || Arc::strong_count(owner) > 1,
        }
    }
}
