//! Keeps our captures, and those of launchers, apart from the calls that wait for a whole GPU, which would spoil them.
//!
//! They take turns in the order of their coming. A recording captures one piece of work at a time,
//! so a wait is seldom held up for long.

use super::{Context, Loader, Loading, lock};
use crate::{GraphError, Result};
use std::mem;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Duration;

/// A capture that is open for this long probably waits for the thread that waits for it.
const PATIENCE: Duration = Duration::from_secs(10);

type Job = Box<dyn FnOnce() + Send>;

struct Line {
    /// An entry has its turn when none before it is in its way.
    entries: Vec<Entry>,
    tickets: u64,
    put_off: Vec<Job>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Entry {
    ticket: u64,
    side: Side,
    /// The GPU's index, unless it concerns them all.
    gpu: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Capture(ThreadId),
    Wait,
}

static LINE: Mutex<Line> = Mutex::new(Line {
    entries: Vec::new(),
    tickets: 0,
    put_off: Vec::new(),
});
static MOVED: Condvar = Condvar::new();

impl Line {
    fn join(&mut self, side: Side, gpu: Option<usize>) -> Entry {
        self.tickets += 1;
        let ticket = self.tickets;
        // A thread's second capture must not queue behind a wait for its first.
        let is_own = |it: &Entry| it.side == side && side != Side::Wait && it.gpu == gpu;
        let place = self
            .entries
            .iter()
            .position(is_own)
            .unwrap_or(self.entries.len());
        self.entries.insert(place, Entry { ticket, side, gpu });
        Entry { ticket, side, gpu }
    }

    fn obstacles(&self, entry: Entry) -> impl Iterator<Item = Entry> {
        let earlier = self.entries.iter().take_while(move |it| **it != entry);
        earlier.copied().filter(move |it| {
            let meet = it.gpu.zip(entry.gpu).is_none_or(|(a, b)| a == b);
            meet && (it.side == Side::Wait) != (entry.side == Side::Wait)
        })
    }

    fn is_turn_of(&self, entry: Entry) -> bool {
        self.obstacles(entry).next().is_none()
    }
}

fn leave(mut line: MutexGuard<'_, Line>, entry: Entry) {
    line.entries.retain(|it| *it != entry);
    MOVED.notify_all();
}

/// While this lives, a capture may be open.
pub(crate) struct Capturing {
    entry: Entry,
    /// The start of CUPTI waits for this capture, and so must not keep it from loading a kernel.
    _loading: Loading,
}

/// While this lives, no capture of ours is open.
///
/// Begin any [`Loading`] before it: the start of CUPTI holds up loads, and waits for the captures behind this.
pub(crate) struct Uncaptured(Entry);

impl Capturing {
    pub fn begin(context: &Context) -> Self {
        let _loading = Loading::begin(Loader::Call);
        let mut line = lock(&LINE);
        let entry = line.join(Side::Capture(thread::current().id()), Some(context.index));
        drop(MOVED.wait_while(line, |line| !line.is_turn_of(entry)));
        Self { entry, _loading }
    }
}

impl Drop for Capturing {
    fn drop(&mut self) {
        let mut line = lock(&LINE);
        let mut jobs = mem::take(&mut line.put_off);
        leave(line, self.entry);
        match (!jobs.is_empty()).then(|| Uncaptured::wait(None)) {
            Some(Ok(_uncaptured)) => jobs.into_iter().for_each(|job| job()),
            Some(Err(_)) => lock(&LINE).put_off.append(&mut jobs),
            None => {}
        }
    }
}

impl Uncaptured {
    /// Waits for the captures on one GPU, or on all.
    pub fn wait(context: Option<&Context>) -> Result<Self> {
        let mut line = lock(&LINE);
        let entry = line.join(Side::Wait, context.map(|it| it.index));
        let own = Side::Capture(thread::current().id());
        let refusal = loop {
            if line.obstacles(entry).any(|it| it.side == own) {
                break GraphError::Wait;
            }
            let Some(first) = line.obstacles(entry).next() else {
                return Ok(Self(entry));
            };
            let was_open = line.is_turn_of(first);
            let waited = MOVED.wait_timeout_while(line, PATIENCE, |it| it.entries.contains(&first));
            line = waited.unwrap_or_else(PoisonError::into_inner).0;
            if was_open && line.entries.contains(&first) {
                break GraphError::Busy;
            }
        };
        leave(line, entry);
        Err(refusal.error())
    }

    /// Runs `job`, which waits for all GPUs: now, or at the end of a capture.
    pub(super) fn run(job: impl FnOnce() + Send + 'static) {
        let mut line = lock(&LINE);
        if line.entries.iter().any(|it| it.side != Side::Wait) {
            return line.put_off.push(Box::new(job));
        }
        let _uncaptured = Self(line.join(Side::Wait, None));
        drop(line);
        job();
    }
}

impl Drop for Uncaptured {
    fn drop(&mut self) {
        leave(lock(&LINE), self.0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_follows_only_the_captures_of_its_gpu_that_came_before_it() {
        let line = &mut Line {
            entries: Vec::new(),
            tickets: 0,
            put_off: Vec::new(),
        };
        let capture = Side::Capture(thread::current().id());
        let other = Side::Capture(thread::spawn(|| ()).thread().id());
        let entries = [
            (capture, Some(0)),
            (Side::Wait, Some(1)),
            (Side::Wait, Some(0)),
            (other, Some(0)),
            (capture, Some(2)),
            (Side::Wait, None),
        ];
        let entries = entries.map(|(side, gpu)| line.join(side, gpu));
        let turns = |line: &Line| entries.map(|it| line.is_turn_of(it));
        assert_eq!(turns(line), [true, true, false, false, true, false]);
        let second = line.join(capture, Some(0));
        assert!(line.is_turn_of(second));
        line.entries.drain(..2);
        assert_eq!(turns(line)[1..], [true, true, false, true, false]);
    }
}
