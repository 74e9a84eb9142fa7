//! What was issued within a scope. Plain data, which one thread fills without a lock.

use super::Times;
use crate::abi::Function;
use crate::stream::Queue;
use crate::{Error, Library};
use std::collections::BTreeMap;
use std::ptr;
use std::sync::Arc;

/// What became of one of our launches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outcome {
    Accepted,
    /// It went into a graph instead of running.
    Captured,
    /// Its shape had no blocks.
    Empty,
}

#[derive(Default)]
pub(super) struct Log {
    pub tallies: Vec<Tally>,
    pub streams: Vec<Touched>,
    /// The launches that libraries' shims told of.
    pub seen: BTreeMap<Seen, u64>,
    /// How many those are, and how many of them went into a graph and are not listed.
    pub seen_in_all: u64,
    pub seen_captured: u64,
    /// The error of each launch by C++ code that did not happen.
    pub refusals: Vec<Error>,
    /// The rest comes from CUPTI's callbacks.
    pub traces: Vec<Trace>,
    pub api_calls: BTreeMap<&'static str, Times>,
}

/// Our launches of one kernel on one GPU.
pub(super) struct Tally {
    pub function: &'static Function,
    pub accepted: u64,
    pub captured: u64,
    pub empty: u64,
}

/// A kernel that a library launched.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Seen {
    pub gpu: usize,
    /// There is none if it was not compiled into a library of ours.
    pub symbol: Option<&'static str>,
    pub replayed: bool,
}

/// A stream that was given work.
pub(super) struct Touched {
    pub queue: Arc<Queue>,
    pub has_launches: bool,
    pub library_calls: u64,
    /// Those of the calls in which no shim saw a launch.
    pub unconfirmed_calls: u64,
}

/// A CUDA call that queued work. The GPU's records of that work carry its `correlation`.
#[derive(Clone, Copy)]
pub(super) struct Trace {
    pub correlation: u32,
    /// The address of its context.
    pub context: usize,
    pub origin: Origin,
}

#[derive(Clone, Copy)]
pub(super) enum Origin {
    Own(&'static Function),
    /// One of ours, or of a library's, that went into a graph, and so leaves no record.
    Captured,
    /// A launch within a checked call, which must have a record as ours must.
    Launcher(&'static Library),
    Foreign,
    Graph,
    Copy,
}

impl Log {
    pub fn launch(&mut self, function: &'static Function, queue: &Arc<Queue>, outcome: Outcome) {
        let tally = self.tally(function);
        match outcome {
            Outcome::Accepted => tally.accepted += 1,
            Outcome::Captured => tally.captured += 1,
            Outcome::Empty => return tally.empty += 1,
        }
        self.stream(queue).has_launches |= outcome == Outcome::Accepted;
        // CUPTI's callback has just logged this launch, without knowing whose it was.
        if let Some(trace) = self.traces.last_mut()
            && matches!(trace.origin, Origin::Foreign)
        {
            trace.origin = if outcome == Outcome::Captured {
                Origin::Captured
            } else {
                Origin::Own(function)
            };
            // CUPTI tells the thread's current context, and a launch on a created stream needs none.
            trace.context = queue.context.handle().addr();
        }
    }

    pub fn see(
        &mut self,
        gpu: usize,
        symbol: Option<&'static str>,
        replayed: bool,
        captured: bool,
    ) {
        self.seen_in_all += 1;
        if !captured {
            let seen = Seen {
                gpu,
                symbol,
                replayed,
            };
            return *self.seen.entry(seen).or_default() += 1;
        }
        self.seen_captured += 1;
        // CUPTI's callbacks have just logged this launch: the runtime's call, and the driver's in it.
        let correlation = self.traces.last().map(|trace| trace.correlation);
        let latest = self.traces.iter_mut().rev();
        latest
            .take_while(|trace| Some(trace.correlation) == correlation)
            .filter(|trace| matches!(trace.origin, Origin::Foreign))
            .for_each(|trace| trace.origin = Origin::Captured);
    }

    pub fn stream(&mut self, queue: &Arc<Queue>) -> &mut Touched {
        let is_it = |touched: &Touched| Arc::ptr_eq(&touched.queue, queue);
        let new = || Touched {
            queue: queue.clone(),
            has_launches: false,
            library_calls: 0,
            unconfirmed_calls: 0,
        };
        find_or_push(&mut self.streams, is_it, new)
    }

    fn tally(&mut self, function: &'static Function) -> &mut Tally {
        let is_it = |tally: &Tally| ptr::eq(tally.function, function);
        find_or_push(&mut self.tallies, is_it, || Tally {
            function,
            accepted: 0,
            captured: 0,
            empty: 0,
        })
    }

    /// Adds what a worker thread or an inner scope issued.
    pub fn absorb(&mut self, other: Self) {
        for theirs in other.tallies {
            let tally = self.tally(theirs.function);
            tally.accepted += theirs.accepted;
            tally.captured += theirs.captured;
            tally.empty += theirs.empty;
        }
        for theirs in other.streams {
            let touched = self.stream(&theirs.queue);
            touched.has_launches |= theirs.has_launches;
            touched.library_calls += theirs.library_calls;
            touched.unconfirmed_calls += theirs.unconfirmed_calls;
        }
        for (kernel, launches) in other.seen {
            *self.seen.entry(kernel).or_default() += launches;
        }
        self.seen_in_all += other.seen_in_all;
        self.seen_captured += other.seen_captured;
        self.traces.extend(other.traces);
        self.refusals.extend(other.refusals);
        for (name, times) in other.api_calls {
            self.api_calls.entry(name).or_default().merge(times);
        }
    }
}

/// Searches from the end, where what a loop launches is.
fn find_or_push<T>(
    items: &mut Vec<T>,
    is_it: impl FnMut(&T) -> bool,
    new: impl FnOnce() -> T,
) -> &mut T {
    let index = items.iter().rposition(is_it).unwrap_or_else(|| {
        items.push(new());
        items.len() - 1
    });
    &mut items[index]
}
