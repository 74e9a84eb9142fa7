//! A variable's memory on one GPU. It is a static that nobody can borrow exclusively, so a lock keeps
//! its uses apart while they are queued. Its ledger then orders them as a buffer's does.

use super::tape::TapeId;
use super::{Queue, Usage};
use crate::driver::{Owner, RawEvent, RawStream, Timing, lock};
use crate::order::Access;
use crate::{GraphError, Result};
use std::collections::VecDeque;
use std::mem;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

/// One event tells the end of the copies of so many values, or of so many bytes.
const BATCH: (usize, usize) = (64, 64 << 10);

pub(crate) struct Store {
    pub usage: Usage,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// What it holds after the work that is queued, if that is known.
    queued: Option<Arc<[u8]>>,
    /// The same for the work of the latest recording that set it.
    recorded: Option<(TapeId, Arc<[u8]>)>,
    /// Values that a copy may still have to read.
    sent: Vec<Arc<[u8]>>,
    /// Older ones, with the end of their copies.
    batches: VecDeque<(RawEvent, Vec<Arc<[u8]>>)>,
    /// Stands in the ledger for other libraries' streams, which do not last as long as a variable.
    agent: Option<Arc<Queue>>,
}

/// The right to queue uses of a variable on one stream. Take several in the order of their keys.
pub(crate) struct Turn<'a> {
    store: &'a Store,
    queue: &'a Arc<Queue>,
    state: MutexGuard<'a, State>,
}

fn is_foreign(queue: &Queue) -> bool {
    queue.lane.is_none() && matches!(queue.raw.owner, Owner::Caller)
}

impl State {
    fn agent(&mut self, beside: &Queue) -> Result<&Arc<Queue>> {
        let create = || RawStream::create_apart(beside.context()).map(Queue::new);
        let agent = self.agent.take().map_or_else(create, Ok)?;
        Ok(self.agent.insert(agent))
    }
}

impl Store {
    /// That of `bytes`, which `queue` is the first to use.
    pub fn new(queue: &Arc<Queue>, bytes: Range<u64>) -> Result<Self> {
        let mut state = State::default();
        let home = match is_foreign(queue) {
            true => state.agent(queue)?,
            false => queue.running(),
        };
        Ok(Self {
            usage: Usage::new(home, bytes, Access::Write),
            state: Mutex::new(state),
        })
    }

    pub fn take_turn<'a>(&'a self, queue: &'a Arc<Queue>) -> Result<Turn<'a>> {
        let state = lock(&self.state);
        let meets_a_capture = queue.lane.is_none()
            && match self.usage.whole().is_at_home(queue) {
                true => queue.is_capturing()?,
                false => queue.is_capturing()? || self.usage.is_captured()?,
            };
        match meets_a_capture {
            true => Err(GraphError::CapturedVariable.error()),
            false => Ok(Turn {
                store: self,
                queue,
                state,
            }),
        }
    }
}

impl Turn<'_> {
    /// Whether work that is queued now would find `value` there.
    pub fn holds(&self, value: &[u8]) -> bool {
        match (&self.queue.lane, &self.state.recorded) {
            (None, _) => self.state.queued.as_deref() == Some(value),
            (Some(lane), Some((tape, held))) => *tape == lane.tape() && **held == *value,
            (Some(_), None) => false,
        }
    }

    /// Tells what later work will find there, if that is known.
    pub fn note(&mut self, value: Option<Arc<[u8]>>) {
        match &self.queue.lane {
            None => self.state.queued = value,
            Some(lane) => self.state.recorded = value.map(|it| (lane.tape(), it)),
        }
    }

    /// Keeps `value` until the copy of it that has just been queued has ended.
    pub fn keep_sent(&mut self, value: Arc<[u8]>) {
        let (bytes, sent) = (value.len(), &mut self.state.sent);
        sent.push(value);
        if sent.len() < BATCH.0 && sent.len() * bytes < BATCH.1 {
            return;
        }
        // That copy follows all earlier ones, since each writes the variable.
        if let Ok(end) = self.queue.raw.record(Timing::Untimed) {
            let (batch, older) = (mem::take(sent), &mut self.state.batches);
            while older
                .front()
                .is_some_and(|it| matches!(it.0.is_done(), Ok(true)))
            {
                older.pop_front();
            }
            older.push_back((end, batch));
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if is_foreign(self.queue) {
            // A failure here is a lost context, which every other call reports.
            let agent = self.state.agent(self.queue);
            let _ = agent.and_then(|it| self.store.usage.gather(it).map(|mut it| it.end()));
        }
    }
}
