//! Adding libraries and tools to a toolkit that `setup` installed.

use super::install::{fetch, staging_beside};
use super::source::{Release, conda, installed_wheels, pip};
use crate::failure::{Context, Exit, Result};
use crate::output::{join, status};
use fatbin_arch::CudaVersion;
use fatbin_sys::{Component, toolkit};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// Those of `wanted` that the toolkit under `prefix` lacks.
pub fn lacking(wanted: &[Component], prefix: &Path) -> Vec<Component> {
    let is_lacking = |it: &Component| wanted.contains(it) && it.find_in(prefix).is_none();
    Component::ALL.into_iter().filter(is_lacking).collect()
}

/// Those that the toolkit under `prefix` has.
pub fn present(prefix: &Path) -> Vec<Component> {
    let all = Component::ALL.into_iter();
    all.filter(|it| it.find_in(prefix).is_some()).collect()
}

pub fn names(components: &[Component]) -> String {
    join(components.iter().map(|it| it.name), ", ")
}

/// No file that is there is replaced, so nothing that was built with the toolkit goes stale.
pub fn add(wanted: &[Component], version: CudaVersion, folder: &Path) -> Result {
    let missing = lacking(wanted, folder);
    if missing.is_empty() {
        return Ok(());
    }
    status(
        "Adding",
        format_args!("{} to {}", names(&missing), folder.display()),
    );
    if Release::Exactly(version).conda_version().is_some() {
        let packages = Vec::from_iter(missing.iter().map(|it| it.conda_package));
        let mut conda = conda(&version.to_string(), &packages, folder)?;
        fetch(&mut conda, &names(&missing))?;
    } else {
        let (debugger, wheels): (Vec<_>, Vec<_>) =
            missing.iter().partition(|&&it| it == Component::DEBUGGER);
        if !wheels.is_empty() {
            add_wheels(&wheels, version, folder)?;
        }
        if !debugger.is_empty() {
            add_debugger(version, folder)?;
        }
    }
    // pip only warns of a part that a release does not have for this platform.
    match &lacking(wanted, folder)[..] {
        [] => Ok(()),
        absent => Err(Exit::Other.because(format!(
            "the packages of CUDA {version} for this platform have no {}\n\
             help: try `cargo fatbin setup newest --with ...`, or NVIDIA's own installer",
            names(absent)
        ))),
    }
}

/// pip cannot add to a folder, so it fills a new one, whose files are then moved over.
fn add_wheels(components: &[Component], version: CudaVersion, folder: &Path) -> Result {
    let staging = staging_beside(folder)?;
    let staged = staging.path().join("wheels");
    let wheels = installed_wheels(version, folder).of_components(components);
    fetch(&mut pip(&wheels, &staged)?, &names(components))?;
    // These come last, so that a component is never taken for whole before it is.
    let signs = Vec::from_iter(Component::ALL.iter().filter_map(|it| it.find_in(&staged)));
    merge(&staged, folder, &signs)
        .and_then(|()| merge(&staged, folder, &[]))
        .cannot(format_args!("write to {}", folder.display()))
}

/// Moves the files that `to` lacks there, apart from those `held_back`.
fn merge(from: &Path, to: &Path, held_back: &[PathBuf]) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (source, target) = (entry.path(), to.join(entry.file_name()));
        if entry.file_type()?.is_dir() {
            merge(&source, &target, held_back)?;
        } else if !target.exists() && !held_back.contains(&source) {
            fs::rename(source, target)?;
        }
    }
    Ok(())
}

/// It has no wheel, so it gets a conda environment of its own, and a link beside nvcc.
fn add_debugger(version: CudaVersion, folder: &Path) -> Result {
    let debugger = Component::DEBUGGER;
    let own = folder.join(debugger.name);
    let major = version.major.to_string();
    let mut conda = conda(&major, &[debugger.conda_package], &own)?;
    fetch(&mut conda, debugger.name)?;
    let found = debugger.find_in(&own).zip(toolkit::program(folder, "nvcc"));
    let Some((program, nvcc)) = found else {
        return Ok(());
    };
    let link = nvcc.with_file_name(debugger.name);
    // One that is there leads nowhere, or the debugger would not be lacking.
    _ = fs::remove_file(&link);
    #[cfg(unix)]
    let linked = std::os::unix::fs::symlink(program, &link);
    #[cfg(windows)]
    let linked = std::os::windows::fs::symlink_file(program, &link);
    linked.cannot(format_args!("write {}", link.display()))
}
