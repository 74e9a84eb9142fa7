//! One build from start to end: plan, find the sources, run the jobs, keep the record.

use crate::{
    Build, Error, ErrorKind, Outcome, Plan, Progress, Result, StepReport, Why,
    compile::{Context, Inputs, Job, Lookup, Made, Product, Read, Recipe, Workshop},
    kernels, library,
    paths::{self, Scratch},
    schedule::Scheduler,
    sources::{self, Language, Source},
};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

/// How often a build starts over because a source was saved while it ran.
const ATTEMPTS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Goal {
    /// Fatbinaries alone, outside cargo.
    Fatbinaries,
    /// Fatbinaries and their bindings.
    Kernels,
    /// A static library of host and device code.
    Library,
}

pub(crate) struct Session<'a> {
    pub build: &'a Build,
    pub name: &'a str,
    pub context: &'a Context<'a>,
    pub plan: Plan,
    /// The folder that was given for the output.
    pub out: PathBuf,
    /// The folder inside it that is this build's own.
    pub state: PathBuf,
    pub outcome: Outcome,
    /// The files that the compilers read, each with whether it is the user's own.
    pub read: BTreeSet<(String, bool)>,
    /// The folders that the user added to the search for headers.
    pub searched: BTreeSet<String>,
    /// Files that the compilers may have looked for, and that may not exist.
    pub sought: BTreeSet<String>,
    /// Whether `read` is complete.
    pub knows_all_inputs: bool,
    /// Set when a file changed under a compiler, so that the steps may disagree.
    torn: bool,
    scheduler: Scheduler,
    progress: &'a mut dyn FnMut(Progress<'_>),
}

pub(crate) fn run(
    build: &Build,
    goal: Goal,
    out: &Path,
    name: &str,
    progress: &mut dyn FnMut(Progress<'_>),
) -> Result<Outcome> {
    let plan = build.plan()?;
    progress(Progress::Planned(&plan));
    paths::create_folder(out)?;
    let out = paths::resolve(out)?;
    let state = if goal == Goal::Fatbinaries {
        out.join(".fatbin")
    } else {
        out.join("fatbin").join(name)
    };
    let languages: &[_] = match goal {
        Goal::Library => &[Language::Cuda, Language::C, Language::Cpp],
        Goal::Kernels | Goal::Fatbinaries => &[Language::Cuda, Language::Ptx],
    };
    if goal != Goal::Library && !(build.headers.is_empty() && build.libraries.is_empty()) {
        return Err(Error::new(
            ErrorKind::Setting,
            "`header` and `link` are for host code, and this build has none",
        )
        .help("end the build with `library` in place of `compile`, or remove them"));
    }

    if goal != Goal::Fatbinaries {
        // Cargo gives this folder to one script at a time, so these are from a killed build.
        Scratch::remove_all(&state);
    }
    let mut restless = None;
    for _ in 0..ATTEMPTS {
        let mut outcome = Outcome::default();
        let context = Context::new(build, &plan.toolkit, &state, &mut outcome.warnings)?;
        let sources = sources::collect(build, &context.root, languages, &mut outcome.warnings)?;
        let mut session = Session {
            build,
            name,
            context: &context,
            plan: plan.clone(),
            out: out.clone(),
            state: state.clone(),
            outcome,
            read: BTreeSet::new(),
            searched: BTreeSet::new(),
            sought: BTreeSet::new(),
            knows_all_inputs: true,
            torn: false,
            scheduler: Scheduler::new(&build.environment)?,
            progress: &mut *progress,
        };
        let result = match goal {
            Goal::Library => library::build(&mut session, &sources),
            Goal::Kernels | Goal::Fatbinaries => kernels::build(&mut session, &sources, goal),
        };
        if result.is_err() || session.outcome.steps.iter().any(|step| step.why.is_some()) {
            context.cache.trim();
        }
        if !session.torn && !context.cache.is_sealed() {
            return result.and_then(|()| session.finish(goal));
        }
        restless = context.files.last_changed();
    }
    let restless = restless.unwrap_or_else(|| "a source or header".into());
    Err(Error::new(
        ErrorKind::Source,
        format!(
            "{} changed during each of {ATTEMPTS} compiles",
            restless.display()
        ),
    )
    .help("stop whatever keeps writing to it, and build again"))
}

impl Session<'_> {
    pub fn recipe(
        &mut self,
        source: &Source,
        headers: &[PathBuf],
        one_command: bool,
    ) -> Result<Recipe> {
        let images = self
            .plan
            .for_file(self.build, source.options.archs.as_deref())?;
        let recipe = Recipe::new(self.context, source, images, headers, one_command)?;
        self.read.insert((recipe.name.clone(), true));
        self.searched.extend(recipe.search.iter().cloned());
        Ok(recipe)
    }

    /// Returns the jobs' products in their order.
    pub fn run(&mut self, jobs: &[&dyn Job]) -> Result<Vec<Product>> {
        let Self {
            context,
            outcome,
            progress,
            scheduler,
            ..
        } = self;
        let total = outcome.steps.len() + jobs.len();
        let mut finished: Vec<_> = jobs.iter().map(|_| None).collect();
        let mut finish = |index: usize, made: Made, why: Option<Why>, elapsed: Duration| {
            let (source, step) = jobs[index].subject();
            let report = StepReport {
                source: source.to_owned(),
                step,
                work: made.work,
                why,
                elapsed,
            };
            progress(Progress::Step {
                report: &report,
                done: outcome.steps.len() + 1,
                total,
            });
            outcome.steps.push(report);
            finished[index] = Some(made);
        };
        let (mut missing, mut demands) = (Vec::new(), Vec::new());
        for (index, job) in jobs.iter().enumerate() {
            match job.look_up(context) {
                Lookup::Hit(made) => finish(index, *made, None, Duration::ZERO),
                Lookup::Miss(why, demand) => {
                    missing.push((index, why));
                    demands.push(demand);
                }
            }
        }
        scheduler.run(
            &demands,
            |miss, grant| {
                let started = Instant::now();
                let made = jobs[missing[miss].0].make(&Workshop::new(context, grant)?)?;
                Ok((made, started.elapsed()))
            },
            |miss, (made, elapsed)| {
                finish(
                    missing[miss].0,
                    made,
                    Some(missing[miss].1.clone()),
                    elapsed,
                )
            },
        )?;
        Ok(finished
            .into_iter()
            .flatten()
            .map(|made| self.absorb(made))
            .collect())
    }

    fn absorb(&mut self, made: Made) -> Product {
        let Made {
            mut product,
            warnings,
            read,
            ..
        } = made;
        self.outcome.warnings.extend(warnings);
        match read {
            Read::Files(inputs) => {
                let Inputs {
                    files,
                    sought,
                    text,
                    is_complete,
                    ..
                } = *inputs;
                self.sought.extend(sought);
                self.knows_all_inputs &= is_complete;
                self.read
                    .extend(files.into_iter().map(|it| (it.path, it.own)));
                product.source = text;
            }
            Read::Unknown => self.torn = true,
            Read::Nothing => {}
        }
        product
    }

    pub fn deliver(&mut self, path: PathBuf, bytes: &[u8]) -> Result<()> {
        paths::write(&path, bytes)?;
        self.outcome.files.push(path);
        Ok(())
    }

    fn finish(mut self, goal: Goal) -> Result<Outcome> {
        if goal != Goal::Fatbinaries {
            let directives = crate::cargo::directives(&mut self)?;
            self.outcome.directives.extend(directives);
        }
        let mut seen = BTreeSet::new();
        self.outcome.warnings.splice(..0, self.plan.warnings);
        self.outcome
            .warnings
            .retain(|warning| seen.insert(warning.clone()));
        Ok(self.outcome)
    }
}

/// Lends each job as the trait that the session runs.
pub(crate) fn as_jobs<J: Job>(jobs: &[J]) -> impl Iterator<Item = &dyn Job> {
    jobs.iter().map(|job| job as &dyn Job)
}
