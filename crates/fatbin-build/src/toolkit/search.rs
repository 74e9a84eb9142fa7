//! Where nvcc may be, in the order of preference.

use super::Toolkit;
use crate::{Environment, Error, ErrorKind, Result, paths};
use semver::VersionReq;
use std::{
    cmp::Reverse,
    collections::HashSet,
    env::consts::EXE_SUFFIX,
    fmt,
    path::{Path, PathBuf},
};

/// How a toolkit was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolkitOrigin {
    /// This variable names it.
    Variable(&'static str),
    /// Its nvcc is on `PATH`.
    Path,
    /// It is in the active conda environment.
    Conda,
    /// It is a set of wheels in the active Python environment.
    Python,
    /// It is in one of the usual system folders.
    System,
    /// `cargo fatbin setup` installed it.
    Setup,
}

impl fmt::Display for ToolkitOrigin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(f, "set by {name}"),
            Self::Path => f.write_str("found on PATH"),
            Self::Conda => f.write_str("in the active conda environment"),
            Self::Python => f.write_str("in the active Python environment"),
            Self::System => f.write_str("in a system folder"),
            Self::Setup => f.write_str("installed by `cargo fatbin setup`"),
        }
    }
}

/// One place that has, or is said to have, a toolkit.
#[derive(Clone, Debug)]
pub struct Candidate {
    /// How it was found.
    pub origin: ToolkitOrigin,
    /// The toolkit, or why it cannot be used.
    pub toolkit: Result<Toolkit>,
}

const ORDER: [ToolkitOrigin; 9] = [
    ToolkitOrigin::Variable("NVCC"),
    ToolkitOrigin::Variable("CUDACXX"),
    ToolkitOrigin::Variable("CUDA_PATH"),
    ToolkitOrigin::Variable("CUDA_HOME"),
    ToolkitOrigin::Path,
    ToolkitOrigin::Conda,
    ToolkitOrigin::Python,
    ToolkitOrigin::System,
    ToolkitOrigin::Setup,
];

pub(super) fn first(environment: &Environment, wanted: &VersionReq) -> Result<Toolkit> {
    let mut passed_over = String::new();
    for Candidate { origin, toolkit } in candidates(environment) {
        let toolkit = toolkit.and_then(|toolkit| match wanted.matches(&toolkit.release) {
            true => Ok(toolkit),
            false => Err(Error::new(
                ErrorKind::Toolkit,
                format!("this crate needs CUDA {wanted}, but the toolkit is {toolkit}"),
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
    let cause = format!(
        "no usable CUDA toolkit was found, and the kernels need its compiler, nvcc\n\
         looked at: NVCC, CUDACXX, CUDA_PATH, CUDA_HOME, PATH, the active conda and Python \
         environments, and system folders such as /usr/local/cuda{passed_over}"
    );
    Err(Error::new(ErrorKind::NoToolkit, cause)
        .help("`cargo fatbin setup` installs one for this user; it needs no root and no GPU")
        .help("if one is installed, set CUDA_PATH to the folder that holds bin/nvcc"))
}

/// Lazy, so that a build reads (and cargo watches) only the variables that decide.
pub(super) fn candidates(environment: &Environment) -> impl Iterator<Item = Candidate> {
    let mut seen = HashSet::new();
    ORDER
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
    let folders = match origin {
        ToolkitOrigin::Variable(name) => return Vec::from_iter(named_by(name, environment)),
        ToolkitOrigin::Path => return Vec::from_iter(environment.which("nvcc").map(Ok)),
        ToolkitOrigin::Conda => Vec::from_iter(environment.ambient_path("CONDA_PREFIX")),
        ToolkitOrigin::Python => site_packages(environment),
        ToolkitOrigin::System => system_folders(environment),
        ToolkitOrigin::Setup => installed(environment),
    };
    folders
        .iter()
        .filter_map(|folder| nvcc_in(folder))
        .map(Ok)
        .collect()
}

fn named_by(variable: &'static str, environment: &Environment) -> Option<Result<PathBuf>> {
    let value = environment.text(variable)?;
    let (nvcc, should_be) = match variable {
        "NVCC" | "CUDACXX" => (environment.which(&value), "the path of an nvcc program"),
        _ => (nvcc_in(Path::new(&value)), "a folder that holds bin/nvcc"),
    };
    Some(nvcc.ok_or_else(|| {
        Error::new(
            ErrorKind::Toolkit,
            format!("{variable} is {value:?}, which is not {should_be}"),
        )
        .help(format!(
            "correct {variable}, or unset it to let fatbin search"
        ))
    }))
}

/// nvcc in a toolkit folder, a conda environment, or a folder of wheels.
fn nvcc_in(folder: &Path) -> Option<PathBuf> {
    let wheels = newest_first(&folder.join("nvidia"), "cu");
    [folder.to_owned(), folder.join("Library")]
        .into_iter()
        .chain(wheels)
        .map(|top| top.join("bin").join(format!("nvcc{EXE_SUFFIX}")))
        .find(|nvcc| nvcc.is_file())
}

fn site_packages(environment: &Environment) -> Vec<PathBuf> {
    let of_python = environment
        .which("python3")
        .or_else(|| environment.which("python"));
    let prefixes = [
        environment.ambient_path("VIRTUAL_ENV"),
        environment.ambient_path("CONDA_PREFIX"),
        of_python.and_then(|python| Some(python.parent()?.parent()?.to_owned())),
        environment
            .ambient_path("HOME")
            .map(|home| home.join(".local")),
    ];
    let libraries = prefixes.into_iter().flatten().flat_map(|prefix| {
        newest_first(&prefix.join("lib"), "python")
            .into_iter()
            .chain([prefix.join("Lib")])
    });
    libraries
        .map(|library| library.join("site-packages"))
        .collect()
}

fn system_folders(environment: &Environment) -> Vec<PathBuf> {
    if cfg!(windows) {
        let programs = environment.ambient_path("ProgramFiles").unwrap_or_default();
        return newest_first(
            &programs.join("NVIDIA GPU Computing Toolkit").join("CUDA"),
            "v",
        );
    }
    let mut folders =
        Vec::from(["/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"].map(PathBuf::from));
    folders.extend(newest_first(Path::new("/usr/local"), "cuda-"));
    let hpc_sdk = PathBuf::from(format!(
        "/opt/nvidia/hpc_sdk/Linux_{}",
        std::env::consts::ARCH
    ));
    for release in newest_first(&hpc_sdk, "") {
        folders.extend(newest_first(&release.join("cuda"), ""));
    }
    folders
}

/// The latest install comes first, even of an older release: it was chosen for this machine.
fn installed(environment: &Environment) -> Vec<PathBuf> {
    let root = Toolkit::install_root(environment);
    let mut folders = root.map(|root| paths::children(&root)).unwrap_or_default();
    folders.retain(|folder| !paths::name(folder).starts_with('.'));
    folders.sort_by_key(|folder| Reverse(folder.metadata().and_then(|it| it.modified()).ok()));
    folders
}

/// The children of `folder` named `prefix` and a version, highest version first.
fn newest_first(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let version = |path: &Path| -> Option<Vec<u32>> {
        paths::name(path)
            .strip_prefix(prefix)?
            .split('.')
            .map(|part| part.parse().ok())
            .collect()
    };
    let mut children = paths::children(folder);
    children.retain(|child| version(child).is_some());
    children.sort_by_key(|child| Reverse(version(child)));
    children
}
