//! Tells whose each of a thread's CUDA calls is, from the submit that it is made in.

use super::sums::{self, Awaited, Launcher, Origin, Sink};
use crate::driver::Context;
use crate::queue::tape::Contents;
use crate::queue::{Label, Work};
use std::collections::BTreeMap;
use std::sync::Arc;

/// What a CUDA function queues.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Queues {
    Kernel,
    Graph,
    Copy,
}

#[derive(Default)]
pub(in crate::verify) struct Tracer {
    pub sink: Option<Arc<Sink>>,
    pub has_graphs: bool,
    /// The submits that the thread is in, innermost last.
    within: Vec<Within>,
    /// How many kernels and graphs others have launched, by the address of their context.
    foreign: BTreeMap<usize, u64>,
    /// The correlation and the context of the latest of those.
    latest: Option<(u32, usize)>,
}

enum Within {
    /// It has the address of its context: CUPTI tells the thread's current one, which a launch on
    /// a created stream does not need.
    Launch(Label, usize),
    /// It leaves no record.
    CapturedLaunch,
    Call(Arc<Launcher>),
    Replay(Arc<Contents>),
}

impl Tracer {
    pub fn new(sink: Option<Arc<Sink>>) -> Self {
        Self {
            sink,
            ..Self::default()
        }
    }

    pub fn begin(&mut self, context: &Context, work: Work<'_>, is_captured: bool) {
        self.within.push(match work {
            Work::Call(library, _) => Within::Call(Launcher::new(library, is_captured)),
            Work::Kernel(kernel, _) if !is_captured => {
                Within::Launch(*kernel, context.handle().addr())
            }
            Work::Replay(contents, _) => Within::Replay(contents.clone()),
            _ => Within::CapturedLaunch,
        });
    }

    pub fn end(&mut self) {
        self.within.pop();
    }

    /// A call is about to queue work. Its record could arrive before it returns.
    pub(super) fn expect(&self, queues: Queues, correlation: u32, context: usize) {
        let Some(sink) = self.sink.clone() else {
            return;
        };
        let (origin, context) = match (queues, self.within.last()) {
            (Queues::Kernel, Some(Within::CapturedLaunch)) => return,
            (Queues::Kernel, Some(&Within::Launch(kernel, own))) => (Origin::Own(kernel), own),
            (Queues::Kernel, Some(Within::Call(call))) => (Origin::Launcher(call.clone()), context),
            (Queues::Kernel, _) => (Origin::Foreign, context),
            (Queues::Graph, Some(Within::Replay(contents))) => {
                (Origin::Replay(contents.clone(), BTreeMap::new()), context)
            }
            (Queues::Graph, _) => (Origin::Graph, context),
            (Queues::Copy, _) => (Origin::Copy, context),
        };
        sums::expect(
            correlation,
            Awaited {
                origin,
                context,
                sink,
            },
        );
    }

    /// The call has succeeded. The runtime's call and the driver's within it have one correlation.
    pub(super) fn queued(&mut self, queues: Queues, correlation: u32, context: usize) {
        let is_ours = matches!(
            self.within.last(),
            Some(Within::Launch(..) | Within::CapturedLaunch | Within::Replay(_))
        );
        if queues == Queues::Copy || is_ours || self.latest == Some((correlation, context)) {
            return;
        }
        self.latest = Some((correlation, context));
        *self.foreign.entry(context).or_default() += 1;
        self.has_graphs |= queues == Queues::Graph;
        // A launcher that runs a graph may have captured other libraries' launches into it.
        for within in self.within.iter().filter(|_| queues == Queues::Graph) {
            if let Within::Call(call) = within {
                call.excuse();
            }
        }
    }

    pub fn latest_was_captured(&mut self) {
        if let Some((correlation, context)) = self.latest.take() {
            self.foreign.entry(context).and_modify(|count| *count -= 1);
            sums::cancel(correlation);
        }
    }

    /// Whether others have launched in `context`, on streams that we may not know.
    pub fn has_foreign(&self, context: &Context) -> bool {
        self.foreign.get(&context.handle().addr()) > Some(&0)
    }

    pub fn absorb(&mut self, other: Self) {
        self.has_graphs |= other.has_graphs;
        for (context, count) in other.foreign {
            *self.foreign.entry(context).or_default() += count;
        }
    }
}
