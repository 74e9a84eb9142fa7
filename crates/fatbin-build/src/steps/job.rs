//! What every step is to whoever runs it.

use crate::{
    Result,
    engine::Demand,
    nvcc::{Context, Inputs, Workshop},
    outcome::{Step, Why, Work},
};
use std::time::Duration;

/// Of a step that runs no compiler.
pub(super) const SLIGHT: Demand = Demand {
    time: Duration::ZERO,
    memory: 256 << 20,
    width: 1,
};

pub(crate) type Task<'a, T> = Box<dyn Job<T> + 'a>;

/// A step that gives a `T`: from the cache, or else by running its tools.
pub(crate) trait Job<T>: Sync {
    /// The file that it is about, and the step.
    fn subject(&self) -> (&str, Step);
    fn look_up(&self, context: &Context<'_>) -> Lookup<T>;
    fn make(&self, workshop: &Workshop<'_>) -> Result<(T, Account)>;
}

pub(crate) enum Lookup<T> {
    Hit(T, Account),
    Miss(Why, Demand),
}

/// The same task, which takes so much `memory` if it runs.
pub(super) fn needing<'a, T: 'a>(task: Task<'a, T>, memory: u64) -> Task<'a, T> {
    let change = Change::Memory(memory);
    Box::new(Changed { task, change })
}

/// The same task, whose report gives `why` even if the cache answers it.
pub(crate) fn because<'a, T: 'a>(task: Task<'a, T>, why: Why) -> Task<'a, T> {
    let change = Change::Reason(why);
    Box::new(Changed { task, change })
}

struct Changed<'a, T> {
    task: Task<'a, T>,
    change: Change,
}

enum Change {
    Memory(u64),
    Reason(Why),
}

impl<T> Job<T> for Changed<'_, T> {
    fn subject(&self) -> (&str, Step) {
        self.task.subject()
    }

    fn look_up(&self, context: &Context<'_>) -> Lookup<T> {
        match (self.task.look_up(context), &self.change) {
            (Lookup::Miss(why, demand), &Change::Memory(memory)) => {
                Lookup::Miss(why, Demand { memory, ..demand })
            }
            (Lookup::Miss(_, demand), Change::Reason(why)) => Lookup::Miss(why.clone(), demand),
            (Lookup::Hit(..), Change::Reason(why)) => Lookup::Miss(why.clone(), SLIGHT),
            (hit, Change::Memory(_)) => hit,
        }
    }

    fn make(&self, workshop: &Workshop<'_>) -> Result<(T, Account)> {
        match self.task.look_up(workshop.context) {
            Lookup::Hit(output, account) => Ok((output, account)),
            Lookup::Miss(..) => self.task.make(workshop),
        }
    }
}

/// What a step tells beside its output.
pub(crate) struct Account {
    pub warnings: Vec<String>,
    pub work: Work,
    pub read: Read,
}

impl Account {
    pub(super) fn new(warnings: Vec<String>, work: Work, read: Read) -> Self {
        Self {
            warnings,
            work,
            read,
        }
    }
}

/// What a step took from the user's files.
pub(crate) enum Read {
    Nothing,
    Files(Box<Inputs>),
    /// A file changed while the compiler ran.
    Unknown,
}
