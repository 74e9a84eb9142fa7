//! Where nvcc may be, in the order of preference.

use super::installation::Toolkit;
use crate::{Result, config::Environment, error};
use fatbin_sys::toolkit::{ORIGINS, ToolkitOrigin, install_root, prefixes, program};
use semver::VersionReq;
use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

/// One place that has, or is said to have, a toolkit.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// How it was found.
    pub origin: ToolkitOrigin,
    /// The toolkit, or why it cannot be used.
    pub toolkit: Result<Toolkit>,
}

impl Toolkit {
    /// The toolkit that a build would use.
    pub fn find(environment: &Environment) -> Result<Self> {
        first_toolkit(environment, &VersionReq::STAR)
    }

    /// Every toolkit that the search can see, working or not, in the order of preference.
    #[doc(hidden)]
    pub fn survey(environment: &Environment) -> Vec<Candidate> {
        candidates(environment).collect()
    }

    /// The folder that `cargo fatbin setup` installs into, if the user has a data folder.
    #[doc(hidden)]
    pub fn install_root(environment: &Environment) -> Option<PathBuf> {
        install_root(&|name| environment.ambient(name).map(Into::into))
    }
}

pub(crate) fn first_toolkit(environment: &Environment, wanted: &VersionReq) -> Result<Toolkit> {
    let mut passed_over = String::new();
    for Candidate { origin, toolkit } in candidates(environment) {
        let toolkit = toolkit.and_then(|toolkit| match wanted.matches(&toolkit.release) {
            true => Ok(toolkit),
            false => Err(error!(
                Toolkit,
                "this crate needs CUDA {wanted}, but the toolkit is {toolkit}"
            )
            .help("install a toolkit of that version, and set NVCC to its nvcc")),
        });
        match toolkit {
            Err(error) if !matches!(origin, ToolkitOrigin::Variable(_)) => {
                passed_over.extend(["\npassed over: ", error.cause()]);
            }
            decided => return decided,
        }
    }
    Err(error!(
        NoToolkit,
        "no usable CUDA toolkit was found, and the kernels need its compiler, nvcc\n\
         looked at: NVCC, CUDACXX, CUDA_PATH, CUDA_HOME, PATH, the active conda and Python \
         environments, and system folders such as /usr/local/cuda{passed_over}"
    )
    .help("`cargo fatbin setup` installs one for this user; it needs no root and no GPU")
    .help("if one is installed, set CUDA_PATH to the folder that holds bin/nvcc"))
}

/// Lazy, so that a build reads (and cargo watches) only the variables that decide.
fn candidates(environment: &Environment) -> impl Iterator<Item = Candidate> {
    let mut seen = HashSet::new();
    ORIGINS
        .into_iter()
        .flat_map(|origin| {
            locate(origin, environment)
                .into_iter()
                .map(move |nvcc| (origin, nvcc))
        })
        .filter(move |(_, nvcc)| {
            nvcc.as_ref()
                .map_or(true, |nvcc| seen.insert(nvcc.canonicalize().ok()))
        })
        .map(|(origin, nvcc)| Candidate {
            origin,
            toolkit: nvcc.and_then(|nvcc| Toolkit::query(nvcc, origin, environment)),
        })
}

fn locate(origin: ToolkitOrigin, environment: &Environment) -> Vec<Result<PathBuf>> {
    match origin {
        ToolkitOrigin::Variable(name) => Vec::from_iter(named_by(name, environment)),
        ToolkitOrigin::Path => Vec::from_iter(environment.which("nvcc").map(Ok)),
        _ => {
            let folders = prefixes(origin, &|name| environment.ambient(name).map(Into::into));
            let programs = folders.iter().filter_map(|folder| program(folder, "nvcc"));
            programs.map(Ok).collect()
        }
    }
}

fn named_by(variable: &'static str, environment: &Environment) -> Option<Result<PathBuf>> {
    let value = environment.text(variable)?;
    let (nvcc, should_be) = match variable {
        "NVCC" | "CUDACXX" => (environment.which(&value), "the path of an nvcc program"),
        _ => (
            program(Path::new(&value), "nvcc"),
            "a folder that holds bin/nvcc",
        ),
    };
    Some(nvcc.ok_or_else(|| {
        let next_step = taken_apart(variable, &value, environment)
            .unwrap_or_else(|| format!("correct {variable}, or unset it to let fatbin search"));
        error!(Toolkit, "{variable} is {value:?}, which is not {should_be}").help(next_step)
    }))
}

/// The variables that say what a whole `command` does, such as `ccache nvcc -O3`.
fn taken_apart(variable: &str, command: &str, environment: &Environment) -> Option<String> {
    let words = Vec::from_iter(command.split_whitespace());
    let is_nvcc = |word: &&str| Path::new(word).file_stem().is_some_and(|it| it == "nvcc");
    let (launcher, rest) = words.split_at(words.iter().position(is_nvcc)?);
    environment.which(words[0]).filter(|_| words.len() > 1)?;
    let mut settings = vec![format!("{variable}={}", rest[0])];
    settings.extend(launcher.first().map(|it| format!("FATBIN_WRAPPER={it}")));
    if rest.len() > 1 {
        settings.push(format!("NVCC_APPEND_FLAGS={:?}", rest[1..].join(" ")));
    }
    Some(format!(
        "it names one program; set {}",
        settings.join(" and ")
    ))
}
