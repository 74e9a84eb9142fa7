//! The one door to environment variables. Reading a setting is what makes cargo watch it.

use super::shell;
use crate::{Result, error, paths};
use std::{
    collections::{BTreeSet, HashMap},
    ffi::{OsStr, OsString},
    fmt,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    str::FromStr,
    sync::{Arc, Mutex},
};

/// nvcc would read these itself. They are hidden from it, and passed like any other flags.
pub(crate) const FLAG_VARIABLES: [&str; 2] = ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"];

/// The variables that a build reads, and that the tools it starts receive.
#[derive(Clone)]
pub struct Environment {
    variables: HashMap<OsString, OsString>,
    watched: Arc<Mutex<BTreeSet<String>>>,
}

impl Environment {
    /// A copy of this process's variables.
    pub fn process() -> Self {
        let variables = std::env::vars_os()
            .map(|(name, value)| (key(name), value))
            .collect();
        Self {
            variables,
            watched: Arc::default(),
        }
    }

    /// The same, with one variable set.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.variables.insert(key(name.into()), value.into());
        self
    }

    /// The same, with another `PATH` if one is given.
    pub(crate) fn with_path(self, path: Option<&OsString>) -> Self {
        path.into_iter()
            .fold(self, |it, path| it.with("PATH", path))
    }

    /// The same, with one variable removed.
    #[must_use]
    pub fn without(mut self, name: &str) -> Self {
        self.variables.remove(&key(name.into()));
        self
    }

    /// A variable whose change must run the build again. Empty counts as unset.
    pub(crate) fn setting(&self, name: &str) -> Option<&OsStr> {
        self.watched
            .lock()
            .expect("no panic under this lock")
            .insert(name.to_owned());
        self.ambient(name)
    }

    /// A setting as text, without the space or carriage return that scripts leave around it.
    pub(crate) fn text(&self, name: &str) -> Option<String> {
        let text = self.setting(name)?.to_string_lossy();
        Some(text.trim().to_owned()).filter(|text| !text.is_empty())
    }

    /// A variable that cargo must not watch: either it cannot change the result, or it differs
    /// between an editor and a terminal, which would then rebuild in turn for ever.
    pub(crate) fn ambient(&self, name: &str) -> Option<&OsStr> {
        let value = self.variables.get(&key(name.into()))?;
        (!value.is_empty()).then_some(value)
    }

    pub(crate) fn ambient_path(&self, name: &str) -> Option<PathBuf> {
        self.ambient(name).map(PathBuf::from)
    }

    pub(crate) fn ambient_number<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let Some(text) = self.ambient(name).map(OsStr::to_string_lossy) else {
            return Ok(None);
        };
        text.trim().parse().map(Some).map_err(|_| {
            error!(Setting, "{name} is {text:?}")
                .help("set it to a positive whole number, or unset it")
        })
    }

    pub(crate) fn watched(&self) -> BTreeSet<String> {
        self.watched
            .lock()
            .expect("no panic under this lock")
            .clone()
    }

    /// Finds a program as a shell would: by its path if it has one, else on `PATH`.
    pub(crate) fn which(&self, program: impl AsRef<OsStr>) -> Option<PathBuf> {
        which::which_in(program, self.ambient("PATH"), self.root().ok()?).ok()
    }

    /// `cargo run` passes OUT_DIR on to programs too, but PROFILE only to build scripts.
    pub(crate) fn in_build_script(&self) -> bool {
        self.ambient("OUT_DIR")
            .and(self.ambient("PROFILE"))
            .is_some()
    }

    /// Where relative paths start: the package under cargo, the current folder otherwise.
    pub(crate) fn root(&self) -> Result<PathBuf> {
        let package = self
            .ambient_path("CARGO_MANIFEST_DIR")
            .filter(|_| self.in_build_script());
        paths::resolve(package.as_deref().unwrap_or(Path::new(".")))
    }

    /// A command that sees exactly these variables.
    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        command
            .env_clear()
            .envs(&self.variables)
            .stdin(Stdio::null());
        // nvcc writes there for the slightest question, and passes the path through its shell.
        let usable = |folder: &Path| folder.is_dir() && shell::path(folder).is_ok();
        if !self
            .ambient_path("TMPDIR")
            .is_some_and(|folder| usable(&folder))
        {
            command.env_remove("TMPDIR");
        }
        for name in ["TEMP", "TMP"].into_iter().filter(|_| cfg!(windows)) {
            command.envs(
                self.ambient_path(name)
                    .map(|it| (name, shell::temporary(&it))),
            );
        }
        // These arrive as arguments, after they have been checked.
        for variable in FLAG_VARIABLES.into_iter().chain(["NVCC_CCBIN"]) {
            command.env_remove(variable);
        }
        // Diagnostics are recognised by their English words.
        match cfg!(windows) {
            true => command.env("VSLANG", "1033"),
            false => command.env("LC_ALL", "C"),
        };
        command
    }
}

/// Shows no variable: build scripts print their `Build`, and a CI's variables hold its tokens.
impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Environment").finish_non_exhaustive()
    }
}

fn key(name: OsString) -> OsString {
    if cfg!(windows) {
        name.to_ascii_uppercase()
    } else {
        name
    }
}
