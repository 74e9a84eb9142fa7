//! Documentation builds, where there is no nvcc to learn the signatures from.
//!
//! The package carries a snapshot of its bindings' types. The snapshot has no device code,
//! compiles only where `DOCS_RS` is set, and refuses to launch.

use super::directive::Directive;
use crate::{
    Result,
    bindings::{self, AllowedEmpty},
    config::Environment,
    error,
    outcome::Outcome,
    paths,
    pipeline::{Goal, Order},
};
use fatbin_arch::CudaVersion;
use std::{
    fs,
    path::{Path, PathBuf},
};

const REFRESH: &str = "FATBIN_DOCS=write cargo build";

fn snapshot_path(root: &Path, name: &str) -> PathBuf {
    root.join("fatbin-docs").join(format!("{name}.rs"))
}

/// What to do about the package's snapshot once the build is finished.
pub(super) enum Snapshot {
    Write(PathBuf),
    /// Warn if this saved text is out of date.
    Compare(PathBuf, String),
}

impl Snapshot {
    /// `None` if there is none, and none is asked for.
    pub fn of(environment: &Environment, name: &str) -> Result<Option<Self>> {
        let path = snapshot_path(&environment.root()?, name);
        match environment.text("FATBIN_DOCS").as_deref() {
            Some("write") => Ok(Some(Self::Write(path))),
            Some(other) => {
                Err(error!(Setting, "FATBIN_DOCS is {other:?}")
                    .help("set it to `write`, or unset it"))
            }
            None => Ok(fs::read_to_string(&path)
                .ok()
                .map(|it| Self::Compare(path, it))),
        }
    }

    /// Returns a warning, if there is one.
    pub fn keep(self, current: &str) -> Result<Option<String>> {
        match self {
            Self::Write(path) => paths::write(&path, current.as_bytes()).map(|()| None),
            Self::Compare(_, saved) if saved.lines().eq(current.lines()) => Ok(None),
            Self::Compare(path, _) => Ok(Some(format!(
                "{} is out of date; refresh it with `{REFRESH}`",
                path.display()
            ))),
        }
    }
}

/// Puts the snapshot in the place of the bindings.
pub(super) fn stand_in(
    environment: &Environment,
    order: Order<'_>,
) -> Result<(Outcome, Vec<Directive>)> {
    let (mut outcome, name) = (Outcome::default(), order.name);
    let rust = fs::read_to_string(snapshot_path(&environment.root()?, name)).or_else(|_| {
        outcome.warnings.push(format!(
            "there is no nvcc and no fatbin-docs/{name}.rs, so the documentation has no kernels; \
             `{REFRESH}` writes that file"
        ));
        empty(name, order.goal)
    })?;
    paths::write(&order.rust_file(), rust.as_bytes())?;
    // A path that never exists makes cargo ask again, so a toolkit is used as soon as there is one.
    let again = Directive::WatchPath(order.out.join("never-written"));
    Ok((outcome, vec![again]))
}

fn empty(name: &str, goal: Goal) -> Result<String> {
    if goal == Goal::Library {
        return Ok(bindings::library::placeholder(name, ""));
    }
    let request = bindings::Request {
        allowed_empty: AllowedEmpty(&[]),
        name,
        toolkit: CudaVersion::new(0, 0),
        images: &[],
        files: &[],
        c_char_is_signed: true,
        long_bytes: 8,
        placeholder: true,
    };
    Ok(bindings::generate(&request)?.rust)
}
