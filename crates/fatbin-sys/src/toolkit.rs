//! Where CUDA toolkits are, and where each layout keeps its files.
//!
//! The build looks here for nvcc and libraries, the runtime for CUPTI, and the command line for
//! profilers. Each passes its own way to read a variable.

use std::cmp::Reverse;
use std::env::{self, consts::EXE_SUFFIX};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

/// Reads an environment variable.
pub type Variables<'a> = &'a dyn Fn(&'static str) -> Option<OsString>;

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
    /// It made the crate's prebuilt images, and is not on this machine.
    Prebuilt,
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
            Self::Prebuilt => f.write_str("which made the prebuilt images"),
        }
    }
}

/// Every origin that is searched, in the order of preference.
pub const ORIGINS: [ToolkitOrigin; 9] = [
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

/// The folders that `origin` stands for, best first. They need not exist.
pub fn prefixes(origin: ToolkitOrigin, variable: Variables<'_>) -> Vec<PathBuf> {
    let above_bin = |nvcc: PathBuf| {
        tree_of_links(&nvcc)
            .or_else(|| Some(fs::canonicalize(nvcc).ok()?.ancestors().nth(2)?.into()))
    };
    match origin {
        ToolkitOrigin::Variable(name @ ("NVCC" | "CUDACXX")) => {
            Vec::from_iter(path_in(name, variable).and_then(above_bin))
        }
        ToolkitOrigin::Variable(name) => Vec::from_iter(path_in(name, variable)),
        ToolkitOrigin::Path => on_path("nvcc", variable).filter_map(above_bin).collect(),
        ToolkitOrigin::Conda => Vec::from_iter(path_in("CONDA_PREFIX", variable)),
        ToolkitOrigin::Python => site_packages(variable),
        ToolkitOrigin::System => system_folders(variable),
        ToolkitOrigin::Setup => installed(variable),
        ToolkitOrigin::Prebuilt => Vec::new(),
    }
}

/// The folder of links that joins the packages of a toolkit, as Nix makes one, if `nvcc` is in one
/// or leads into one. The package that the links end in has the compiler alone.
pub fn tree_of_links(nvcc: &Path) -> Option<PathBuf> {
    let next = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    let package = fs::canonicalize(nvcc).ok()?;
    let tree = |link: PathBuf| {
        let top = fs::canonicalize(link.ancestors().nth(2)?).ok()?;
        let has = |file| top.join(file).is_file();
        (has("bin/nvcc.profile") && has("include/cuda_runtime.h") && !package.starts_with(&top))
            .then_some(top)
    };
    std::iter::successors(Some(nvcc.to_owned()), next).find_map(tree)
}

/// Where the HPC SDK keeps cuBLAS and its kin for the toolkit in `prefix`, which is `cuda/RELEASE`.
/// The folder above it holds those of the default release, which may be another.
pub fn math_libraries(prefix: &Path) -> Option<PathBuf> {
    let (release, cuda) = (prefix.file_name()?, prefix.parent()?);
    let folder = cuda.with_file_name("math_libs").join(release);
    (cuda.ends_with("cuda") && folder.is_dir()).then_some(folder)
}

/// The program `name` in a toolkit's folder, a conda environment, or a folder of wheels.
pub fn program(prefix: &Path, name: &str) -> Option<PathBuf> {
    let file = |top: PathBuf| top.join("bin").join(format!("{name}{EXE_SUFFIX}"));
    tops(prefix).map(file).find(|file| file.is_file())
}

/// Where the libraries under `prefix` may be, static and shared. They need not exist.
pub fn library_folders(prefix: &Path) -> Vec<PathBuf> {
    let shared = ["bin", "bin/x64", "bin/x86_64"].map(|it| cfg!(windows).then_some(it));
    let below = ["lib64", "lib/x64", "lib", "extras/CUPTI/lib64"].map(Some);
    let below = below.into_iter().chain(shared).flatten();
    let tops = tops(prefix).chain([prefix.join("nvidia/cuda_cupti")]);
    tops.flat_map(|top| below.clone().map(move |below| top.join(below)))
        .collect()
}

/// Where the headers under `prefix` may be. They need not exist.
pub fn include_folders(prefix: &Path) -> Vec<PathBuf> {
    let targets = children(&prefix.join("targets")).map(|(_, folder)| folder);
    let below = ["include", "include/cccl", "extras/CUPTI/include"];
    let tops = tops(prefix).chain(targets);
    tops.flat_map(|top| below.map(|below| top.join(below)))
        .collect()
}

/// The folder under which `cargo fatbin setup` puts toolkits.
pub fn install_root(variable: Variables<'_>) -> Option<PathBuf> {
    let folder = |name| path_in(name, variable).filter(|path| path.is_absolute());
    let data = match cfg!(windows) {
        true => folder("LOCALAPPDATA"),
        false => folder("XDG_DATA_HOME").or_else(|| Some(folder("HOME")?.join(".local/share"))),
    };
    Some(data?.join("fatbin").join("toolkits"))
}

fn tops(prefix: &Path) -> impl Iterator<Item = PathBuf> {
    let wheels = newest_first(&prefix.join("nvidia"), "cu");
    [prefix.to_owned(), prefix.join("Library")]
        .into_iter()
        .chain(wheels)
        .chain(math_libraries(prefix))
}

fn path_in(name: &'static str, variable: Variables<'_>) -> Option<PathBuf> {
    variable(name)
        .filter(|it| !it.is_empty())
        .map(PathBuf::from)
}

/// A relative entry is left out: it would depend on where the program was started.
fn on_path(program: &str, variable: Variables<'_>) -> impl Iterator<Item = PathBuf> {
    let folders = Vec::from_iter(env::split_paths(&variable("PATH").unwrap_or_default()));
    let name = format!("{program}{EXE_SUFFIX}");
    let files = folders.into_iter().map(move |folder| folder.join(&name));
    files.filter(|file| file.is_absolute() && file.is_file())
}

fn site_packages(variable: Variables<'_>) -> Vec<PathBuf> {
    let mut pythons = on_path("python3", variable).chain(on_path("python", variable));
    let prefixes = [
        path_in("VIRTUAL_ENV", variable),
        path_in("CONDA_PREFIX", variable),
        pythons
            .next()
            .and_then(|it| Some(it.parent()?.parent()?.into())),
        path_in("HOME", variable).map(|home| home.join(".local")),
    ];
    let libraries = prefixes.into_iter().flatten().flat_map(|prefix| {
        let versions = newest_first(&prefix.join("lib"), "python");
        versions.into_iter().chain([prefix.join("Lib")])
    });
    libraries.map(|it| it.join("site-packages")).collect()
}

fn system_folders(variable: Variables<'_>) -> Vec<PathBuf> {
    if cfg!(windows) {
        let programs = path_in("ProgramFiles", variable).unwrap_or_default();
        return newest_first(&programs.join("NVIDIA GPU Computing Toolkit/CUDA"), "v");
    }
    let mut folders =
        Vec::from(["/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"].map(PathBuf::from));
    folders.extend(newest_first(Path::new("/usr/local"), "cuda-"));
    let hpc_sdk = format!("/opt/nvidia/hpc_sdk/Linux_{}", env::consts::ARCH);
    for release in newest_first(Path::new(&hpc_sdk), "") {
        folders.extend(newest_first(&release.join("cuda"), ""));
    }
    folders
}

/// The latest install comes first, even of an older release: it was chosen for this machine.
fn installed(variable: Variables<'_>) -> Vec<PathBuf> {
    let root = install_root(variable);
    let visible = root.iter().flat_map(|root| children(root));
    let visible = visible.filter(|(name, _)| !name.starts_with('.'));
    let mut folders: Vec<_> = visible.map(|(_, folder)| folder).collect();
    folders.sort();
    folders.sort_by_key(|folder| Reverse(folder.metadata().and_then(|it| it.modified()).ok()));
    folders
}

/// The children of `folder` named `start` and a version, highest version first.
fn newest_first(folder: &Path, start: &str) -> Vec<PathBuf> {
    let versioned = children(folder).filter_map(|(name, child)| {
        let parts = name
            .strip_prefix(start)?
            .split('.')
            .map(|it| it.parse().ok());
        Some((parts.collect::<Option<Vec<u32>>>()?, child))
    });
    let mut versioned: Vec<_> = versioned.collect();
    versioned.sort();
    versioned.into_iter().rev().map(|(_, it)| it).collect()
}

fn children(folder: &Path) -> impl Iterator<Item = (String, PathBuf)> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.map(|entry| (entry.file_name().to_string_lossy().into(), entry.path()))
}
