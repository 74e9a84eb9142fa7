//! Runs jobs longest first, within cargo's job slots and the free memory.

mod memory;
mod slots;
#[cfg(test)]
mod tests;

use crate::{Error, ErrorKind, Result, config::Environment, error, lean::Arrange};
use jobserver::{Acquired, Client};
use slots::Slots;
use std::{
    cmp::Reverse,
    io,
    num::NonZeroUsize,
    panic::{self, AssertUnwindSafe},
    sync::{
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    thread,
    time::Duration,
};

/// A demand for memory that lets nothing else run.
const ALONE: u64 = u64::MAX;

/// What a job is expected to take.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Demand {
    pub time: Duration,
    /// For each slot that it uses.
    pub memory: u64,
    /// How many slots it can keep busy, if they would otherwise be idle.
    pub width: usize,
}

/// What a running job was given.
pub(crate) struct Grant<'a> {
    pub slots: usize,
    /// Set once another job has failed.
    pub cancelled: &'a AtomicBool,
}

pub(crate) struct Scheduler {
    client: Option<Client>,
    most_slots: usize,
    memory: u64,
}

enum Event<T> {
    Slot(io::Result<Acquired>),
    Finished(usize, thread::Result<Result<T>>),
}

impl Scheduler {
    pub fn new(environment: &Environment) -> Result<Self> {
        let jobs = environment.ambient_number::<NonZeroUsize>("NUM_JOBS")?;
        let most_slots = jobs
            .or(thread::available_parallelism().ok())
            .map_or(1, usize::from);
        Ok(Self {
            client: slots::INHERITED.clone(),
            most_slots,
            memory: memory::available(),
        })
    }

    /// Calls `work` once for each demand, and `finished` as each succeeds. The first error
    /// cancels the rest.
    pub fn run<T: Send + 'static>(
        &self,
        demands: &[Demand],
        work: impl Fn(usize, &Grant<'_>) -> Result<T> + Sync,
        mut finished: impl FnMut(usize, T),
    ) -> Result<()> {
        let mut board = Board::new(self, demands);
        let (events, inbox) = mpsc::channel();
        let granted = events.clone();
        let client = self.client.as_ref().filter(|_| !demands.is_empty());
        let mut slots = Slots::new(client, move |slot| drop(granted.send(Event::Slot(slot))))
            .map_err(no_slots)?;
        let (cancelled, work) = (&AtomicBool::new(false), &work);
        let mut failure = None;
        thread::scope(|scope| {
            loop {
                while let Some((job, slots)) = board.start_next(&mut slots) {
                    let events = events.clone();
                    scope.spawn(move || {
                        let result = panic::catch_unwind(AssertUnwindSafe(|| {
                            work(job, &Grant { slots, cancelled })
                        }));
                        drop(events.send(Event::Finished(job, result)));
                    });
                }
                slots.release_idle(board.busy());
                if board.running.is_empty() {
                    return;
                }
                let handled = match inbox.recv().expect("this thread holds a sender") {
                    Event::Slot(slot) => slot.map(|slot| slots.receive(slot)).map_err(no_slots),
                    Event::Finished(job, result) => {
                        board.running.retain(|it| it.job != job);
                        match result.unwrap_or_else(|panic| panic::resume_unwind(panic)) {
                            Err(error)
                                if failure.is_none() && board.try_again_alone(job, &error) =>
                            {
                                Ok(())
                            }
                            result => result.map(|value| finished(job, value)),
                        }
                    }
                };
                if let Err(error) = handled {
                    failure.get_or_insert(error);
                    board.queue.clear();
                    cancelled.store(true, Ordering::Relaxed);
                }
            }
        });
        failure.map_or(Ok(()), Err)
    }
}

/// Which jobs wait, and which run.
struct Board<'a> {
    limits: &'a Scheduler,
    demands: Vec<Demand>,
    /// Longest first.
    queue: Vec<usize>,
    running: Vec<Running>,
}

struct Running {
    job: usize,
    slots: usize,
    memory: u64,
}

impl<'a> Board<'a> {
    fn new(limits: &'a Scheduler, demands: &[Demand]) -> Self {
        let mut queue: Vec<_> = (0..demands.len()).collect();
        queue.arrange_by_key(|&job| Reverse(demands[job].time));
        Self {
            limits,
            demands: demands.to_vec(),
            queue,
            running: Vec::new(),
        }
    }

    fn busy(&self) -> usize {
        self.running.iter().map(|it| it.slots).sum()
    }

    /// The longest job that may start now, and its number of slots.
    fn start_next(&mut self, slots: &mut Slots) -> Option<(usize, usize)> {
        let idle = NonZeroUsize::new(self.limits.most_slots - self.busy())?.get();
        let room = self.running.iter().fold(self.limits.memory, |room, it| {
            room.saturating_sub(it.memory)
        });
        let fits =
            |&job: &usize| self.running.is_empty() || self.demands[job].memory.max(1) <= room;
        let place = self.queue.iter().position(fits)?;
        let Demand { memory, width, .. } = self.demands[self.queue[place]];
        let affordable = (room / memory.max(1)).try_into().unwrap_or(usize::MAX);
        let wanted = width.min(idle / self.queue.len()).min(affordable).max(1);
        let slots = NonZeroUsize::new(slots.take(self.busy(), wanted))?.get();
        let job = self.queue.remove(place);
        self.running.push(Running {
            job,
            slots,
            memory: memory.saturating_mul(slots as u64),
        });
        Some((job, slots))
    }

    /// A unit's appetite is unknown until it has run once, so the first guess may be too low.
    fn try_again_alone(&mut self, job: usize, error: &Error) -> bool {
        let had_company =
            self.limits.most_slots > 1 && (self.demands.len() > 1 || self.demands[job].width > 1);
        let again = error.kind() == ErrorKind::OutOfMemory
            && had_company
            && self.demands[job].memory != ALONE;
        if again {
            self.demands[job].memory = ALONE;
            self.queue.push(job);
        }
        again
    }
}

fn no_slots(error: io::Error) -> Error {
    error!(Io, "cannot get a job slot: {error}")
        .help("build with `-j1`, and check the limits on open files and threads")
}
