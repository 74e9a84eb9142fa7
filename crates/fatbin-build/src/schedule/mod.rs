//! Runs jobs longest first, within cargo's job slots and the free memory.

mod memory;
#[cfg(test)]
mod tests;

use crate::{Environment, Error, ErrorKind, Result};
use jobserver::{Acquired, Client};
use std::{
    cmp::Reverse,
    io,
    num::NonZeroUsize,
    panic::{self, AssertUnwindSafe},
    sync::{
        LazyLock,
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    thread,
    time::Duration,
};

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
    /// Hands out every slot but the one that this process already owns.
    client: Client,
    most_slots: usize,
    memory: u64,
}

// SAFETY: read once, and the descriptors that cargo or make passed are never closed by us.
// jobserver checks that they still are pipes before it takes them.
static INHERITED: LazyLock<Option<Client>> =
    LazyLock::new(|| unsafe { Client::from_env_ext(true) }.client.ok());

enum Event<T> {
    Slot(io::Result<Acquired>),
    Finished(usize, thread::Result<Result<T>>),
}

struct Running {
    job: usize,
    slots: usize,
    memory: u64,
}

impl Scheduler {
    pub fn new(environment: &Environment) -> Result<Self> {
        let jobs = environment.ambient_number::<NonZeroUsize>("NUM_JOBS")?;
        let most_slots = jobs
            .or(thread::available_parallelism().ok())
            .map_or(1, usize::from);
        let client = match INHERITED.clone() {
            Some(client) => client,
            // More tokens than a pipe holds would block.
            None => Client::new(most_slots.min(4096) - 1).map_err(no_slots)?,
        };
        Ok(Self {
            client,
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
        if demands.is_empty() {
            return Ok(());
        }
        let mut demands = demands.to_vec();
        let mut queue: Vec<_> = (0..demands.len()).collect();
        queue.sort_by_key(|&job| Reverse(demands[job].time));
        let (events, inbox) = mpsc::channel();
        let granted = events.clone();
        let helper = self
            .client
            .clone()
            .into_helper_thread(move |slot| drop(granted.send(Event::Slot(slot))));
        let helper = helper.map_err(no_slots)?;
        let (cancelled, work) = (&AtomicBool::new(false), &work);
        let (mut running, mut tokens, mut asked) = (Vec::<Running>::new(), Vec::new(), false);
        let mut failure = None;

        thread::scope(|scope| {
            loop {
                while let Some(place) = self.next(&queue, &demands, &running) {
                    let busy: usize = running.iter().map(|it| it.slots).sum();
                    if busy > tokens.len() {
                        if !std::mem::replace(&mut asked, true) {
                            helper.request_token();
                        }
                        break;
                    }
                    let job = queue.remove(place);
                    let Demand { memory, width, .. } = demands[job];
                    let spare = (self.most_slots - busy) / (queue.len() + 1);
                    let affordable = (self.room(&running) / memory.max(1))
                        .try_into()
                        .unwrap_or(usize::MAX);
                    let wanted = width.min(spare).min(affordable).max(1);
                    while tokens.len() + 1 < busy + wanted {
                        let Ok(Some(token)) = self.client.try_acquire() else {
                            break;
                        };
                        tokens.push(token);
                    }
                    let slots = wanted.min(tokens.len() + 1 - busy);
                    running.push(Running {
                        job,
                        slots,
                        memory: memory.saturating_mul(slots as u64),
                    });
                    let events = events.clone();
                    scope.spawn(move || {
                        let grant = Grant { slots, cancelled };
                        let result = panic::catch_unwind(AssertUnwindSafe(|| work(job, &grant)));
                        drop(events.send(Event::Finished(job, result)));
                    });
                }
                // Idle slots go back at once: other crates are waiting for them.
                tokens.truncate(
                    running
                        .iter()
                        .map(|it| it.slots)
                        .sum::<usize>()
                        .saturating_sub(1),
                );
                if running.is_empty() {
                    return;
                }
                let error = match inbox.recv().expect("this thread holds a sender") {
                    Event::Slot(slot) => {
                        asked = false;
                        slot.map(|token| tokens.push(token)).map_err(no_slots).err()
                    }
                    Event::Finished(job, result) => {
                        running.retain(|it| it.job != job);
                        match result.unwrap_or_else(|panic| panic::resume_unwind(panic)) {
                            Ok(value) => {
                                finished(job, value);
                                None
                            }
                            Err(error)
                                if self.deserves_a_run_alone(&error, &demands, job)
                                    && failure.is_none() =>
                            {
                                demands[job].memory = u64::MAX;
                                queue.push(job);
                                None
                            }
                            Err(error) => Some(error),
                        }
                    }
                };
                if error.is_some() && failure.is_none() {
                    failure = error;
                    queue.clear();
                    cancelled.store(true, Ordering::Relaxed);
                }
            }
        });
        failure.map_or(Ok(()), Err)
    }

    /// The place in the queue of the longest job that may start.
    fn next(&self, queue: &[usize], demands: &[Demand], running: &[Running]) -> Option<usize> {
        let busy: usize = running.iter().map(|it| it.slots).sum();
        let fits = |&job: &usize| running.is_empty() || demands[job].memory <= self.room(running);
        queue
            .iter()
            .position(fits)
            .filter(|_| busy < self.most_slots)
    }

    fn room(&self, running: &[Running]) -> u64 {
        running
            .iter()
            .fold(self.memory, |room, job| room.saturating_sub(job.memory))
    }

    /// A unit's appetite is unknown until it has run once, so the first guess may be too low.
    fn deserves_a_run_alone(&self, error: &Error, demands: &[Demand], job: usize) -> bool {
        let had_company = self.most_slots > 1 && (demands.len() > 1 || demands[job].width > 1);
        error.kind() == ErrorKind::OutOfMemory && had_company && demands[job].memory != u64::MAX
    }
}

fn no_slots(error: io::Error) -> Error {
    Error::new(ErrorKind::Io, format!("cannot get a job slot: {error}"))
        .help("build with `-j1`, and check the limits on open files and threads")
}
