//! Documentation builds, where there is no nvcc to learn the signatures from.
//!
//! The package carries a snapshot of its bindings' types. The snapshot has no device code,
//! compiles only where `DOCS_RS` is set, and refuses to launch.

use crate::{
    Build, Error, ErrorKind, Outcome, Result, bindings, paths,
    session::{Goal, Session},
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

/// Writes the snapshot when asked to, and otherwise warns if the package's is out of date.
pub(crate) fn keep_snapshot(
    session: &mut Session<'_>,
    current: impl FnOnce(&Session<'_>) -> Result<String>,
) -> Result<()> {
    let path = snapshot_path(&session.context.root, session.name);
    match session.build.environment.text("FATBIN_DOCS").as_deref() {
        Some("write") => paths::write(&path, current(session)?.as_bytes()),
        Some(other) => Err(
            Error::new(ErrorKind::Setting, format!("FATBIN_DOCS is {other:?}"))
                .help("set it to `write`, or unset it"),
        ),
        None => {
            if let Ok(saved) = fs::read_to_string(&path)
                && !saved.lines().eq(current(session)?.lines())
            {
                let warning = format!(
                    "{} is out of date; refresh it with `{REFRESH}`",
                    path.display()
                );
                session.outcome.warnings.push(warning);
            }
            Ok(())
        }
    }
}

pub(super) fn placeholder(build: &Build, out: &Path, name: &str, goal: Goal) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    let rust =
        fs::read_to_string(snapshot_path(&build.environment.root()?, name)).or_else(|_| {
            outcome.warnings.push(format!(
            "there is no nvcc and no fatbin-docs/{name}.rs, so the documentation has no kernels; \
             `{REFRESH}` writes that file"
        ));
            empty(name, goal)
        })?;
    paths::write(&out.join(format!("{name}.rs")), rust.as_bytes())?;
    // A path that never exists makes cargo ask again, so a toolkit is used as soon as there is one.
    outcome.directives.push(format!(
        "rerun-if-changed={}",
        out.join("never-written").display()
    ));
    Ok(outcome)
}

fn empty(name: &str, goal: Goal) -> Result<String> {
    if goal == Goal::Library {
        return Ok(crate::library::rust::placeholder(name, ""));
    }
    let toolkit = CudaVersion::new(0, 0);
    let request = bindings::Request {
        allowed_empty: &Default::default(),
        name,
        toolkit,
        images: &[],
        files: &[],
        c_char_is_signed: true,
        placeholder: true,
    };
    Ok(bindings::generate(&request)
        .map_err(crate::kernels::refusal)?
        .rust)
}
