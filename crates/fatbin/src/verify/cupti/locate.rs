//! Finds the CUPTI library, which comes with a toolkit and not with the driver.

use super::{CuptiUnavailable, Result};
use fatbin_sys::cupti::Cupti;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fs};

/// The CUDA releases whose records have the layout that we read.
const MAJORS: std::ops::RangeInclusive<u32> = 12..=13;

/// Where the layouts of a toolkit keep the library: installer, conda, Windows and pip wheel.
const FOLDERS: [&str; 8] = [
    "extras/CUPTI/lib64",
    "lib64",
    "lib",
    "Library/bin",
    "bin/x86_64",
    "nvidia/cu13/lib",
    "nvidia/cu13/bin/x86_64",
    "nvidia/cuda_cupti/lib",
];

pub(super) struct Library {
    pub api: Cupti,
    path: PathBuf,
}

/// Loads the CUPTI library that [`Gpu::verify`](crate::Gpu::verify) would use, and tells where it is.
///
/// It takes the newest major release that the driver supports, from the first of: the toolkits of
/// `NVCC`, `CUDACXX`, `CUDA_PATH` and `CUDA_HOME`; the loader's own search, for which the result is
/// a bare file name; the toolkits on `PATH`; the active conda or Python environment; the system's
/// toolkit; and those from `cargo fatbin setup`.
pub fn find_cupti() -> Result<&'static Path> {
    Ok(&library()?.path)
}

pub(super) fn library() -> Result<&'static Library> {
    static LIBRARY: OnceLock<Option<Library>> = OnceLock::new();
    let open = || {
        let driver = fatbin_sys::driver()
            .ok()
            .and_then(|driver| driver.version().ok());
        let majors = MAJORS
            .rev()
            .filter(|&major| driver.is_none_or(|driver| major <= driver.major));
        majors.flat_map(candidates).find_map(|path| {
            // SAFETY: a library of this name is NVIDIA's CUPTI, whose initialisers ask nothing of
            // us and whose signatures are the same in these releases.
            let api = unsafe { Cupti::new(&path) }.ok()?;
            Some(Library { api, path })
        })
    };
    LIBRARY
        .get_or_init(open)
        .as_ref()
        .ok_or(CuptiUnavailable::NotFound)
}

fn candidates(major: u32) -> Vec<PathBuf> {
    let variable = |name| {
        env::var_os(name)
            .filter(|value| !value.is_empty())
            .map(PathBuf::from)
    };
    let toolkit_of =
        |nvcc: PathBuf| Some(fs::canonicalize(nvcc).ok()?.ancestors().nth(2)?.to_owned());

    let compilers = ["NVCC", "CUDACXX"]
        .into_iter()
        .filter_map(variable)
        .filter_map(toolkit_of);
    let named = compilers.chain(["CUDA_PATH", "CUDA_HOME"].into_iter().filter_map(variable));

    let path = env::var_os("PATH").unwrap_or_default();
    let nvcc = format!("nvcc{}", env::consts::EXE_SUFFIX);
    // A relative entry would load a library from wherever the program was started.
    let on_path = env::split_paths(&path).filter(|folder| folder.is_absolute());
    let mut others: Vec<_> = on_path
        .filter_map(|folder| toolkit_of(folder.join(&nvcc)))
        .collect();
    for prefix in ["CONDA_PREFIX", "VIRTUAL_ENV"]
        .into_iter()
        .filter_map(variable)
    {
        let pythons = children(&prefix.join("lib"))
            .into_iter()
            .chain([prefix.join("Lib")]);
        others.push(prefix);
        others.extend(
            pythons
                .map(|python| python.join("site-packages"))
                .filter(|site| site.is_dir()),
        );
    }
    if cfg!(unix) {
        others.extend(["/usr/local/cuda", "/opt/cuda"].map(PathBuf::from));
    }
    others.extend(
        fatbin_sys::install_root(env::var_os)
            .iter()
            .flat_map(|root| children(root)),
    );

    let within = |toolkit: PathBuf| {
        FOLDERS
            .map(|folder| files(&toolkit.join(folder), major))
            .concat()
    };
    let by_loader = PathBuf::from(file_name(major));
    named
        .flat_map(within)
        .chain([by_loader])
        .chain(others.into_iter().flat_map(within))
        .collect()
}

fn file_name(major: u32) -> String {
    match cfg!(windows) {
        true => format!("cupti64_{major}.dll"),
        false => format!("libcupti.so.{major}"),
    }
}

fn files(folder: &Path, major: u32) -> Vec<PathBuf> {
    let mut files = vec![folder.join(file_name(major))];
    if cfg!(windows) && major == *MAJORS.start() {
        // Windows toolkits name it by its date instead, as in cupti64_2024.1.1.dll.
        let is_dated = |file: &PathBuf| {
            file.file_name()
                .is_some_and(|name| name.as_encoded_bytes().starts_with(b"cupti64_20"))
        };
        files.extend(children(folder).into_iter().filter(is_dated));
    }
    files.retain(|file| file.is_file());
    files
}

/// What is in `folder`, with later versions first, and without hidden entries.
fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut children: Vec<_> = visible.map(|entry| entry.path()).collect();
    children.sort_by(|a, b| b.cmp(a));
    children
}
