//! Check, order, issue, record, tell the observer.

use super::tape::{self, Contents};
use super::usage::Receipt;
use super::{Label, Observer, Queue, Region, Usage, observer};
use crate::driver::{Bound, RawStream, Status, Timing, lock};
use crate::order::Access;
use crate::{Error, ErrorKind, Result};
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
    pub queue: &'a Arc<Queue>,
    work: Work<'a>,
    observer: Option<&'static dyn Observer>,
    to_mark: Mutex<Vec<Receipt>>,
    is_queued: bool,
    _bound: Option<Bound>,
}

impl<'a> Submit<'a> {
    /// The whole submit of a kernel whose memory is all [at home](Region::is_at_home), if nothing
    /// else is to be done for it. `None` means that it was not queued, and needs the long way.
    ///
    /// Most launches are such, and each store that is made between two driver calls shows in their time.
    #[inline(always)]
    pub fn at_once(
        queue: &Arc<Queue>,
        kernel: &Label,
        caller: &'static Location<'static>,
        call: impl FnOnce(&RawStream) -> Status,
    ) -> Option<Result<()>> {
        let raw = &queue.raw;
        if !seems_bound(raw)
            || tape::concerns(queue)
            || observer().is_some_and(|it| it.needs_beginnings())
        {
            return None;
        }
        let status = call(raw);
        if !status.is_ok() {
            if !status.is_of_another_context() {
                return Some(conclude(raw, Work::Kernel(kernel, caller), status));
            }
            raw.context.note_unbound();
            return None;
        }
        raw.note(kernel.name, caller);
        if let Some(observer) = observer() {
            observer.launched(queue, kernel);
        }
        Some(Ok(()))
    }

    pub fn begin(queue: &'a Arc<Queue>, work: Work<'a>) -> Result<Self> {
        if tape::concerns(queue) {
            tape::admit(queue, work)?;
        }
        let is_kernel = matches!(work, Work::Kernel(..));
        let can_retry = is_kernel && queue.lane.is_none() && seems_bound(&queue.raw);
        let _bound = (!can_retry).then(|| queue.context().bind()).transpose()?;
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
            _bound,
        })
    }

    /// Orders `uses` for work that another library will queue.
    pub fn lend<'r>(
        queue: &'a Arc<Queue>,
        uses: impl IntoIterator<Item = (Region<'r>, Access)>,
    ) -> Result<()> {
        let mut submit = Self::begin(queue, Work::OpenEnded)?;
        for (region, access) in uses {
            submit.uses(region, access)?;
        }
        submit.end();
        Ok(())
    }

    /// Makes the work follow every earlier use that conflicts with this one.
    #[inline]
    pub fn uses(&self, region: Region<'_>, access: Access) -> Result<()> {
        match region.usage {
            _ if region.is_at_home(self.queue) && self.queue.lane.is_none() => Ok(()),
            Some(usage) => self.order(usage, region.range(), access),
            None if region.is_mock() => Err(Error::new(ErrorKind::Mock)),
            None if region.address == 0 => Ok(()),
            None => self.queue.admit_unchecked(),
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
    pub fn issue(&mut self, mut call: impl FnMut(&RawStream) -> Status) -> Result<()> {
        if let Work::Kernel(..) = self.work {
            self.observer = tell_observer(self.queue, self.work)?;
        }
        let raw = &self.queue.raw;
        match &self.queue.lane {
            None => {
                let mut status = call(raw);
                if status.is_of_another_context() {
                    let _bound = raw.context.bind()?;
                    status = call(raw);
                }
                conclude(raw, self.work, status)?;
            }
            Some(lane) => lane.capture(self.work, || raw.context.check(call(raw)))?,
        }
        self.end();
        Ok(())
    }

    /// The work is on the stream.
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
    fn drop(&mut self) {
        if let Some(observer) = self.observer {
            observer.end(self.queue, self.work, self.is_queued);
        }
    }
}

/// Asking which context is current would cost every launch a second call. If another library has
/// changed it, the driver refuses the launch, and that is tried again.
#[inline(always)]
fn seems_bound(raw: &RawStream) -> bool {
    raw.context.seems_bound() && !raw.is_default()
}

#[inline(never)]
fn conclude(raw: &RawStream, work: Work<'_>, status: Status) -> Result<()> {
    // With CUDA_LAUNCH_BLOCKING=1, a crash is reported by the launch that caused it.
    if let Some((name, caller)) = work.suspect()
        && (status.is_ok() || status.is_fault())
    {
        raw.note(name, caller);
    }
    raw.context.check(status)
}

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
