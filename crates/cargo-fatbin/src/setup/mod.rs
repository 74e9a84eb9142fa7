//! `cargo fatbin setup`: a toolkit in the user's data folder, with no root.

mod source;

pub use source::FOR_OLDER_MACHINES;

use crate::failure::{Context, Exit, Result};
use crate::output::{status, warn};
use fatbin_arch::{Capability, CudaVersion};
use fatbin_build::{Environment, ErrorKind, Toolkit};
use fatbin_sys::Survey;
use source::{PINNED, Release};
use std::time::{Duration, SystemTime};
use std::{fs, path::Path};

/// The search for toolkits passes over names that start with a dot.
const STAGING_PREFIX: &str = ".installing-";
/// An install that has taken this long was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(6 * 60 * 60);
const OLDEST_GPU_OF_PINNED: Capability = Capability::new(7, 5);

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Install this release, such as 12.9, or `newest`, even if there is a toolkit already
    #[arg(value_name = "VERSION")]
    release: Option<Release>,
}

/// Prints the path of nvcc, and nothing else, to standard output.
pub fn run(args: &Args) -> Result {
    let environment = Environment::process();
    let toolkit = match args.release {
        Some(release) => install(release, &environment)?,
        None => suitable(&environment)?,
    };
    if let Ok(chosen) = Toolkit::find(&environment)
        && chosen.nvcc() != toolkit.nvcc()
    {
        let nvcc = toolkit.nvcc().display();
        warn(format!(
            "builds still choose {chosen}\nhelp: set NVCC={nvcc}"
        ));
    }
    anstream::println!("{}", toolkit.nvcc().display());
    Ok(())
}

/// The toolkit that builds would use, if it suits this machine, or else a new one.
fn suitable(environment: &Environment) -> Result<Toolkit> {
    let too_old = fatbin_sys::probe()
        .ok()
        .as_ref()
        .and_then(too_old_for_pinned);
    match Toolkit::find(environment) {
        Ok(toolkit) if too_old.is_none() || toolkit.version() < PINNED => {
            status("Found", &toolkit);
            return Ok(toolkit);
        }
        // A wrong setting would hide the new toolkit too.
        Err(error) if is_explicit(environment) => return Err(error.into()),
        Err(error) if error.kind() != ErrorKind::NoToolkit => warn(error),
        _ => {}
    }
    let version = match too_old {
        Some(reason) => {
            status(
                "Choosing",
                format_args!("CUDA {FOR_OLDER_MACHINES}, because {reason}"),
            );
            FOR_OLDER_MACHINES
        }
        None => PINNED,
    };
    install(Release::Exactly(version), environment)
}

fn is_explicit(environment: &Environment) -> bool {
    let first = Toolkit::survey(environment).into_iter().next();
    first.is_some_and(|first| matches!(first.origin, fatbin_build::ToolkitOrigin::Variable(_)))
}

fn too_old_for_pinned(machine: &Survey) -> Option<String> {
    if machine.driver < PINNED {
        return Some(format!("the driver supports only CUDA {}", machine.driver));
    }
    let mut gpus = machine.gpus.iter();
    let old = gpus.find(|gpu| gpu.capability < OLDEST_GPU_OF_PINNED)?;
    let gpu = old.to_string();
    Some(format!("CUDA {PINNED} has dropped {gpu}"))
}

/// Installs beside the final folder and renames, so that a half-made toolkit is never found.
fn install(release: Release, environment: &Environment) -> Result<Toolkit> {
    let root = Toolkit::install_root(environment).ok_or_else(|| {
        Exit::Other.because("there is no folder to install into\nhelp: set HOME or XDG_DATA_HOME")
    })?;
    let folder_of = |version: CudaVersion| root.join(version.to_string());
    if let Release::Exactly(version) = release
        && let Ok(toolkit) = toolkit_in(&folder_of(version), environment)
    {
        status(
            "Found",
            format_args!("CUDA {version} in {}", root.display()),
        );
        prefer(&folder_of(version))?;
        return Ok(toolkit);
    }

    let writing = format!("write to {}", root.display());
    fs::create_dir_all(&root).cannot(&writing)?;
    remove_abandoned(&root);
    let staging = tempfile::TempDir::with_prefix_in(STAGING_PREFIX, &root).cannot(&writing)?;
    let staged = staging.path().join("toolkit");
    let mut installer = release.installer(&staged)?;
    status(
        "Installing",
        format_args!("{release} into {}", root.display()),
    );
    status(
        "Licence",
        "NVIDIA's CUDA Toolkit EULA applies: https://docs.nvidia.com/cuda/eula/",
    );
    let outcome = crate::tools::run_aside(&mut installer)?;
    if !outcome.success() {
        return Err(Exit::Other.because(format!(
            "the download of {release} failed ({outcome}), and nothing was installed\n\
             help: its message is above; check the network, the disk space, and that this \
             release exists for this platform"
        )));
    }

    let folder = folder_of(toolkit_in(&staged, environment)?.version());
    // A working one is there if `newest` was installed before, or another setup was quicker.
    if toolkit_in(&folder, environment).is_err() {
        if folder.exists() {
            fs::rename(&folder, staging.path().join("damaged")).cannot(&writing)?;
        }
        if let Err(error) = fs::rename(&staged, &folder)
            && !folder.exists()
        {
            return Err(error).cannot(&writing);
        }
    }
    prefer(&folder)?;
    let toolkit = toolkit_in(&folder, environment)?;
    status(
        "Installed",
        format_args!("CUDA {}; there is nothing to activate", toolkit.version()),
    );
    Ok(toolkit)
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
