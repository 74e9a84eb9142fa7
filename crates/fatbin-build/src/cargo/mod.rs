//! Being a build script: what cargo tells us, and what we tell cargo.

pub(crate) mod docs;
mod watch;

use crate::{
    Build, Error, ErrorKind, Outcome, Progress, Result,
    compile::folder_of,
    paths,
    session::{self, Goal, Session},
};
use fatbin_arch::Capability;
use std::{collections::BTreeSet, path::PathBuf};

pub(crate) fn build(build: &Build, name: &str, goal: Goal) -> Result<Outcome> {
    let environment = &build.environment;
    if name.is_empty()
        || !name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
    {
        return Err(
            Error::new(ErrorKind::Setting, format!("{name:?} cannot name a build"))
                .help("use letters, digits, `_` and `-`, as in \"kernels\""),
        );
    }
    let out = environment.ambient_path("OUT_DIR").ok_or_else(|| {
        Error::new(
            ErrorKind::Setting,
            "OUT_DIR is not set, so this is not a build script",
        )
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
    let mut outcome = match session::run(build, goal, &out, name, &mut log) {
        Err(error) if for_docs && error.kind() == ErrorKind::NoToolkit => {
            docs::placeholder(build, &out, name, goal)?
        }
        result => result?,
    };
    let variables = environment.watched().into_iter();
    outcome
        .directives
        .extend(variables.map(|name| format!("rerun-if-env-changed={name}")));
    outcome
        .directives
        .extend(CFGS.map(|name| format!("rustc-check-cfg=cfg({name}, values(any()))")));
    outcome
        .directives
        .iter()
        .for_each(|directive| println!("cargo::{directive}"));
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

const CFGS: [&str; 3] = ["fatbin_target", "fatbin_target_from", "fatbin_toolkit_from"];

/// The directives of a finished build, without their `cargo::`.
pub(crate) fn directives(session: &mut Session<'_>) -> Result<Vec<String>> {
    let [target, target_from, toolkit_from] = CFGS;
    let cfg = |name, value: String| format!("rustc-cfg={name}=\"{value}\"");
    let archs = session.plan.archs();
    let mut directives: Vec<_> = archs
        .iter()
        .map(|arch| cfg(target, arch.to_string()))
        .collect();
    let reached = |gpu: &Capability| archs.iter().any(|arch| arch.capability() >= *gpu);
    let reached = Capability::KNOWN.into_iter().filter(reached);
    directives.extend(reached.map(|gpu| cfg(target_from, gpu.number().to_string())));
    let toolkit = session.plan.toolkit.version();
    for major in 12..=toolkit.major {
        let minors = 0..=if major == toolkit.major {
            toolkit.minor
        } else {
            9
        };
        directives.extend(minors.map(|minor| cfg(toolkit_from, format!("{major}.{minor}"))));
    }
    let watched = watch::paths(session)?.into_iter();
    directives.extend(watched.map(|path| format!("rerun-if-changed={}", path.display())));
    directives.extend(header_export(session));
    Ok(directives)
}

/// A package with a `links` key hands its header folders to those that depend on it.
fn header_export(session: &Session<'_>) -> Option<String> {
    let (build, context) = (session.build, session.context);
    build.environment.ambient("CARGO_MANIFEST_LINKS")?;
    let of_headers = build
        .headers
        .iter()
        .map(|header| folder_of(&header.to_string_lossy()).into());
    let folders = [&build.options.includes, &build.folders, &context.includes]
        .into_iter()
        .flatten()
        .cloned();
    let mut seen = BTreeSet::new();
    let folders = folders
        .chain(of_headers)
        .map(|folder| context.root.join(folder));
    let joined = std::env::join_paths(folders.filter(|folder| seen.insert(folder.clone()))).ok()?;
    Some(format!("metadata=include={}", joined.to_str()?))
}

/// The header folders of the dependencies that `Build::include_from` names.
pub(crate) fn exported_headers(build: &Build) -> Result<Vec<PathBuf>> {
    let mut folders = Vec::new();
    for links in &build.dependencies {
        let variable = format!("DEP_{}_INCLUDE", links.to_uppercase().replace('-', "_"));
        let value = build.environment.ambient(&variable).ok_or_else(|| {
            Error::new(ErrorKind::Setting, format!("no dependency hands over headers as {links:?} ({variable} is not set)"))
                .help(format!("it needs `links = {links:?}` in its Cargo.toml, and must be in this package's [dependencies]"))
        })?;
        for folder in std::env::split_paths(value) {
            folders.push(paths::resolve(&folder)?);
        }
    }
    Ok(folders)
}
