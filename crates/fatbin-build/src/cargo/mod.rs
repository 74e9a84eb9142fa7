//! Being a build script: what cargo tells us, and what we tell cargo.

mod directive;
mod docs;
mod link;
mod watch;

use crate::{
    ErrorKind, Result,
    config::Settings,
    error,
    nvcc::{Context, folder_of},
    outcome::{Outcome, Progress},
    pipeline::{self, Finished, Goal, Order},
    plan::Plan,
};
use directive::{Cfg, Directive};
use docs::Snapshot;
use fatbin_arch::Capability;
use std::collections::BTreeSet;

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
    let snapshot = Snapshot::of(environment, name)?;
    let order = Order {
        goal,
        name,
        out: &out,
        wants_placeholder: snapshot.is_some(),
    };
    let (mut outcome, mut directives) = match pipeline::run(settings, order, &mut log) {
        Err(error) if for_docs && error.kind() == ErrorKind::NoToolkit => {
            docs::stand_in(environment, order)?
        }
        finished => conclude(finished?, snapshot)?,
    };
    directives.extend(
        environment
            .watched()
            .into_iter()
            .map(Directive::WatchVariable),
    );
    directives.extend(Cfg::ALL.map(Directive::Declare));
    outcome.directives = directives.iter().map(ToString::to_string).collect();
    for directive in &outcome.directives {
        println!("cargo::{directive}");
    }
    outcome.warnings.iter().for_each(|warning| show(warning));
    Ok(outcome)
}

/// Cargo shows nothing else from a script that succeeds, and only one line at a time.
fn show(text: &str) {
    text.lines()
        .for_each(|line| println!("cargo::warning={line}"));
}

/// Exits where a panic would wrap the compiler's words in a backtrace.
pub(crate) fn or_exit(result: Result<Outcome>) {
    if let Err(error) = result {
        eprintln!("error: {error}");
        std::process::exit(1);
    }
}

fn conclude(
    finished: Finished<'_>,
    snapshot: Option<Snapshot>,
) -> Result<(Outcome, Vec<Directive>)> {
    let (mut directives, mut warnings) = (Vec::new(), Vec::new());
    if let Some(library) = &finished.library {
        directives = link::directives(&finished.context, library)?;
    }
    if let Some((snapshot, current)) = snapshot.zip(finished.placeholder.as_ref()) {
        warnings.extend(snapshot.keep(current)?);
    }
    directives.extend(cfgs(&finished.plan));
    let (watched, of_links) = watch::paths(&finished)?;
    directives.extend(watched.into_iter().map(Directive::WatchPath));
    directives.extend(header_export(&finished.context));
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
fn header_export(context: &Context<'_>) -> Option<Directive> {
    let settings = context.settings;
    context.environment.ambient("CARGO_MANIFEST_LINKS")?;
    let of_headers = settings
        .headers
        .iter()
        .map(|header| folder_of(&header.to_string_lossy()).into());
    let folders = [
        &settings.options.includes,
        &settings.folders,
        &context.includes,
    ]
    .into_iter()
    .flatten()
    .cloned();
    let mut seen = BTreeSet::new();
    let folders = folders
        .chain(of_headers)
        .map(|folder| context.root.join(folder));
    let joined = std::env::join_paths(folders.filter(|folder| seen.insert(folder.clone()))).ok()?;
    Some(Directive::ExportHeaders(joined.into_string().ok()?))
}
