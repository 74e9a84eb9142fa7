//! Being a build script: what cargo tells us, and what we tell cargo.

mod directive;
mod docs;
mod editor;
mod link;
mod watch;

use crate::{
    Error, ErrorKind, Result,
    config::{Environment, Prebuilt, Settings},
    error,
    nvcc::folder_of,
    outcome::{Outcome, Progress},
    pipeline::{self, Finished, Goal, Order},
    plan::Plan,
    prebuilt::{self, Shelf},
};
use directive::{Cfg, Directive};
use fatbin_arch::Capability;
use std::collections::BTreeSet;

const GET_A_TOOLKIT: &str =
    "to compile the kernels instead, run `cargo fatbin setup` for a toolkit";

pub(crate) fn build(settings: &Settings, name: &str, goal: Goal) -> Result<Outcome> {
    let environment = &settings.environment;
    if name.is_empty()
        || !name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
    {
        return Err(error!(Setting, "{name:?} cannot name a build")
            .help("use letters, digits, `_` and `-`, as in \"kernels\""));
    }
    let out = environment.ambient_path("OUT_DIR").ok_or_else(|| {
        error!(Setting, "OUT_DIR is not set, so this is not a build script")
            .help("call this from build.rs; elsewhere use `Build::fatbinaries`")
    })?;
    let logging = environment
        .text("FATBIN_LOG")
        .is_some_and(|value| value != "0");
    let for_docs = environment.setting("DOCS_RS").is_some();
    let mut log = |progress: Progress<'_>| match progress {
        Progress::Planned(plan) if logging => show(&plan.to_string()),
        Progress::Step { report, .. } if logging => show(&report.to_string()),
        _ => {}
    };
    let order = Order {
        goal,
        name,
        out: &out,
    };
    let of_snapshot = docs::retired_snapshot(settings, name)?;
    editor::announce(order);
    let root = environment.root()?;
    let followable = |said: &str| editor::with_full_paths(&root, said);
    let (mode, shelf) = (Prebuilt::of(environment)?, Shelf::of(settings, name)?);
    let can_open = goal == Goal::Kernels && mode != Prebuilt::Write && shelf.has_bundle();
    let must_open = match mode {
        Prebuilt::Check => goal == Goal::Kernels,
        Prebuilt::Use => can_open,
        _ => false,
    };
    if mode == Prebuilt::Write && goal == Goal::Kernels {
        shelf.prepare_to_write()?;
    }
    let (mut outcome, directives) = if must_open {
        open(settings, order, &mut log)
            .map_err(|it| it.help("to compile the kernels instead, unset FATBIN_PREBUILT"))?
    } else {
        let result = pipeline::run(settings, order, &mut log);
        editor::hand_over(environment, order)?;
        match result.map_err(|it| (it.kind(), it)) {
            Ok(finished) => conclude(finished, order, mode)?,
            Err((ErrorKind::NoToolkit, _)) if can_open => {
                let (outcome, mut directives) =
                    open(settings, order, &mut log).map_err(|it| it.help(GET_A_TOOLKIT))?;
                let awaited = watch::toolkits(environment, &out)?;
                directives.extend(awaited.into_iter().map(Directive::WatchPath));
                (outcome, directives)
            }
            Err((ErrorKind::NoToolkit, _)) if for_docs => docs::stand_in(settings, order)?,
            Err((ErrorKind::Toolkit | ErrorKind::HostCompiler, error)) if can_open => {
                return Err(error.help("FATBIN_PREBUILT=use takes this crate's prebuilt images"));
            }
            Err((_, error)) => return Err(error.reworded(&followable)),
        }
    };
    outcome.warnings.extend(of_snapshot);
    outcome.directives = tell(environment, directives);
    for warning in &mut outcome.warnings {
        *warning = followable(warning);
        show(warning);
    }
    Ok(outcome)
}

/// The plan of the images that [`build`] would give.
pub(crate) fn plan(settings: &Settings) -> Result<Plan> {
    let environment = &settings.environment;
    let mode = Prebuilt::of(environment)?;
    if matches!(mode, Prebuilt::Use | Prebuilt::Check) {
        return prebuilt::plan(settings)?.map_or_else(|| Plan::of(settings), Ok);
    }
    let may_fall_back = mode != Prebuilt::Write && environment.in_build_script();
    match Plan::of(settings) {
        Err(error) if error.kind() == ErrorKind::NoToolkit && may_fall_back => {
            prebuilt::plan(settings)?.ok_or(error)
        }
        planned => planned,
    }
}

/// A script may go on after an error, as with a fallback to the CPU. If the cause is outside the
/// package, cargo is told what could remove it.
pub(crate) fn or_watch<T>(settings: &Settings, result: Result<T>) -> Result<T> {
    use ErrorKind::{HostCompiler, NoToolkit, Targets, Toolkit};
    let environment = &settings.environment;
    let out = environment.ambient_path("OUT_DIR");
    let Some(out) = out.filter(|_| environment.in_build_script()) else {
        return result;
    };
    let always = || vec![out.join("never-written")];
    let paths = match result.as_ref().map_err(Error::kind) {
        // Windows has no way to wait for a path.
        Err(NoToolkit | Toolkit | HostCompiler | Targets) if cfg!(unix) => {
            watch::toolkits(environment, &out).unwrap_or_else(|_| always())
        }
        Err(NoToolkit | ErrorKind::Prebuilt) => always(),
        _ => return result,
    };
    let paths = paths.into_iter().map(Directive::WatchPath);
    tell(environment, paths.collect());
    result
}

/// Prints these and the directives that every build has, and returns them.
fn tell(environment: &Environment, mut directives: Vec<Directive>) -> Vec<String> {
    let variables = environment.watched().into_iter();
    directives.extend(variables.map(Directive::WatchVariable));
    directives.extend(Cfg::ALL.map(Directive::Declare));
    let lines = Vec::from_iter(directives.iter().map(ToString::to_string));
    lines.iter().for_each(|line| println!("cargo::{line}"));
    lines
}

/// Cargo shows nothing else from a script that succeeds, and only one line at a time.
fn show(text: &str) {
    text.lines()
        .for_each(|line| println!("cargo::warning={line}"));
}

/// Exits where a panic would wrap the compiler's words in a backtrace.
pub(crate) fn or_exit(result: Result<Outcome>) {
    let Err(error) = result else { return };
    if editor::is_collecting(&Environment::process()) {
        // The script fails all the same, but its later builds get to tell their settings.
        error
            .to_string()
            .lines()
            .for_each(|line| println!("cargo::error={line}"));
    } else {
        eprintln!("error: {error}");
        std::process::exit(1);
    }
}

fn open(
    settings: &Settings,
    order: Order<'_>,
    log: &mut dyn FnMut(Progress<'_>),
) -> Result<(Outcome, Vec<Directive>)> {
    let shelf = Shelf::of(settings, order.name)?;
    let mut opened = shelf.open(order)?;
    log(Progress::Planned(&opened.plan));
    let mut directives = cfgs(&opened.plan);
    opened.consulted.sought.insert(shelf.bundle());
    let (watched, warnings) = watch::without_tools(settings, order, &opened.consulted)?;
    directives.extend(watched.into_iter().map(Directive::WatchPath));
    directives.extend(header_export(settings));
    let outcome = Outcome {
        files: opened.files,
        warnings,
        ..Outcome::default()
    };
    Ok((outcome, directives))
}

fn conclude(
    mut finished: Finished<'_>,
    order: Order<'_>,
    mode: Prebuilt,
) -> Result<(Outcome, Vec<Directive>)> {
    let (settings, mut directives) = (finished.context.settings, Vec::new());
    let (shelf, mut warnings) = (Shelf::of(settings, order.name)?, Vec::new());
    if let Some(library) = &finished.library {
        directives = link::directives(&finished.context, library, &finished.out)?;
        warnings.extend(docs::keep(&shelf, mode, &library.declarations)?);
    } else if let Some(modules) = finished.modules.take() {
        warnings = shelf.write(order, &finished, modules)?;
    } else {
        warnings.extend(shelf.objection().map(|it| it.to_string()));
    }
    if mode == Prebuilt::LeaveAlone {
        warnings.push(
            "FATBIN_PREBUILT=write leaves this package alone: .cargo-ok, .cargo-checksum.json or \
             Cargo.toml.orig marks it as cargo's copy"
                .to_owned(),
        );
    }
    if mode == Prebuilt::Use || shelf.has_bundle() {
        finished.consulted.sought.insert(shelf.bundle());
    }
    directives.extend(cfgs(&finished.plan));
    let (watched, of_links) = watch::paths(&finished)?;
    directives.extend(watched.into_iter().map(Directive::WatchPath));
    directives.extend(header_export(settings));
    let mut outcome = finished.outcome;
    outcome
        .warnings
        .extend(warnings.into_iter().chain(of_links));
    Ok((outcome, directives))
}

fn cfgs(plan: &Plan) -> Vec<Directive> {
    let (archs, toolkit) = (plan.archs(), plan.toolkit().version());
    let targets = archs.iter().map(|arch| (Cfg::Target, arch.to_string()));
    let reached = |gpu: &Capability| archs.iter().any(|arch| arch.capability() >= *gpu);
    let reached = Capability::KNOWN.into_iter().filter(reached);
    let reached = reached.map(|gpu| (Cfg::TargetFrom, gpu.number().to_string()));
    let releases = (12..=toolkit.major).flat_map(|major| {
        let last = if major == toolkit.major {
            toolkit.minor
        } else {
            9
        };
        (0..=last).map(move |minor| (Cfg::ToolkitFrom, format!("{major}.{minor}")))
    });
    let all = targets.chain(reached).chain(releases);
    all.map(|(cfg, value)| Directive::Set(cfg, value)).collect()
}

/// A package with a `links` key hands its header folders to those that depend on it.
fn header_export(settings: &Settings) -> Option<Directive> {
    settings.environment.ambient("CARGO_MANIFEST_LINKS")?;
    let root = settings.environment.root().ok()?;
    let of_headers = settings
        .headers
        .iter()
        .map(|header| folder_of(&header.to_string_lossy()).into());
    let inherited = settings.dependency_headers().ok()?;
    let folders = [&settings.options.includes, &settings.folders, &inherited]
        .into_iter()
        .flatten()
        .cloned();
    let mut seen = BTreeSet::new();
    let folders = folders.chain(of_headers).map(|folder| root.join(folder));
    let joined = std::env::join_paths(folders.filter(|folder| seen.insert(folder.clone()))).ok()?;
    Some(Directive::ExportHeaders(joined.into_string().ok()?))
}
