//! Wakes a task when the GPU reaches a point, from threads that sleep until then.
//!
//! A host function would need no thread, but it is never called after a crash, and its stream
//! stands still while it runs.

use super::inbox::Awaited;
use super::{Queue, in_background, later};
use crate::Result;
use crate::driver::{RawEvent, Timing, lock};
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};
use std::thread;
use std::time::{Duration, Instant};

/// Waking from sleep takes tens of microseconds, which is little only beside a wait this long.
const SPIN: Duration = Duration::from_millis(1);

/// How often a poll asks while it spins: for some microseconds, beside which a round of the
/// executor is short.
const QUESTIONS: u32 = 8;

/// The numbers of a stream's first signal and of this one. No two signals have the same.
type Position = (u64, u64);

/// The signals that threads wait for. A thread goes on from its own to the next of that stream.
static WATCHED: Mutex<BTreeMap<Position, Watch>> = Mutex::new(BTreeMap::new());

struct Watch {
    event: Arc<RawEvent>,
    waker: Option<Waker>,
    has_thread: bool,
}

/// The end of what a stream had been given when this was made.
pub(crate) struct Signal {
    event: Arc<RawEvent>,
    position: Position,
    awaited: Awaited,
    first_asked: Option<Instant>,
    is_watched: bool,
}

impl Signal {
    pub fn after(queue: &Arc<Queue>) -> Result<Self> {
        static EARLIER: AtomicU64 = AtomicU64::new(0);
        queue.require_running()?;
        // Under the lock, numbers are in the order of their events.
        let mut first = lock(&queue.first_signal);
        let number = EARLIER.fetch_add(1, Relaxed);
        let stream = match queue.stand_in {
            Some(_) => number,
            None => *first.get_or_insert(number),
        };
        Ok(Self {
            event: Arc::new(queue.raw.record(Timing::Sleeping)?),
            position: (stream, number),
            awaited: queue.awaited(),
            first_asked: None,
            is_watched: false,
        })
    }

    /// Who is told of a checked kernel's finding, once this is done.
    pub fn awaited(&self) -> Awaited {
        self.awaited
    }

    pub fn is_done(&self) -> Result<bool> {
        self.event.is_done()
    }

    fn is_young(&mut self) -> bool {
        self.first_asked.get_or_insert_with(Instant::now).elapsed() < SPIN
    }

    pub fn wait(&mut self) -> Result<()> {
        while self.is_young() && matches!(self.is_done(), Ok(false)) {}
        self.event.synchronize()
    }

    pub fn poll(&mut self, waker: &Waker) -> Poll<Result<()>> {
        let is_young = self.is_young();
        for _ in 0..if is_young { QUESTIONS } else { 1 } {
            match self.is_done() {
                Ok(false) => {}
                ended => return Poll::Ready(ended.map(drop)),
            }
        }
        if is_young || self.watch(waker).is_err() {
            waker.wake_by_ref();
        }
        Poll::Pending
    }

    fn watch(&mut self, waker: &Waker) -> std::io::Result<()> {
        self.is_watched = true;
        let (position, waker) = (self.position, Some(waker.clone()));
        let mut watched = lock(&WATCHED);
        let is_on_the_way = watched.range((position.0, 0)..position).next().is_some();
        let watch = watched.entry(position).or_insert_with(|| Watch {
            event: self.event.clone(),
            waker: None,
            has_thread: false,
        });
        if !watch.has_thread && !is_on_the_way {
            let event = self.event.clone();
            let thread = thread::Builder::new().name("fatbin-waker".into());
            if let Err(error) = thread.spawn(move || wake_from(position, event)) {
                watched.remove(&position);
                return Err(error);
            }
            watch.has_thread = true;
        }
        let older = std::mem::replace(&mut watch.waker, waker);
        // A waker runs its executor's code when it is dropped.
        drop((watched, older));
        Ok(())
    }

    /// Drops `memory` when the point has been reached. It does not wait for that.
    pub fn abandon(self, memory: impl Send + 'static) {
        let mut memory = Some(memory);
        let event = self.event.clone();
        in_background(move || {
            // A queue of waits would keep all later memory behind one long kernel.
            match event.is_done() {
                Ok(false) => return false,
                ended => release(event.clone(), ended.is_ok(), memory.take()),
            }
            true
        });
    }

    /// Drops `memory` when the point has been reached, after a wait for it has failed.
    pub fn outlast(self, memory: impl Send + 'static) {
        release(self.event.clone(), false, memory);
    }
}

impl Drop for Signal {
    fn drop(&mut self) {
        // The watch stays, since those behind it count on its thread.
        if self.is_watched {
            let forget = |watch: &mut Watch| watch.waker.take();
            let waker = lock(&WATCHED).get_mut(&self.position).and_then(forget);
            drop(waker);
        }
    }
}

fn release(event: Arc<RawEvent>, is_done: bool, memory: impl Send + 'static) {
    later::release(event.context, move || {
        let _kept = &memory;
        Ok(is_done || event.is_done()?)
    });
}

fn wake_from(mut position: Position, mut event: Arc<RawEvent>) {
    loop {
        // The task asks for itself, and so learns of an error.
        let _ = event.synchronize();
        let mut watched = lock(&WATCHED);
        let waker = watched.remove(&position).and_then(|watch| watch.waker);
        let next = watched.range_mut(position..=(position.0, u64::MAX)).next();
        let next = next.filter(|(_, watch)| !watch.has_thread);
        let next = next.map(|(&position, watch)| {
            watch.has_thread = true;
            (position, watch.event.clone())
        });
        drop(watched);
        waker.into_iter().for_each(Waker::wake);
        let Some(next) = next else { return };
        (position, event) = next;
    }
}
