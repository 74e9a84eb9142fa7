//! Runs batches of steps: those that the cache answers at once, and the rest side by side.

use crate::{
    Result,
    engine::Scheduler,
    nvcc::{Context, Workshop, reports},
    outcome::{Progress, Step, StepReport, Why},
    steps::{Account, Lookup, Read, Task},
};
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::OnceLock,
    time::{Duration, Instant},
};

/// What the steps have told, beside their outputs.
#[derive(Default)]
pub(super) struct Journal {
    pub steps: Vec<StepReport>,
    pub warnings: Vec<String>,
    pub consulted: Consulted,
    /// For each source, by its title, the user's own files that its last step read.
    pub headers: BTreeMap<String, Vec<String>>,
    /// Set when a file changed under a compiler, so that the steps may disagree.
    pub is_torn: bool,
}

/// What a build's result depends on among the files.
#[derive(Default)]
pub(crate) struct Consulted {
    /// The files that the compilers read, each with whether it is the user's own.
    pub read: BTreeSet<(String, bool)>,
    /// The folders that the user added to the search for headers.
    pub searched: BTreeSet<String>,
    /// Files that the compilers may have looked for, and that may not exist.
    pub sought: BTreeSet<String>,
    /// The names in the settings' macros, which a source could ask for.
    pub mentioned: BTreeSet<String>,
    /// Whether `read` may lack some.
    pub is_incomplete: bool,
}

pub(super) struct Runner<'a> {
    context: &'a Context<'a>,
    scheduler: Scheduler,
    progress: &'a mut dyn FnMut(Progress<'_>),
    journal: Journal,
}

impl<'a> Runner<'a> {
    pub fn new(
        context: &'a Context<'a>,
        progress: &'a mut dyn FnMut(Progress<'_>),
    ) -> Result<Self> {
        Ok(Self {
            context,
            scheduler: Scheduler::new(context.environment)?,
            progress,
            journal: Journal::default(),
        })
    }

    /// Returns the tasks' outputs in their order.
    pub fn run<T: Send + Sync>(&mut self, tasks: Vec<Task<'_, T>>) -> Result<Vec<T>> {
        let outputs = Vec::from_iter(tasks.iter().map(|_| OnceLock::new()));
        let keep = |index: usize, (output, account): (T, Account)| {
            drop(outputs[index].set(output));
            account
        };
        let context = self.context;
        self.run_any(
            &Vec::from_iter(tasks.iter().map(|task| task.subject())),
            &|index| match tasks[index].look_up(context) {
                Lookup::Hit(output, account) => Lookup::Hit((), keep(index, (output, account))),
                Lookup::Miss(why, demand) => Lookup::Miss(why, demand),
            },
            &|index, workshop| Ok(keep(index, tasks[index].make(workshop)?)),
        )?;
        Ok(outputs
            .into_iter()
            .filter_map(OnceLock::into_inner)
            .collect())
    }

    pub fn run_one<T: Send + Sync>(&mut self, task: Task<'_, T>) -> Result<T> {
        Ok(self.run(vec![task])?.remove(0))
    }

    pub fn finish(self) -> Journal {
        self.journal
    }

    /// Knows no type of output, so that every user's build compiles the scheduler only once.
    fn run_any(
        &mut self,
        subjects: &[(&str, Step)],
        look_up: &dyn Fn(usize) -> Lookup<()>,
        make: &(dyn Fn(usize, &Workshop<'_>) -> Result<Account> + Sync),
    ) -> Result<()> {
        let (context, steps) = (self.context, &mut self.journal.steps);
        let total = steps.len() + subjects.len();
        let mut accounts = Vec::from_iter(subjects.iter().map(|_| None));
        let mut finish = |index: usize, account: Account, why: Option<Why>, elapsed: Duration| {
            let (source, step) = subjects[index];
            let report = StepReport {
                source: source.to_owned(),
                step,
                work: account.work,
                why,
                elapsed,
            };
            (self.progress)(Progress::Step {
                report: &report,
                done: steps.len() + 1,
                total,
            });
            steps.push(report);
            accounts[index] = Some(account);
        };
        let (mut missing, mut demands) = (Vec::new(), Vec::new());
        for index in 0..subjects.len() {
            match look_up(index) {
                Lookup::Hit((), account) => finish(index, account, None, Duration::ZERO),
                Lookup::Miss(why, demand) => {
                    missing.push((index, why));
                    demands.push(demand);
                }
            }
        }
        self.scheduler.run(
            &demands,
            |miss, grant| {
                let started = Instant::now();
                let account = make(missing[miss].0, &Workshop::new(context, grant)?)?;
                Ok((account, started.elapsed()))
            },
            |miss, (account, elapsed)| {
                let (index, why) = missing[miss].clone();
                finish(index, account, Some(why), elapsed);
            },
        )?;
        for (account, (source, step)) in accounts.into_iter().flatten().zip(subjects) {
            self.journal.add(source, *step, account);
        }
        Ok(())
    }
}

impl Journal {
    fn add(&mut self, source: &str, step: Step, account: Account) {
        let heading = &format!("{source} [{step}]");
        self.warnings
            .extend(reports::gathered(heading, account.warnings));
        match account.read {
            Read::Files(inputs) => {
                let (consulted, inputs) = (&mut self.consulted, *inputs);
                let own = inputs.files.iter().filter(|it| it.own);
                let own = own.map(|it| it.path.clone()).collect();
                self.headers.insert(source.to_owned(), own);
                let files = inputs.files.into_iter();
                consulted.read.extend(files.map(|it| (it.path, it.own)));
                consulted.sought.extend(inputs.sought);
                consulted.is_incomplete |= !inputs.is_complete;
            }
            Read::Unknown => self.is_torn = true,
            Read::Nothing => {}
        }
    }
}
