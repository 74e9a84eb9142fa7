//! One build from start to end: which steps run, and in what order.

mod attempt;
mod bind;
mod images;
mod kernels;
mod library;
mod module;
mod needs;
mod runner;

pub(crate) use attempt::{Goal, Needed, Order, StaticLibrary};
pub(crate) use kernels::LINKED;
pub(crate) use module::embedded_file;
pub(crate) use runner::Consulted;

use crate::{
    Result, bundle,
    config::{Language, Settings, Source, sources},
    error,
    nvcc::{Context, editor},
    outcome::{Outcome, Progress},
    paths::{self, Scratch},
    plan::{Images, Plan},
};
use attempt::Attempt;
use runner::Runner;
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

/// How often a build starts over because a source was saved while it ran.
const ATTEMPTS: usize = 3;

/// A build that succeeded, with all that cargo must be told of it.
pub(crate) struct Finished<'a> {
    /// Without directives.
    pub outcome: Outcome,
    pub plan: Plan,
    pub context: Context<'a>,
    /// The order's folder, resolved.
    pub out: PathBuf,
    pub consulted: Consulted,
    pub sources: Vec<Source>,
    /// If a bundle is to be written.
    pub modules: Option<Vec<bundle::Module>>,
    pub library: Option<StaticLibrary>,
}

pub(crate) fn run<'a>(
    settings: &'a Settings,
    order: Order<'_>,
    progress: &mut dyn FnMut(Progress<'_>),
) -> Result<Finished<'a>> {
    let plan = Plan::of(settings)?;
    progress(Progress::Planned(&plan));
    paths::create_folder(order.out)?;
    let out = paths::resolve(order.out)?;
    let order = Order { out: &out, ..order };
    settings.refuse_idle_flags(order.goal == Goal::Library)?;
    if order.goal != Goal::Library {
        settings.refuse_host_settings()?;
    }
    let state = order.state();
    if order.goal != Goal::Fatbinaries {
        // Cargo gives this folder to one script at a time, so these are from a killed build.
        Scratch::remove_all(&state);
    }

    let mut restless = None;
    for _ in 0..ATTEMPTS {
        match attempt(settings, &plan, order, &state, progress)? {
            Ending::Settled(finished) => return Ok(*finished),
            Ending::Torn(culprit) => restless = culprit,
        }
    }
    let restless = restless.unwrap_or_else(|| "a source or header".into());
    Err(error!(
        Source,
        "{} changed during each of {ATTEMPTS} compiles",
        restless.display()
    )
    .help("stop whatever keeps writing to it, and build again"))
}

/// The compilation database of `Build::new().dir(folder)`, without compiling and so without headers.
pub fn compile_commands(folder: &Path, scratch: &Path) -> Result<String> {
    let settings = &Settings {
        folders: vec![folder.to_owned()],
        ..Settings::new()
    };
    let plan = Plan::of(settings)?;
    let (context, _) = Context::new(settings, &plan.toolkit, &paths::resolve(scratch)?)?;
    let sources = find_sources(&context, &plan, Goal::Kernels, &mut Vec::new())?;
    editor::database(
        &context,
        plan.toolkit.version(),
        &sources,
        &Default::default(),
    )
}

fn find_sources(
    context: &Context<'_>,
    plan: &Plan,
    goal: Goal,
    warnings: &mut Vec<String>,
) -> Result<Vec<(Source, Images)>> {
    let languages: &[_] = match goal {
        Goal::Library => &[Language::Cuda, Language::C, Language::Cpp],
        Goal::Kernels | Goal::Fatbinaries => &Language::OF_KERNELS,
    };
    let (found, of_search) = sources::collect(context.settings, &context.root, languages)?;
    let mut sources = Vec::new();
    for source in found {
        let (images, of_file) = plan.for_file(context.settings, source.options.archs.as_deref())?;
        warnings.extend(of_file);
        sources.push((source, images));
    }
    warnings.extend(of_search);
    Ok(sources)
}

enum Ending<'a> {
    Settled(Box<Finished<'a>>),
    /// This file, if it is known, changed meanwhile. Not even an error can be trusted then.
    Torn(Option<PathBuf>),
}

fn attempt<'a>(
    settings: &'a Settings,
    plan: &Plan,
    order: Order<'_>,
    state: &Path,
    progress: &mut dyn FnMut(Progress<'_>),
) -> Result<Ending<'a>> {
    let (context, of_cache) = Context::new(settings, &plan.toolkit, state)?;
    let mut warnings = plan.warnings().to_vec();
    let sources = find_sources(&context, plan, order.goal, &mut warnings)?;
    warnings.extend(of_cache);

    let attempt = Attempt {
        order,
        context: &context,
        plan,
        sources: &sources,
    };
    let mut runner = Runner::new(&context, progress)?;
    let built = match order.goal {
        Goal::Library => library::build(&attempt, &mut runner),
        Goal::Kernels | Goal::Fatbinaries => kernels::build(&attempt, &mut runner),
    };
    let journal = runner.finish();
    // Also after a failure: a source that does not compile is the one in the editor.
    if order.goal != Goal::Fatbinaries {
        let database =
            editor::database(&context, plan.toolkit.version(), &sources, &journal.headers)?;
        paths::write(&order.commands_file(), database.as_bytes())?;
    }
    if built.is_err() || journal.steps.iter().any(|step| step.why.is_some()) {
        context.cache.trim();
    }
    if journal.is_torn || context.cache.is_sealed() {
        return Ok(Ending::Torn(context.files.last_changed()));
    }

    let (built, mut consulted) = (built?, journal.consulted);
    if let Some(rust) = built.rust {
        paths::write(&order.rust_file(), rust.as_bytes())?;
    }
    for recipe in built.recipes {
        consulted.mentioned.extend(recipe.mentions().anywhere);
        consulted.read.insert((recipe.name, true));
        consulted.searched.extend(recipe.search);
    }
    let mut seen = BTreeSet::new();
    warnings.extend(journal.warnings.into_iter().chain(built.warnings));
    warnings.retain(|warning| seen.insert(warning.clone()));
    Ok(Ending::Settled(Box::new(Finished {
        outcome: Outcome {
            files: built.files,
            steps: journal.steps,
            warnings,
            directives: Vec::new(),
        },
        plan: plan.clone(),
        context,
        out: order.out.to_owned(),
        consulted,
        sources: sources.into_iter().map(|(source, _)| source).collect(),
        modules: built.modules,
        library: built.library,
    })))
}
