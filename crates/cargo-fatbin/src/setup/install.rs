//! Putting one release into the user's data folder.

use super::{components, source::Release};
use crate::failure::{Context, Exit, Result};
use crate::output::status;
use fatbin_arch::CudaVersion;
use fatbin_build::{Environment, Toolkit};
use fatbin_sys::Component;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};
use std::{fs, process::Command};
use tempfile::TempDir;

/// The search for toolkits passes over names that start with a dot.
const STAGING_PREFIX: &str = ".installing-";
/// An install that has taken this long was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(6 * 60 * 60);

fn root(environment: &Environment) -> Result<PathBuf> {
    Toolkit::install_root(environment).ok_or_else(|| {
        Exit::Other.because("there is no folder to install into\nhelp: set HOME or XDG_DATA_HOME")
    })
}

fn folder_for(version: CudaVersion, environment: &Environment) -> Result<PathBuf> {
    Ok(root(environment)?.join(version.to_string()))
}

/// The folder of a toolkit, if `setup` installed it.
pub fn own_folder(toolkit: &Toolkit, environment: &Environment) -> Option<PathBuf> {
    let folder = folder_for(toolkit.version(), environment).ok()?;
    let [nvcc, resolved] = [toolkit.nvcc(), &folder].map(fs::canonicalize);
    nvcc.ok()?.starts_with(resolved.ok()?).then_some(folder)
}

/// Installs beside the final folder and renames, so that a half-made toolkit is never found. One
/// that is there is kept, unless it is `damaged`: the new one then gets its components too.
pub fn install(
    release: Release,
    damaged: Option<&Path>,
    environment: &Environment,
) -> Result<(Toolkit, PathBuf)> {
    let root = root(environment)?;
    let working = |folder: &Path| {
        let toolkit = toolkit_in(folder, environment).ok();
        toolkit.filter(|_| damaged != Some(folder))
    };
    if let Release::Exactly(version) = release
        && let folder = folder_for(version, environment)?
        && let Some(toolkit) = working(&folder)
    {
        status(
            "Found",
            format_args!("CUDA {version} in {}", root.display()),
        );
        // A toolkit in a home that cannot be written still serves.
        _ = prefer(&folder);
        return Ok((toolkit, folder));
    }

    let writing = format!("write to {}", root.display());
    let staging = staging_beside(&root.join("toolkit"))?;
    let staged = staging.path().join("toolkit");
    let mut installer = release.installer(&staged)?;
    status(
        "Installing",
        format_args!("{release} into {}", root.display()),
    );
    fetch(&mut installer, &release.to_string())?;

    let version = toolkit_in(&staged, environment)?.version();
    let folder = folder_for(version, environment)?;
    let had = components::present(&folder);
    // A working one is there if `newest` was installed before, or another setup was quicker.
    if working(&folder).is_none() {
        if folder.exists() {
            // The debugger is reached by a link with a full path, so it is added in place.
            let mut movable = had.clone();
            movable.retain(|it| *it != Component::DEBUGGER);
            components::add(&movable, version, &staged)?;
            fs::rename(&folder, staging.path().join("damaged")).cannot(&writing)?;
        }
        if let Err(error) = fs::rename(&staged, &folder)
            && !folder.exists()
        {
            return Err(error).cannot(&writing);
        }
    }
    prefer(&folder)?;
    components::add(&had, version, &folder)?;
    let toolkit = toolkit_in(&folder, environment)?;
    status(
        "Installed",
        format_args!("CUDA {}; there is nothing to activate", toolkit.version()),
    );
    Ok((toolkit, folder))
}

/// A temporary folder from which files can be renamed into a toolkit's `folder`.
pub fn staging_beside(folder: &Path) -> Result<TempDir> {
    let root = folder.parent().unwrap_or(folder);
    remove_abandoned(root);
    let made =
        fs::create_dir_all(root).and_then(|()| TempDir::with_prefix_in(STAGING_PREFIX, root));
    made.map_err(|error| {
        let variable = if cfg!(windows) {
            "LOCALAPPDATA"
        } else {
            "XDG_DATA_HOME"
        };
        Exit::Other.because(format!(
            "cannot write to {}: {error}\n\
             help: set {variable} to a folder that you can write to, for builds as well",
            root.display()
        ))
    })
}

/// Runs the `installer` of `what`.
pub fn fetch(installer: &mut Command, what: &str) -> Result {
    status(
        "Licence",
        "NVIDIA's CUDA Toolkit EULA applies: https://docs.nvidia.com/cuda/eula/",
    );
    match crate::tools::run_aside(installer)? {
        outcome if outcome.success() => Ok(()),
        outcome => Err(Exit::Other.because(format!(
            "the download of {what} failed ({outcome}), and nothing was installed\n\
             help: its message is above; check the network, the disk space, and that this \
             release exists for this platform"
        ))),
    }
}

fn toolkit_in(folder: &Path, environment: &Environment) -> Result<Toolkit> {
    let only_here = environment.clone().without("NVCC").without("CUDACXX");
    Ok(Toolkit::find(&only_here.with("CUDA_PATH", folder))?)
}

/// Of several installed toolkits, builds take the one whose folder changed last.
fn prefer(folder: &Path) -> Result {
    let touch = tempfile::NamedTempFile::new_in(folder).and_then(|file| file.close());
    touch.cannot(format_args!("write to {}", folder.display()))
}

fn remove_abandoned(root: &Path) {
    for entry in fs::read_dir(root).into_iter().flatten().flatten() {
        let changed = entry.metadata().and_then(|metadata| metadata.modified());
        let is_old = changed.is_ok_and(|time| time < SystemTime::now() - ABANDONED_AFTER);
        if is_old
            && entry
                .file_name()
                .to_string_lossy()
                .starts_with(STAGING_PREFIX)
        {
            // It only takes up space, so a failure here must not stop the install.
            _ = fs::remove_dir_all(entry.path());
        }
    }
}
