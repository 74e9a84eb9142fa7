//! A toolkit together with its host compiler and folders: all that a compile depends on.

use super::{HostCompiler, Toolkit, answer, host};
use crate::{
    Environment, Error, ErrorKind, Result,
    digest::{Digest, Key},
    flags, paths,
    platform::Platform,
    shell,
};
use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

/// Variables that nvcc or the host compiler reads, and that can change what they write.
const COMPILER_VARIABLES: [&str; 12] = [
    "CUDAFE_FLAGS",
    "PTXAS_FLAGS",
    "NVVM_FLAGS",
    "INCLUDES",
    "SYSTEM_INCLUDES",
    "CPATH",
    "C_INCLUDE_PATH",
    "CPLUS_INCLUDE_PATH",
    "GCC_EXEC_PREFIX",
    "SOURCE_DATE_EPOCH",
    "CL",
    "_CL_",
];

pub(crate) struct Toolchain {
    pub nvcc: PathBuf,
    pub host: HostCompiler,
    /// What every nvcc command starts with.
    pub arguments: Vec<String>,
    pub takes_a_seed: bool,
    pub fatbinary: PathBuf,
    pub includes: Vec<PathBuf>,
    /// The same folders as nvcc names them, and resolved as gcc shortens system ones.
    spelled_includes: Vec<String>,
    pub top: PathBuf,
    /// The compilers, for cargo to watch.
    pub programs: Vec<PathBuf>,
    /// Changes when a compiler or one of its variables does.
    pub identity: Digest,
}

impl Toolchain {
    pub fn new(
        toolkit: &Toolkit,
        environment: &Environment,
        platform: &Platform,
        user_flags: &[String],
    ) -> Result<Self> {
        let (host, dry_run) = host::choose(toolkit, environment, platform, user_flags)?;
        let tool = |name: &str| {
            dry_run.which(Path::new(name)).ok_or_else(|| {
                Error::new(
                    ErrorKind::Toolkit,
                    format!("{toolkit} is incomplete: it has no {name}"),
                )
                .help("reinstall it, or run `cargo fatbin setup` for a complete one")
            })
        };
        let fatbinary = tool("fatbinary")?;
        let mut programs = vec![
            toolkit.found_at.clone(),
            toolkit.nvcc.clone(),
            host.path.clone(),
        ];
        programs.extend([tool("cicc")?, tool("ptxas")?, fatbinary.clone()]);
        programs.extend(
            ["cudafe++", "nvlink"]
                .into_iter()
                .filter_map(|name| tool(name).ok()),
        );
        programs.extend(
            dry_run
                .device_library
                .iter()
                .flat_map(|folder| paths::children(folder)),
        );
        programs.push(toolkit.nvcc.with_file_name("nvcc.profile"));
        programs.retain(|program| program.is_file());

        // How nvcc was reached does not matter, so a link to it stays out of the key.
        let reached_directly = programs.iter().skip(1);
        let identity = reached_directly
            .fold(Key::new("toolchain"), |key, program| key.stamp(program))
            .part(toolkit.release.to_string())
            .part(&host.version)
            .parts(COMPILER_VARIABLES.map(|name| environment.text(name).unwrap_or_default()))
            .finish();
        let includes: Vec<_> = dry_run
            .includes
            .iter()
            .filter_map(|it| paths::resolve(it).ok())
            .collect();
        let mut arguments = host.arguments()?;
        // The plan chose the targets; 12.8 and later would call the older ones deprecated.
        arguments.push("-Wno-deprecated-gpu-targets".to_owned());
        if platform.is_msvc() {
            arguments.push("-Xcompiler=/utf-8".to_owned());
        }
        Ok(Self {
            nvcc: toolkit.nvcc.clone(),
            host,
            arguments,
            takes_a_seed: toolkit.takes_a_seed,
            fatbinary,
            spelled_includes: dry_run
                .includes
                .iter()
                .chain(&includes)
                .map(|it| it.display().to_string())
                .collect(),
            includes,
            top: dry_run.top,
            programs,
            identity,
        })
    }

    /// Whether a header, as the preprocessor spells it, came with the toolkit or the host compiler.
    /// `system` is the preprocessor's own opinion, which `-isystem` extends to the user's headers.
    pub fn provides(&self, header: &str, system: bool) -> bool {
        let of_host = || {
            let prefix = self
                .host
                .path
                .ancestors()
                .nth(2)
                .filter(|it| it.parent().is_some());
            prefix
                .into_iter()
                .chain([Path::new("/usr")])
                .any(|it| Path::new(header).starts_with(it))
        };
        self.spelled_includes
            .iter()
            .any(|folder| header.starts_with(folder))
            || (system && of_host())
            || (cfg!(windows)
                && ["Microsoft Visual Studio", "Windows Kits"]
                    .iter()
                    .any(|it| header.contains(it)))
    }
}

/// What `nvcc --dryrun` tells of an installation, whatever its layout.
pub(super) struct DryRun {
    pub host_compiler: PathBuf,
    pub includes: Vec<PathBuf>,
    top: PathBuf,
    root: PathBuf,
    search_path: OsString,
    device_library: Option<PathBuf>,
    said: String,
}

impl DryRun {
    pub fn of(toolkit: &Toolkit, environment: &Environment, flags: &[String]) -> Result<Self> {
        let mut command = environment.command(&toolkit.nvcc);
        command
            .current_dir(environment.root()?)
            .args(flags)
            .args(["--dryrun", "-cubin", "empty.cu"]);
        let said = answer(&mut command).map_err(|said| {
            let complaints: Vec<_> = said
                .lines()
                .filter(|line| !line.starts_with("#$"))
                .collect();
            let said = complaints.join("\n");
            if said.contains("host compiler") || said.contains("Cannot find compiler") {
                return host::missing(&said);
            }
            Error::new(
                ErrorKind::Setting,
                format!("nvcc refuses its options:\n{said}"),
            )
            .help(format!(
                "check the build's flags, and {}",
                flags::VARIABLES.join(" and ")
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
            return Err(Error::new(
                ErrorKind::Toolkit,
                format!("{toolkit} does not describe its steps for --dryrun"),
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
            said,
        })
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
