//! Adds each record to the sums of the scope whose call caused it. No record is kept, so memory
//! does not grow with the number of launches.

use crate::Times;
use crate::driver::lock;
use crate::queue::Label;
use crate::queue::tape::Contents;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{iter, mem, ptr};

/// A call can have more records than one, so it is remembered until so many others have had one.
const RECENT: usize = 4096;

/// The sums of one scope. What counts for it counts for the scope around it too.
pub(in crate::verify) struct Sink {
    outer: Option<Arc<Sink>>,
    /// By the address of the context.
    pub rows: Mutex<BTreeMap<(usize, Row), Sum>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::verify) enum Row {
    Own(Label),
    Foreign { symbol: String, is_replayed: bool },
    Copy(&'static str),
}

#[derive(Clone, Copy, Default)]
pub(in crate::verify) struct Sum {
    pub calls: u64,
    /// Work that had not finished when its record was delivered has none.
    pub times: Times,
}

/// A CUDA call that queued work. The GPU's records of that work carry its correlation.
pub(in crate::verify) struct Awaited {
    pub origin: Origin,
    pub context: usize,
    pub sink: Arc<Sink>,
}

#[derive(Clone)]
pub(in crate::verify) enum Origin {
    Own(Label),
    Launcher(Arc<Launcher>),
    Foreign,
    /// Another library's graph.
    Graph,
    /// One of ours, and how many records each of its kernels has had.
    Replay(Arc<Contents>, BTreeMap<Label, u64>),
    Copy,
}

/// A checked call, whose launches must have records as ours must, unless it is excused.
pub(in crate::verify) struct Launcher {
    library: &'static str,
    is_excused: AtomicBool,
}

/// What the GPU did.
#[derive(Clone, Copy)]
pub(super) enum Done<'a> {
    Kernel(&'a str),
    Copy(&'static str),
}

type Calls = BTreeMap<u32, Awaited>;

struct Book {
    unanswered: Calls,
    /// Newer and older calls that have had a record. Graphs are apart, since theirs come over a
    /// longer time, in which single launches must not push them out.
    answered: [[Calls; 2]; 2],
}

static BOOK: Mutex<Book> = Mutex::new(Book {
    unanswered: Calls::new(),
    answered: [const { [Calls::new(), Calls::new()] }; 2],
});

impl Launcher {
    pub(super) fn new(library: &'static str, is_excused: bool) -> Arc<Self> {
        let is_excused = AtomicBool::new(is_excused);
        Arc::new(Self {
            library,
            is_excused,
        })
    }

    pub(super) fn excuse(&self) {
        self.is_excused.store(true, Relaxed);
    }

    /// The library's name, if its launches must have records.
    pub fn answerable(&self) -> Option<&'static str> {
        (!self.is_excused.load(Relaxed)).then_some(self.library)
    }
}

impl Sink {
    pub(super) fn new(outer: Option<Arc<Self>>) -> Arc<Self> {
        Arc::new(Self {
            outer,
            rows: Mutex::default(),
        })
    }

    fn and_outer(&self) -> impl Iterator<Item = &Self> {
        iter::successors(Some(self), |sink| sink.outer.as_deref())
    }

    fn covers(&self, call: &Awaited) -> bool {
        call.sink.and_outer().any(|sink| ptr::eq(sink, self))
    }

    /// Its calls in `context` that have had no record.
    pub fn unanswered(&self, context: usize) -> Vec<Origin> {
        let book = lock(&BOOK);
        let own = book
            .unanswered
            .values()
            .filter(|call| call.context == context && self.covers(call));
        own.map(|call| call.origin.clone()).collect()
    }

    /// Forgets its calls, unless a scope around it still wants their records.
    pub(super) fn close(&self) {
        let Book {
            unanswered,
            answered,
        } = &mut *lock(&BOOK);
        if self.outer.is_none() {
            for calls in answered.iter_mut().flatten().chain([unanswered]) {
                calls.retain(|_, call| !self.covers(call));
            }
        }
    }
}

/// The runtime's call comes first and says what is queued. The driver's within it knows the context.
pub(super) fn expect(correlation: u32, call: Awaited) {
    let context = call.context;
    lock(&BOOK)
        .unanswered
        .entry(correlation)
        .or_insert(call)
        .context = context;
}

pub(super) fn cancel(correlation: u32) {
    lock(&BOOK).unanswered.remove(&correlation);
}

/// Takes a record. One that no scope waits for is dropped.
pub(super) fn add(correlation: u32, done: Done<'_>, duration: Option<Duration>) {
    let Book {
        unanswered,
        answered,
    } = &mut *lock(&BOOK);
    let mut all = iter::once(unanswered).chain(answered.iter_mut().flatten());
    let Some(mut call) = all.find_map(|calls| calls.remove(&correlation)) else {
        return;
    };
    if let Some(row) = row_of(&mut call.origin, done) {
        for sink in call.sink.and_outer() {
            let mut rows = lock(&sink.rows);
            let sum = rows.entry((call.context, row.clone())).or_default();
            sum.calls += 1;
            sum.times.extend(duration);
        }
    }
    let [newer, older] = &mut answered[usize::from(call.origin.is_graph())];
    if newer.len() >= RECENT {
        *older = mem::take(newer);
    }
    newer.insert(correlation, call);
}

fn row_of(origin: &mut Origin, done: Done<'_>) -> Option<Row> {
    let symbol = match done {
        Done::Copy(name) => return Some(Row::Copy(name)),
        Done::Kernel(symbol) => symbol,
    };
    if let Some(kernel) = origin.claim(symbol) {
        return Some(Row::Own(kernel));
    }
    let is_replayed = origin.is_graph();
    let may_be_a_copy = is_replayed || matches!(origin, Origin::Copy);
    (!may_be_a_copy || !is_the_drivers(symbol)).then(|| Row::Foreign {
        symbol: symbol.into(),
        is_replayed,
    })
}

impl Origin {
    fn is_graph(&self) -> bool {
        matches!(self, Self::Graph | Self::Replay(..))
    }

    /// Which of our kernels a record is. Those that one launched in turn have other names.
    fn claim(&mut self, symbol: &str) -> Option<Label> {
        match self {
            Self::Own(kernel) => (kernel.symbol == symbol).then_some(*kernel),
            // Two files' kernels of one name look alike, so each takes as many as it has nodes.
            Self::Replay(contents, recorded) => {
                let mut namesakes = contents.own.iter().filter(|(it, _)| it.symbol == symbol);
                let (&kernel, _) = namesakes.find(|&(it, nodes)| recorded.get(it) < Some(nodes))?;
                *recorded.entry(kernel).or_default() += 1;
                Some(kernel)
            }
            _ => None,
        }
    }
}

/// The driver does some of a graph's fills and copies with kernels, such as `memset32`, `memcpy128`,
/// `memcpy_post` and `memcpyDtoD2D_aligned`. Only their names tell them from the program's.
fn is_the_drivers(symbol: &str) -> bool {
    let rest = symbol
        .strip_prefix("memset")
        .or(symbol.strip_prefix("memcpy"));
    rest.is_some_and(|rest| {
        let starts = ["_post", "_pre_post", "DtoD", "D3Dto", "A2Dto", "A3Dto"];
        rest.starts_with(|c: char| c.is_ascii_digit())
            || starts.iter().any(|it| rest.starts_with(it))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_count_for_their_scope_and_those_around_it_and_are_not_kept() {
        let outer = Sink::new(None);
        let (inner, other) = (Sink::new(Some(outer.clone())), Sink::new(None));
        let call = |correlation, origin, sink: &Arc<Sink>| {
            let (context, sink) = (7, sink.clone());
            expect(
                correlation,
                Awaited {
                    origin,
                    context,
                    sink,
                },
            );
        };
        let record = |correlation| add(correlation, Done::Kernel("k"), None);
        let launches = 5 * RECENT as u32;
        call(0, Origin::Graph, &other);
        record(0);
        for correlation in 1..=launches {
            call(correlation, Origin::Foreign, &inner);
            assert_eq!(outer.unanswered(7).len(), 1);
            record(correlation);
        }
        // The graph's second kernel, and one from outside any scope.
        record(0);
        record(launches + 1);
        let calls = |sink: &Sink| Vec::from_iter(lock(&sink.rows).values().map(|sum| sum.calls));
        assert_eq!(
            [&outer, &inner, &other].map(|sink| calls(sink)),
            [[launches.into()], [launches.into()], [2]]
        );
        assert!(Arc::strong_count(&inner) <= 2 * RECENT + 1);
        outer.close();
        assert_eq!(Arc::strong_count(&inner), 1);
    }

    #[test]
    fn the_drivers_fills_and_copies_are_told_from_kernels_of_like_names() {
        for symbol in [
            "memset32",
            "memcpy32_post",
            "memcpy_post_faster",
            "memcpyDtoD3D_aligned",
        ] {
            assert!(is_the_drivers(symbol), "{symbol}");
        }
        for symbol in ["memset_kernel", "memcpy_rows", "_Z8memset32Pi"] {
            assert!(!is_the_drivers(symbol), "{symbol}");
        }
    }
}
