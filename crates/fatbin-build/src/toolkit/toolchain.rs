//! A toolkit together with its host compiler and folders: all that a compile depends on.

use super::{
    consumed::Consumed,
    dry_run::DryRun,
    host::{self, HostCompiler},
    installation::Toolkit,
};
use crate::{
    Result,
    config::{Environment, Platform, flags},
    engine::{Digest, Key},
    error,
    lean::Gather,
    paths,
};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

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
    /// The package and its output. They can lie under the host compiler's prefix, as /usr/src/app does.
    users_folders: Vec<PathBuf>,
    pub top: PathBuf,
    /// The compilers, for cargo to watch.
    pub programs: Vec<PathBuf>,
    /// The other files that their commands name, such as one with more options.
    pub named: BTreeSet<String>,
    /// Where the preprocessor looks for headers, if it says. Some of these may not exist.
    pub search: Option<BTreeSet<String>>,
    /// The headers that it is told to read first, as they are named.
    pub forced: BTreeSet<String>,
    /// The macros that it is given, each as `NAME=value`.
    pub macros: BTreeSet<String>,
    /// Whether a tool is told to record lines, be it by a variable or a file of options.
    pub records_lines: bool,
    /// Whether the host's objects go through GNU as.
    pub has_gnu_assembler: bool,
    /// Changes when a compiler does, or a variable or file that one is given.
    pub tools: Digest,
    /// The same, with the commands that nvcc makes of them: part of every key.
    pub identity: Digest,
}

impl Toolkit {
    /// The C++ compiler that a build with this toolkit would use.
    pub fn host_compiler(&self, environment: &Environment) -> Result<HostCompiler> {
        let flags = flags::complete(environment, &[])?;
        let platform = Platform::of(environment);
        Ok(Toolchain::new(self, environment, &platform, &flags, &[], false)?.host)
    }
}

impl Toolchain {
    /// `user_flags` are those of the whole build, and `file_flags` what single files add to them.
    pub fn new(
        toolkit: &Toolkit,
        environment: &Environment,
        platform: &Platform,
        user_flags: &[String],
        file_flags: &[Vec<String>],
        rdc: bool,
    ) -> Result<Self> {
        let (host, dry_run) = host::choose(toolkit, environment, platform, user_flags, rdc)?;
        let environment = &environment.clone().with_path(host.search_path.as_ref());
        let tool = |name: &str| {
            dry_run.which(Path::new(name)).ok_or_else(|| {
                error!(Toolkit, "{toolkit} is incomplete: it has no {name}")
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

        let mut consumed = Consumed::of(&dry_run, environment);
        let added = file_flags.iter().map(|it| flags::without_macros(it));
        for added in added.filter(|it| !it.is_empty()).gather::<BTreeSet<_>>() {
            let flags = [&host.arguments()?, user_flags, &added].concat();
            consumed.add(&DryRun::of(toolkit, environment, &flags, rdc)?, environment);
        }
        flags::check_assembler_options(&consumed.assembler_options, rdc)?;
        programs.extend(consumed.programs.iter().cloned());
        programs.retain(|program| program.is_file());

        // How nvcc was reached does not matter, so a link to it stays out of the key.
        let resolved = programs.iter().skip(1).flat_map(|it| paths::resolve(it));
        let tools = resolved
            .gather::<BTreeSet<_>>()
            .iter()
            .fold(Key::new("toolchain"), |key, program| key.stamp(program))
            .part(toolkit.release.to_string())
            .part(&host.version)
            .part(consumed.digest())
            .finish();
        let includes: Vec<_> = dry_run
            .includes
            .iter()
            .filter_map(|it| paths::resolve(it).ok())
            .collect();
        let mut arguments = [host.arguments()?, dry_run.completion.clone()].concat();
        // The plan chose the targets; 12.8 and later would call the older ones deprecated.
        arguments.push("-Wno-deprecated-gpu-targets".to_owned());
        if platform.is_msvc() {
            // CUB and Thrust refuse the old preprocessor.
            arguments.push("-Xcompiler=/utf-8,/Zc:preprocessor".to_owned());
        }
        let given = ["CARGO_MANIFEST_DIR", "OUT_DIR"].into_iter();
        let mut users_folders = Vec::from_iter(given.flat_map(|it| environment.ambient_path(it)));
        users_folders.push(environment.root()?);
        Ok(Self {
            users_folders,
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
            has_gnu_assembler: dry_run.gcc_major().is_some(),
            top: dry_run.top,
            named: consumed.files.into_keys().gather(),
            search: consumed.search,
            forced: consumed.forced,
            macros: consumed.macros,
            records_lines: consumed.records_lines,
            programs,
            tools,
            identity: Key::new("identity")
                .part(tools)
                .part(consumed.commands)
                .finish(),
        })
    }

    /// Whether a header, as the preprocessor spells it, came with the toolkit or the host compiler.
    /// `system` is the preprocessor's own opinion, which `-isystem` extends to the user's headers.
    pub fn provides(&self, header: &str, system: bool) -> bool {
        let holds = |folder: &Path| Path::new(header).starts_with(folder);
        let is_users = |prefix: &Path| {
            let mut folders = self.users_folders.iter();
            folders.any(|it| it != prefix && it.starts_with(prefix) && holds(it))
        };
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
                .any(|it| holds(it) && !is_users(it))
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
