//! Puts work that a launcher queues on other streams in order with the stream of its call.
//!
//! Work on a default stream takes its turn as if it were on the call's stream. Any other stream is
//! one that the launcher chose so that work overlaps: it only starts after the call's buffers are
//! ready, and the call ends by waiting for it.

use super::{Library, Notice};
use crate::Result;
use crate::driver::{Context, LEGACY, PER_THREAD, RawEvent, Timing, is_capturing};
use crate::queue::Queue;
use fatbin_sys::Code;
use fatbin_sys::cuda::{self, CUstream};
use std::sync::atomic::Ordering::Relaxed;

pub(super) struct Order<'a> {
    queue: &'a Queue,
    library: &'static Library,
    /// The point in the call's stream at which its buffers are ready.
    ready: Option<Mark>,
    sides: Vec<Side>,
    /// What the work between the last `enter` and its `leave` needs.
    pending: Option<Detour>,
}

struct Side {
    stream: CUstream,
    /// Recorded after each piece of work, since the launcher may destroy the stream at any time.
    done: Mark,
}

#[derive(Clone, Copy)]
enum Detour {
    Default,
    Side(usize),
}

impl<'a> Order<'a> {
    pub fn new(queue: &'a Queue, library: &'static Library) -> Self {
        Self {
            queue,
            library,
            ready: None,
            sides: Vec::new(),
            pending: None,
        }
    }

    /// The call's stream has been made to wait for more.
    pub fn renew(&mut self) {
        self.ready = None;
    }

    pub fn enter(&mut self, notice: &Notice) -> Result<()> {
        let (context, own, stream) = (self.queue.context(), self.own(), notice.stream);
        if stream == own {
            // Marked later, the point would hold a side stream back behind this work too.
            let expects_sides = self.library.has_side_streams.load(Relaxed);
            if expects_sides && self.ready.is_none() && self.is_live(own) && notice.is_on(context) {
                self.ready = Mark::at(context, own)?;
            }
            return Ok(());
        }
        // A recording forbids work on that stream.
        let is_recording = self.queue.lane.is_some();
        let is_ordered = stream == LEGACY && (is_recording || self.queue.raw.follows_legacy());
        // What the launcher captures for itself does not run now, and must wait for nothing outside.
        let is_captured = || !self.is_live(stream) && self.is_live(own);
        if is_ordered || !notice.is_on(context) || is_captured() {
            return Ok(());
        }
        if stream <= PER_THREAD {
            self.pending = Some(Detour::Default);
            return follow(context, stream, own);
        }
        // In a capture, CUDA itself demands that side streams are forked and joined.
        if self.is_live(own) {
            self.pending = self.enter_side(stream)?.map(Detour::Side);
        }
        Ok(())
    }

    fn enter_side(&mut self, stream: CUstream) -> Result<Option<usize>> {
        let context = self.queue.context();
        self.library.has_side_streams.store(true, Relaxed);
        if self.ready.is_none() {
            self.ready = Mark::at(context, self.own())?;
        }
        let Some(ready) = &self.ready else {
            return Ok(None);
        };
        let known = self.sides.iter().position(|side| side.stream == stream);
        if known.is_none() {
            let Some(done) = Mark::at(context, stream)? else {
                return Ok(None);
            };
            self.sides.push(Side { stream, done });
        }
        let index = known.unwrap_or(self.sides.len() - 1);
        // A new stream can have the handle of one that was destroyed, so it waits each time, and
        // for that one too, whose mark it is about to take over.
        ready.hold(stream)?;
        self.sides[index].done.hold(stream)?;
        Ok(Some(index))
    }

    pub fn leave(&mut self, notice: &Notice) -> Result<()> {
        match self.pending.take() {
            None => Ok(()),
            Some(Detour::Default) => follow(self.queue.context(), self.own(), notice.stream),
            Some(Detour::Side(index)) => self.sides[index].done.record(notice.stream).map(drop),
        }
    }

    /// Makes the call's stream wait for the side streams.
    pub fn join(&mut self) -> Result<()> {
        if self.sides.is_empty() || !self.is_live(self.own()) {
            return Ok(());
        }
        let _bound = self.queue.context().bind()?;
        let own = self.own();
        self.sides.iter().try_for_each(|side| side.done.hold(own))
    }

    fn own(&self) -> CUstream {
        self.queue.raw.handle().max(LEGACY)
    }

    /// Whether work on `stream` runs, and does not go into a graph.
    fn is_live(&self, stream: CUstream) -> bool {
        // SAFETY: the stream is the call's, or one that the launcher is about to use.
        let is_captured = unsafe { is_capturing(self.queue.context(), stream) };
        matches!(is_captured, Ok(false))
    }
}

/// Makes later work on `stream` wait for all that `other` has been given.
fn follow(context: &'static Context, stream: CUstream, other: CUstream) -> Result<()> {
    Mark::at(context, other)?.map_or(Ok(()), |mark| mark.hold(stream))
}

/// An event in the launcher's current context, for the call's stream and those that it is using.
struct Mark(RawEvent);

impl Mark {
    /// `None` if the stream is not of the current context, which is then the launcher's own affair.
    fn at(context: &'static Context, stream: CUstream) -> Result<Option<Self>> {
        let mark = Self(RawEvent::create(context, Timing::Untimed)?);
        Ok(mark.record(stream)?.then_some(mark))
    }

    fn record(&self, stream: CUstream) -> Result<bool> {
        // SAFETY: the stream is in use, and so alive.
        match unsafe { self.0.record(stream) } {
            Err(error) if error.code() == Some(Code(cuda::CUDA_ERROR_INVALID_HANDLE)) => Ok(false),
            recorded => recorded.map(|()| true),
        }
    }

    fn hold(&self, stream: CUstream) -> Result<()> {
        // SAFETY: as in `record`.
        unsafe { self.0.hold(stream) }
    }
}
