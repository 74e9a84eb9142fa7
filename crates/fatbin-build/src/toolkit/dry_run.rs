//! Asking nvcc what it would do.

use super::installation::Toolkit;
use crate::{
    Error, Result,
    config::{Environment, FLAG_VARIABLES, shell},
    engine::answer,
    error, paths,
};
use fatbin_sys::toolkit::{include_folders, math_libraries, tree_of_links};
use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

/// The stem of the source and of every output. No file has it, and it is the same each time.
const NAME: &str = "fatbin-dry-run";

/// What `nvcc --dryrun` tells of an installation, whatever its layout.
pub(super) struct DryRun {
    pub host_compiler: PathBuf,
    pub includes: Vec<PathBuf>,
    pub top: PathBuf,
    pub root: PathBuf,
    search_path: OsString,
    pub device_library: Option<PathBuf>,
    /// The flags for those of the toolkit's headers that nvcc does not know of.
    pub completion: Vec<String>,
    said: String,
}

impl DryRun {
    /// Goes through every tool: with `rdc`, as far as the device linker.
    pub fn of(
        toolkit: &Toolkit,
        environment: &Environment,
        flags: &[String],
        rdc: bool,
    ) -> Result<Self> {
        let temporary = environment.ambient_path("TEMP").filter(|_| cfg!(windows));
        if let Some(folder) = temporary.filter(|it| !shell::is_plain(&shell::temporary(it))) {
            return Err(error!(
                Setting,
                "TEMP is {folder:?}, which has no short name, and nvcc fails on its space or accent"
            )
            .help(r"set TEMP and TMP to a folder such as C:\Temp"));
        }
        let plain = Self::ask(toolkit, environment, flags, rdc)?;
        let unknown = plain.unknown_includes(toolkit);
        if unknown.is_empty() {
            return Ok(plain);
        }
        let mut completion = Vec::new();
        for folder in &unknown {
            completion.extend(["-isystem".to_owned(), shell::listed_path(folder)?]);
        }
        let mut whole = Self::ask(toolkit, environment, &[&completion, flags].concat(), rdc)?;
        whole.includes.extend(unknown);
        whole.completion = completion;
        Ok(whole)
    }

    /// Nix's nvcc may know only its own package, and the HPC SDK's nothing of the math libraries.
    fn unknown_includes(&self, toolkit: &Toolkit) -> Vec<PathBuf> {
        let known = Vec::from_iter(self.includes.iter().flat_map(|it| paths::resolve(it)));
        let tops = [tree_of_links(&toolkit.nvcc), math_libraries(&self.top)];
        let folders = tops.iter().flatten().flat_map(|top| include_folders(top));
        let mut unknown = Vec::new();
        for folder in folders.flat_map(|it| paths::resolve(&it)) {
            if !known.contains(&folder) && !unknown.contains(&folder) {
                unknown.push(folder);
            }
        }
        unknown
    }

    fn ask(
        toolkit: &Toolkit,
        environment: &Environment,
        flags: &[String],
        rdc: bool,
    ) -> Result<Self> {
        let mut command = environment.command(&toolkit.nvcc);
        command
            .current_dir(environment.root()?)
            .args(flags)
            .args(["--dryrun", if rdc { "-dlink" } else { "-c" }])
            .args(["--keep", "--keep-dir", NAME, &format!("{NAME}.cu")])
            .args(["-o", &format!("{NAME}/{NAME}.o")]);
        let said = answer(&mut command).map_err(|said| {
            let temporary = environment.ambient_path(if cfg!(windows) { "TEMP" } else { "TMPDIR" });
            let temporary = temporary.unwrap_or_else(|| "/tmp".into());
            if let Err(full) = paths::require_room(&temporary, 128 << 10, "run nvcc") {
                return full;
            }
            let complaints: Vec<_> = said
                .lines()
                .filter(|line| !line.starts_with("#$"))
                .collect();
            let said = complaints.join("\n");
            if said.contains("host compiler") || said.contains("Cannot find compiler") {
                return no_host_compiler(&said);
            }
            error!(Setting, "nvcc refuses its options:\n{said}").help(format!(
                "check the build's flags, and {}",
                FLAG_VARIABLES.join(" and ")
            ))
        })?;
        let steps = || said.lines().filter_map(|line| line.strip_prefix("#$ "));
        let value = |name: &str| {
            steps()
                .rev()
                .find_map(|step| step.strip_prefix(name)?.strip_prefix('='))
                .map(str::trim)
        };
        let preprocessor = steps().find(|step| step.contains("__CUDA_ARCH__"));
        let (Some(top), Some(preprocessor)) = (value("TOP").or(value("_HERE_")), preprocessor)
        else {
            return Err(error!(
                Toolkit,
                "{toolkit} does not describe its steps for --dryrun"
            )
            .help("set NVCC to NVIDIA's nvcc itself; a launcher belongs in FATBIN_WRAPPER"));
        };
        let include_words = ["INCLUDES", "SYSTEM_INCLUDES"]
            .map(value)
            .into_iter()
            .flatten();
        let includes = include_words
            .flat_map(shell::words)
            .filter(|word| word != "-isystem");
        let includes = includes.map(|word| PathBuf::from(word.strip_prefix("-I").unwrap_or(&word)));
        Ok(Self {
            host_compiler: shell::words(preprocessor).swap_remove(0).into(),
            includes: includes.collect(),
            root: environment.root()?,
            top: paths::resolve(Path::new(top)).unwrap_or_else(|_| top.into()),
            search_path: value("PATH")
                .map(OsString::from)
                .unwrap_or_else(|| environment.ambient("PATH").unwrap_or_default().to_owned()),
            device_library: value("NVVMIR_LIBRARY_DIR").map(PathBuf::from),
            completion: Vec::new(),
            said,
        })
    }

    /// Each variable that nvcc sets, with its value.
    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.steps().filter_map(assignment)
    }

    /// Each command that nvcc gives to its shell.
    pub fn commands(&self) -> impl Iterator<Item = &str> {
        self.steps().filter(|step| assignment(step).is_none())
    }

    /// Where nvcc looks for programs.
    pub fn search_path(&self) -> &OsString {
        &self.search_path
    }

    fn steps(&self) -> impl Iterator<Item = &str> {
        self.said
            .lines()
            .filter_map(|line| line.strip_prefix("#$ "))
    }

    /// Finds a program as nvcc does, which puts folders of its own before `PATH`.
    pub fn which(&self, program: &Path) -> Option<PathBuf> {
        which::which_in(program, Some(&self.search_path), &self.root).ok()
    }

    /// The major version of the host compiler, if that is gcc.
    pub fn gcc_major(&self) -> Option<u32> {
        let (_, rest) = self.said.split_once("--gnu_version=")?;
        let version: u32 = rest.split_whitespace().next()?.parse().ok()?;
        (!self.said.contains("--clang")).then_some(version / 10_000)
    }
}

fn assignment(step: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| {
        name.bytes()
            .all(|it| it.is_ascii_alphanumeric() || it == b'_')
    };
    step.split_once('=').filter(|(name, _)| is_name(name))
}

pub(super) fn no_host_compiler(said: &str) -> Error {
    let install = match cfg!(windows) {
        true => "install Visual Studio's \"Desktop development with C++\" workload",
        false => "install g++ (`apt install g++`, or g++-aarch64-linux-gnu to build for Arm)",
    };
    error!(
        HostCompiler,
        "nvcc needs a C++ compiler, even for device code, and could not run one:\n{said}"
    )
    .help(install)
    .help("or set NVCC_CCBIN to one")
}
