//! Check, order, issue, record, tell the observer.
//!
//! The usual path is inlined and the rest is kept out of it: each store that is made between two
//! driver calls shows in the time of a launch.

use super::tape::{self, Contents};
use super::usage::Receipt;
use super::{Label, Observer, Queue, Region, Usage, observer};
use crate::Result;
use crate::driver::{RawStream, Status, Timing, lock};
use crate::order::Access;
use std::ops::Range;
use std::panic::Location;
use std::sync::{Arc, Mutex, PoisonError};

#[derive(Clone, Copy)]
pub(crate) enum Work<'a> {
    Kernel(&'a Label, &'static Location<'static>),
    /// Whatever the library of this name queues until the end of the submit.
    Call(&'static &'static str, &'static Location<'static>),
    Replay(&'a Arc<Contents>, &'static Location<'static>),
    /// A copy or a fill.
    Copy,
    Allocation,
    /// The end of some memory, or of its loan.
    Free,
    /// What another library queues after the submit.
    OpenEnded,
}

impl Work<'_> {
    /// What to call it and where it comes from, if it runs kernels.
    #[inline(always)]
    pub fn suspect(self) -> Option<(&'static &'static str, &'static Location<'static>)> {
        match self {
            Self::Kernel(kernel, caller) => Some((kernel.name, caller)),
            Self::Call(library, caller) => Some((library, caller)),
            Self::Replay(_, caller) => Some((&"a graph", caller)),
            Self::Copy | Self::Allocation | Self::Free | Self::OpenEnded => None,
        }
    }

    pub(super) fn has_an_end_to_mark(self) -> bool {
        !matches!(self, Self::Free | Self::OpenEnded)
    }
}

/// One piece of work on its way onto a stream: [`begin`](Self::begin), then [`uses`](Self::uses) for
/// each region, then [`issue`](Self::issue), or [`end`](Self::end) if others queue the work.
///
/// The regions must stay borrowed until the work is queued. A submit that never ends leaves their
/// uses unmarked, which only makes others wait longer.
pub(crate) struct Submit<'a> {
    queue: &'a Arc<Queue>,
    work: Work<'a>,
    observer: Option<&'static dyn Observer>,
    to_mark: Mutex<Vec<Receipt>>,
    is_queued: bool,
}

impl<'a> Submit<'a> {
    #[inline(always)]
    pub fn begin(queue: &'a Arc<Queue>, work: Work<'a>) -> Result<Self> {
        if queue.lane.is_some() || tape::is_recording() {
            tape::admit(queue, work)?;
        }
        // Asking which context is current would cost every launch a second call. If another
        // library has changed it, the driver refuses the launch, and `issue` tries again.
        let is_kernel = matches!(work, Work::Kernel(..));
        if !is_kernel || !queue.context().seems_bound() || queue.raw.is_default() {
            queue.context().bind()?;
        }
        // A kernel's uses can draw its stream into a capture, so the observer hears of it after them.
        let observer = if is_kernel {
            None
        } else {
            tell_observer(queue, work)?
        };
        // A library can notice its own crash before it returns.
        if let (Work::Call(name, caller), None) = (work, &queue.lane) {
            queue.raw.note(name, caller);
        }
        Ok(Self {
            queue,
            work,
            observer,
            to_mark: Mutex::default(),
            is_queued: false,
        })
    }

    /// Makes the work follow every earlier use that conflicts with this one.
    #[inline(always)]
    pub fn uses(&self, region: Region<'_>, access: Access) -> Result<()> {
        match region.usage {
            Some(usage) if !usage.is_only_on(self.queue) => {
                self.order(usage, region.range(), access)
            }
            None if region.address != 0 => self.queue.admit_unchecked(),
            _ => Ok(()),
        }
    }

    #[inline(never)]
    fn order(&self, usage: &Usage, bytes: Range<u64>, access: Access) -> Result<()> {
        usage.require_gpu(self.queue.context())?;
        let receipt = match &self.queue.lane {
            _ if bytes.is_empty() => None,
            Some(lane) => lane.enter(usage, bytes, access, self.work)?,
            None => usage.enter(self.queue, bytes, access, self.work)?,
        };
        lock(&self.to_mark).extend(receipt);
        Ok(())
    }

    /// Has `call` hand the work to the driver, and ends. An error means that nothing was queued.
    #[inline(always)]
    pub fn issue(&mut self, mut call: impl FnMut(&RawStream) -> Status) -> Result<()> {
        if let Work::Kernel(..) = self.work {
            self.observer = tell_observer(self.queue, self.work)?;
        }
        let (raw, mut is_bound) = (&self.queue.raw, false);
        let step = self.queue.lane.as_ref().map(|it| it.step()).transpose()?;
        // A loop, since `call` is not inlined if it is written twice.
        let status = loop {
            let status = call(raw);
            if status.is_ok() || is_bound || !status.is_of_another_context() {
                break status;
            }
            if raw.context.bind().is_err() {
                break status;
            }
            is_bound = true;
        };
        if let Some(step) = step {
            step.end(self.work, raw.context.check(status))?;
        } else if let Some((name, caller)) = self.work.suspect()
            // With CUDA_LAUNCH_BLOCKING=1, a crash is reported by the launch that caused it.
            && (status.is_ok() || status.is_fault())
        {
            raw.note(name, caller);
        }
        raw.context.check(status)?;
        self.end();
        Ok(())
    }

    /// The work is on the stream.
    #[inline(always)]
    pub fn end(&mut self) {
        let to_mark = self
            .to_mark
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner);
        if !to_mark.is_empty() {
            mark(self.queue.named(), to_mark);
        }
        self.is_queued = true;
    }
}

impl Drop for Submit<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(observer) = self.observer {
            observer.end(self.queue, self.work, self.is_queued);
        }
    }
}

#[inline(always)]
fn tell_observer(queue: &Arc<Queue>, work: Work<'_>) -> Result<Option<&'static dyn Observer>> {
    let begin = |observer: &'static dyn Observer| observer.begin(queue, work).map(|()| observer);
    observer().map(begin).transpose()
}

/// A failure only leaves the uses unmarked. So does a capture, whose events mean nothing outside it.
fn mark(queue: &Queue, uses: &[Receipt]) {
    if let Some(lane) = &queue.lane {
        lane.mark(uses);
    } else if queue.is_live()
        && let Ok(event) = queue.raw.record(Timing::Untimed)
    {
        let event = Arc::new(event);
        uses.iter().for_each(|receipt| receipt.mark(&event));
    }
}
