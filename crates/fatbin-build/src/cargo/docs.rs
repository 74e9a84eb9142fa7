//! Documentation builds that have neither nvcc nor a bundle, and what a library keeps for them.
//!
//! A stand-in has no device code, compiles only where `DOCS_RS` is set, and refuses to launch.

use super::directive::Directive;
use crate::{
    Result, bindings,
    config::{Prebuilt, Settings},
    error,
    outcome::Outcome,
    paths,
    pipeline::{Goal, Order},
    prebuilt::{Shelf, WRITE},
};
use std::fs;

const FIRST_LINE: &str = "// Written by fatbin-build for docs.rs, in format 1. Do not edit.";

/// Writes a library's `declarations`, or compares them with those kept. Returns what to tell.
pub(super) fn keep(
    shelf: &Shelf<'_>,
    mode: Prebuilt,
    declarations: &str,
) -> Result<Option<String>> {
    let (name, current) = (
        shelf.declarations(),
        format!("{FIRST_LINE}\n{declarations}"),
    );
    if mode == Prebuilt::Write {
        paths::write(&shelf.path(&name), current.as_bytes())?;
        return Ok(Some(format!(
            "wrote {name} for docs.rs; a library has host code, so its dependents still need a toolkit"
        )));
    }
    let is_stale = |kept: String| !kept.lines().eq(current.lines());
    if !kept(shelf).is_some_and(is_stale) {
        return Ok(None);
    }
    let stale = error!(Prebuilt, "{name} is out of date").help(format!("refresh it with {WRITE}"));
    match mode {
        Prebuilt::Check => Err(stale),
        _ => Ok(Some(stale.to_string())),
    }
}

/// Refuses the way of 0.1.0, whose loss an author would otherwise learn of only on docs.rs. Returns a
/// warning if its file is still there.
pub(super) fn retired_snapshot(settings: &Settings, name: &str) -> Result<Option<String>> {
    let retired = |what: &str| {
        error!(Setting, "{what}: docs.rs now builds from fatbin-prebuilt").help(format!(
            "delete fatbin-docs, run {WRITE} without FATBIN_DOCS, and publish fatbin-prebuilt"
        ))
    };
    if settings.environment.text("FATBIN_DOCS").is_some() {
        return Err(retired("FATBIN_DOCS is set, but writes nothing any more"));
    }
    let file = format!("fatbin-docs/{name}.rs");
    let is_there = settings.environment.root()?.join(&file).exists();
    Ok(is_there.then(|| retired(&format!("{file} is no longer used")).to_string()))
}

fn kept(shelf: &Shelf<'_>) -> Option<String> {
    let text = fs::read_to_string(shelf.path(shelf.declarations())).ok()?;
    Some(text.trim_start_matches('\u{feff}').to_owned())
}

pub(super) fn stand_in(settings: &Settings, order: Order<'_>) -> Result<(Outcome, Vec<Directive>)> {
    let (mut outcome, name) = (Outcome::default(), order.name);
    let shelf = Shelf::of(settings, name)?;
    let mut lacks = |file: String| {
        outcome.warnings.push(format!(
            "there is no nvcc and no {file}, so the documentation has no kernels; {WRITE} writes that file"
        ));
    };
    let rust = if order.goal == Goal::Library {
        let declarations = kept(&shelf).filter(|it| it.starts_with(FIRST_LINE));
        if declarations.is_none() {
            lacks(shelf.declarations());
        }
        bindings::library::placeholder(name, &declarations.unwrap_or_default())
    } else {
        lacks(shelf.bundle());
        bindings::placeholder(name)
    };
    paths::write(&order.rust_file(), rust.as_bytes())?;
    // A path that never exists makes cargo ask again, so a toolkit is used as soon as there is one.
    let again = Directive::WatchPath(order.out.join("never-written"));
    Ok((outcome, vec![again]))
}
