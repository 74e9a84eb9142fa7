//! All that a build script asked for, and the variables that stand beside it.

use super::{
    environment::Environment,
    flags::{self, Purpose},
    options::FileOptions,
    prebuilt::Prebuilt,
};
use crate::{Result, error, paths};
use std::path::PathBuf;

/// What the setters of [`crate::Build`] were given, as it was given.
#[derive(Clone, Debug)]
pub(crate) struct Settings {
    pub environment: Environment,
    pub folders: Vec<PathBuf>,
    pub files: Vec<(PathBuf, FileOptions)>,
    pub ptx_files: Vec<PathBuf>,
    pub excluded: Vec<String>,
    pub options: FileOptions,
    pub dependencies: Vec<String>,
    pub archs: Option<String>,
    pub min_arch: Option<String>,
    pub arch_specific: bool,
    pub toolkit_requirement: Option<String>,
    pub headers: Vec<PathBuf>,
    pub libraries: Vec<String>,
    pub rdc: bool,
    pub allowed_empty: Vec<String>,
}

/// What `FATBIN_DEBUG` asks for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Debugging {
    pub checks_bounds: bool,
    has_lines: bool,
    is_full: bool,
}

impl Debugging {
    pub fn is_on(self) -> bool {
        self.has_lines || self.is_full
    }
}

impl Settings {
    /// Those of the whole build, then those that single files add.
    pub fn all_options(&self) -> impl Iterator<Item = &FileOptions> {
        let of_files = self.files.iter().map(|(_, options)| options);
        [&self.options].into_iter().chain(of_files)
    }

    pub fn new() -> Self {
        Self {
            environment: Environment::process(),
            folders: Vec::new(),
            files: Vec::new(),
            ptx_files: Vec::new(),
            excluded: Vec::new(),
            options: FileOptions::default(),
            dependencies: Vec::new(),
            archs: None,
            min_arch: None,
            arch_specific: false,
            toolkit_requirement: None,
            headers: Vec::new(),
            libraries: Vec::new(),
            rdc: false,
            allowed_empty: Vec::new(),
        }
    }

    /// Refuses the flags for a step that the build lacks, or that it runs once for all files.
    pub fn refuse_idle_flags(&self, has_host_code: bool) -> Result<()> {
        use Purpose::{DeviceLinkerOptions, Library, LibraryFolder, Packing};
        let among = |options: &FileOptions, purposes: &[Purpose]| {
            let mut all = purposes.iter().map(|&it| flags::only(&options.flags, it));
            Some(all.find(|it| !it.is_empty())?.join(" "))
        };
        let mut all = self.files.iter().map(|it| &it.1).chain([&self.options]);
        if !self.rdc {
            return match all.find_map(|it| among(it, &[DeviceLinkerOptions])) {
                None => Ok(()),
                Some(flag) => Err(error!(
                    Setting,
                    "`{flag}` is for the device link, and this build has none"
                )
                .help("remove it, or add `.rdc(true)`")),
            };
        }
        let shared: &[_] = match has_host_code {
            true => &[DeviceLinkerOptions],
            false => &[DeviceLinkerOptions, Library, LibraryFolder, Packing],
        };
        for (path, options) in &self.files {
            if let Some(flag) = among(options, shared) {
                let path = path.display();
                return Err(error!(
                    Setting,
                    "`{flag}` is given to {path} alone, but acts on the linked code of all files"
                )
                .help("give it to `Build::flag`"));
            }
        }
        Ok(())
    }

    /// For a build without host code, where they would do nothing.
    pub fn refuse_host_settings(&self) -> Result<()> {
        // The device link takes libraries too.
        let purposes = [Purpose::Runtime, Purpose::Library, Purpose::LibraryFolder];
        let purposes = &purposes[..if self.rdc { 1 } else { 3 }];
        let all = self.files.iter().map(|it| &it.1).chain([&self.options]);
        let mut of_linking =
            all.flat_map(|options| purposes.iter().map(|&it| flags::only(&options.flags, it)));
        let culprits = match of_linking.find(|it| !it.is_empty()) {
            Some(flags) => format!("`{}` is", flags.join(" ")),
            None if self.headers.is_empty() && self.libraries.is_empty() => return Ok(()),
            None => "`header` and `link` are".to_owned(),
        };
        Err(
            error!(Setting, "{culprits} for host code, and this build has none")
                .help("remove that, or end the build with `library` in place of `compile`"),
        )
    }

    pub fn debugging(&self) -> Result<Debugging> {
        let text = self.environment.text("FATBIN_DEBUG");
        let (mut debugging, text) = (Debugging::default(), text.unwrap_or("off".into()));
        for item in text.to_ascii_lowercase().split(',').map(str::trim) {
            match item {
                "off" if !text.contains(',') => {}
                "lineinfo" => debugging.has_lines = true,
                // A report names the line.
                "bounds" => (debugging.checks_bounds, debugging.has_lines) = (true, true),
                "full" => debugging.is_full = true,
                _ => {
                    return Err(error!(Setting, "FATBIN_DEBUG is {text:?}").help(
                        "set it to `bounds` for checked kernels, `lineinfo` for profilers, `full` \
                         for cuda-gdb, several of these with commas between, or `off`",
                    ));
                }
            }
        }
        Ok(debugging)
    }

    pub fn writes_bundle(&self) -> Result<bool> {
        Ok(Prebuilt::of(&self.environment)? == Prebuilt::Write)
    }

    pub fn is_incremental(&self) -> Result<bool> {
        match self.environment.text("FATBIN_INCREMENTAL").as_deref() {
            None | Some("0") => Ok(false),
            // A bundle has the machine code of plain nvcc.
            Some("1") => Ok(!self.writes_bundle()?),
            Some(other) => Err(error!(Setting, "FATBIN_INCREMENTAL is {other:?}")
                .help("set it to 1 to compile files in pieces, or to 0")),
        }
    }

    /// The flags that `FATBIN_DEBUG` and `rdc` stand for.
    pub fn implied_flags(&self) -> Result<Vec<String>> {
        let debug = match self.debugging()? {
            Debugging { is_full: true, .. } => Some("-G"),
            Debugging { has_lines, .. } => has_lines.then_some("-lineinfo"),
        };
        let flags = debug.into_iter().chain(self.rdc.then_some("-rdc=true"));
        Ok(flags.map(str::to_owned).collect())
    }

    /// The launcher that stands before nvcc.
    pub fn wrapper(&self) -> Result<Option<PathBuf>> {
        let Some(name) = self.environment.ambient("FATBIN_WRAPPER") else {
            return Ok(None);
        };
        self.environment.which(name).map(Some).ok_or_else(|| {
            error!(
                Setting,
                "FATBIN_WRAPPER is {name:?}, which is not a program"
            )
            .help("set it to one program, such as sccache, or unset it")
        })
    }

    /// The header folders of the dependencies that `Build::include_from` names.
    pub fn dependency_headers(&self) -> Result<Vec<PathBuf>> {
        let mut folders = Vec::new();
        for links in &self.dependencies {
            let variable = format!("DEP_{}_INCLUDE", links.to_uppercase().replace('-', "_"));
            let value = self.environment.ambient(&variable).ok_or_else(|| {
                error!(Setting, "no dependency hands over headers as {links:?} ({variable} is not set)")
                    .help(format!("it needs `links = {links:?}` in its Cargo.toml, and must be in this package's [dependencies]"))
            })?;
            for folder in std::env::split_paths(value) {
                folders.push(paths::resolve(&folder)?);
            }
        }
        Ok(folders)
    }
}
