//! What was issued within a scope, as sums. One thread fills it without a lock.

use super::Times;
use super::cupti::{Sink, Tracer};
use crate::Error;
use crate::queue::inbox::Stub;
use crate::queue::tape::Contents;
use crate::queue::{Label, Queue, Sighting, Work};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The fewest streams that are worth asking the GPU about.
const FEW: usize = 16;

#[derive(Default)]
pub(super) struct Log {
    pub own: BTreeMap<Label, Tally>,
    /// The launches that libraries' shims told of.
    pub seen: BTreeMap<Sighting, u64>,
    /// How many those are, and how many of them went into a graph and are not listed.
    seen_in_all: u64,
    pub seen_captured: u64,
    /// By the GPU's index.
    pub calls: BTreeMap<usize, Calls>,
    /// The streams that may still have work, by address.
    pub streams: BTreeMap<usize, Touched>,
    tidy_at: usize,
    /// The error of the first launch by C++ code that did not happen, or of the first bad access.
    pub refusal: Option<Error>,
    /// The inboxes of checked launches, whose findings another thread's wait may take.
    pub stubs: BTreeMap<(usize, u64), Stub>,
    /// The launches and calls that have begun and not ended, innermost last.
    begun: Vec<Begun>,
    /// The rest comes from CUPTI's callbacks.
    pub tracer: Tracer,
    pub api_calls: BTreeMap<&'static str, Times>,
}

/// Our launches of one kernel on one GPU.
#[derive(Default)]
pub(super) struct Tally {
    pub accepted: u64,
    pub captured: u64,
    pub empty: u64,
}

/// Checked calls of launchers.
#[derive(Clone, Copy, Default)]
pub(super) struct Calls {
    pub made: u64,
    /// Those in which no shim saw a launch.
    pub unconfirmed: u64,
}

/// A stream that was given work.
pub(super) struct Touched {
    pub queue: Arc<Queue>,
    pub has_launches: bool,
}

struct Begun {
    is_captured: bool,
    had_refusal: bool,
    seen: u64,
}

impl Log {
    pub fn new(sink: Option<Arc<Sink>>) -> Self {
        Self {
            tracer: Tracer::new(sink),
            ..Self::default()
        }
    }

    pub fn begin(&mut self, queue: &Queue, work: Work<'_>, is_captured: bool) {
        self.begun.push(Begun {
            is_captured,
            had_refusal: self.refusal.is_some(),
            seen: self.seen_in_all,
        });
        self.tracer.begin(queue.context(), work, is_captured);
    }

    pub fn end(&mut self, queue: &Arc<Queue>, work: Work<'_>, is_queued: bool) {
        let begun = match work {
            Work::Kernel(..) | Work::Call(..) | Work::Replay(..) => self.begun.pop(),
            Work::Copy if is_queued => return self.touch(queue, false),
            Work::Copy | Work::Allocation | Work::Free | Work::OpenEnded => None,
        };
        let Some(begun) = begun else { return };
        self.tracer.end();
        let runs = is_queued && !begun.is_captured;
        if let Work::Kernel(kernel, _) = work {
            return match is_queued {
                true => self.count_launch(queue, kernel, begun.is_captured),
                false => self.touch(queue, false),
            };
        } else if let Work::Replay(contents, _) = work {
            if runs {
                self.count_replay(contents, queue.context().index);
            }
            return self.touch(queue, runs);
        }
        let calls = self.calls.entry(queue.context().index).or_default();
        calls.made += u64::from(runs);
        calls.unconfirmed += u64::from(runs && self.seen_in_all == begun.seen);
        // The caller of a failed call has been told, so its refused launches do not fail the scope.
        if !is_queued && !begun.had_refusal {
            self.refusal = None;
        }
        self.touch(queue, false);
    }

    /// It only reads, but for the count itself, once the kernel and the stream are known.
    #[inline]
    pub fn count_launch(&mut self, queue: &Arc<Queue>, kernel: &Label, is_captured: bool) {
        let touched = self.streams.get(&Arc::as_ptr(queue).addr());
        match self.own.get_mut(kernel) {
            Some(tally) if !is_captured && touched.is_some_and(|it| it.has_launches) => {
                tally.accepted += 1;
            }
            _ => self.count_first_launch(queue, kernel, is_captured),
        }
    }

    #[cold]
    fn count_first_launch(&mut self, queue: &Arc<Queue>, kernel: &Label, is_captured: bool) {
        let tally = self.own.entry(*kernel).or_default();
        tally.accepted += u64::from(!is_captured);
        tally.captured += u64::from(is_captured);
        self.touch(queue, !is_captured);
    }

    fn count_replay(&mut self, contents: &Contents, gpu: usize) {
        for (kernel, launches) in &contents.own {
            self.own.entry(*kernel).or_default().accepted += launches;
        }
        for (&symbol, launches) in &contents.foreign {
            let kernel = Sighting {
                gpu,
                symbol: Some(symbol),
                is_replayed: true,
            };
            *self.seen.entry(kernel).or_default() += launches;
        }
    }

    pub fn keep(&mut self, stub: Stub) {
        self.stubs.entry(stub.inbox).or_insert(stub);
    }

    pub fn see(&mut self, launch: Sighting, is_captured: bool) {
        self.seen_in_all += 1;
        if is_captured {
            self.seen_captured += 1;
            self.tracer.latest_was_captured();
        } else {
            *self.seen.entry(launch).or_default() += 1;
        }
    }

    fn touch(&mut self, queue: &Arc<Queue>, has_launches: bool) {
        if queue.lane.is_some() {
            return;
        }
        if self.streams.len() >= self.tidy_at.max(FEW) && queue.is_live() {
            // Asking about another GPU's stream would change the thread's current context.
            let is_spent = |it: &Arc<Queue>| it.context().is(queue.context()) && it.is_spent();
            self.streams.retain(|_, touched| !is_spent(&touched.queue));
            self.tidy_at = 2 * self.streams.len();
        }
        let new = || Touched {
            queue: queue.clone(),
            has_launches,
        };
        let touched = self.streams.entry(Arc::as_ptr(queue).addr());
        touched.or_insert_with(new).has_launches |= has_launches;
    }

    /// Adds what a worker thread or an inner scope issued.
    pub fn absorb(&mut self, other: Self) {
        for (kernel, theirs) in other.own {
            let tally = self.own.entry(kernel).or_default();
            tally.accepted += theirs.accepted;
            tally.captured += theirs.captured;
            tally.empty += theirs.empty;
        }
        for (kernel, launches) in other.seen {
            *self.seen.entry(kernel).or_default() += launches;
        }
        self.seen_in_all += other.seen_in_all;
        self.seen_captured += other.seen_captured;
        for (gpu, theirs) in other.calls {
            let calls = self.calls.entry(gpu).or_default();
            calls.made += theirs.made;
            calls.unconfirmed += theirs.unconfirmed;
        }
        for theirs in other.streams.values() {
            self.touch(&theirs.queue, theirs.has_launches);
        }
        other.stubs.into_values().for_each(|stub| self.keep(stub));
        self.refusal = self.refusal.take().or(other.refusal);
        self.tracer.absorb(other.tracer);
        for (name, times) in other.api_calls {
            self.api_calls.entry(name).or_default().merge(times);
        }
    }
}
