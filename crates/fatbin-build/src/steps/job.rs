//! What every step is to whoever runs it.

use crate::{
    Result,
    engine::Demand,
    nvcc::{Context, Inputs, Workshop},
    outcome::{Step, Why, Work},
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

/// The same task, with `change` made to why it must run and to what it will take.
pub(crate) fn on_a_miss<'a, T: 'a>(
    task: Task<'a, T>,
    change: impl Fn(Why, Demand) -> (Why, Demand) + Sync + 'a,
) -> Task<'a, T> {
    Box::new(Changed { task, change })
}

struct Changed<'a, T, F> {
    task: Task<'a, T>,
    change: F,
}

impl<T, F: Fn(Why, Demand) -> (Why, Demand) + Sync> Job<T> for Changed<'_, T, F> {
    fn subject(&self) -> (&str, Step) {
        self.task.subject()
    }

    fn look_up(&self, context: &Context<'_>) -> Lookup<T> {
        match self.task.look_up(context) {
            Lookup::Miss(why, demand) => {
                let (why, demand) = (self.change)(why, demand);
                Lookup::Miss(why, demand)
            }
            hit => hit,
        }
    }

    fn make(&self, workshop: &Workshop<'_>) -> Result<(T, Account)> {
        self.task.make(workshop)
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
