//! Remembers each stream's latest launches, to name the suspects when a kernel crashes.
//!
//! This is on the path of every launch, so it takes no lock. Threads that launch on one stream at
//! the same instant may overwrite each other's note, which can only spoil a message.

use super::lock;
use crate::InFlight;
use std::panic::Location;
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};
use std::sync::{Arc, Mutex};

const REMEMBERED: usize = 32;
/// How many dropped streams with unfinished work stay on the list.
const ORPHANS: usize = 16;

#[derive(Default)]
pub(crate) struct History {
    notes: [Note; REMEMBERED],
    issued: AtomicUsize,
    /// How many launches are known to have finished.
    settled: AtomicUsize,
}

#[derive(Default)]
struct Note {
    name: AtomicPtr<&'static str>,
    caller: AtomicPtr<Location<'static>>,
}

impl History {
    #[inline]
    pub fn note(&self, name: &'static &'static str, caller: &'static Location<'static>) {
        let issued = self.mark();
        let note = &self.notes[issued % REMEMBERED];
        note.name.store(ptr::from_ref(name).cast_mut(), Release);
        note.caller.store(ptr::from_ref(caller).cast_mut(), Relaxed);
        self.issued.store(issued + 1, Relaxed);
    }

    /// Take this before waiting for the stream, and [`settle`](Self::settle) it afterwards.
    #[inline]
    pub fn mark(&self) -> usize {
        self.issued.load(Relaxed)
    }

    pub fn settle(&self, mark: usize) {
        self.settled.fetch_max(mark, Relaxed);
    }

    fn unsettled(&self) -> std::ops::Range<usize> {
        self.settled.load(Relaxed)..self.mark()
    }

    fn recall(&self, launch: usize) -> Option<(&'static str, &'static Location<'static>)> {
        let note = &self.notes[launch % REMEMBERED];
        let name = note.name.load(Acquire);
        // SAFETY: each pointer is null, or came from a `'static` reference in `note`.
        unsafe { Some((*name.as_ref()?, note.caller.load(Relaxed).as_ref()?)) }
    }
}

/// The histories of one GPU's streams.
#[derive(Default)]
pub(crate) struct Watchlist(Mutex<Vec<Arc<History>>>);

impl Watchlist {
    pub fn add(&self) -> Arc<History> {
        let mut histories = lock(&self.0);
        let is_orphan = |history: &Arc<History>| Arc::strong_count(history) == 1;
        histories.retain(|history| !is_orphan(history) || !history.unsettled().is_empty());
        if histories
            .iter()
            .filter(|history| is_orphan(history))
            .count()
            > ORPHANS
            && let Some(oldest) = histories.iter().position(is_orphan)
        {
            histories.remove(oldest);
        }
        let history = Arc::<History>::default();
        histories.push(history.clone());
        history
    }

    pub fn marks(&self) -> Vec<(Arc<History>, usize)> {
        lock(&self.0)
            .iter()
            .map(|history| (history.clone(), history.mark()))
            .collect()
    }

    pub fn in_flight(&self) -> InFlight {
        let mut in_flight = InFlight {
            launches: Vec::new(),
            forgotten: 0,
        };
        for history in lock(&self.0).iter() {
            let unsettled = history.unsettled();
            let forgotten = unsettled.len().saturating_sub(REMEMBERED);
            in_flight.forgotten += forgotten;
            for launch in unsettled
                .skip(forgotten)
                .filter_map(|launch| history.recall(launch))
            {
                if !in_flight.launches.contains(&launch) {
                    in_flight.launches.push(launch);
                }
            }
        }
        in_flight
    }
}
