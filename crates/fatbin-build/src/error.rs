use std::{fmt, io, path::Path};

/// The result of a build step.
pub type Result<T> = std::result::Result<T, Error>;

/// What a failed build is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// No usable CUDA toolkit was found.
    NoToolkit,
    /// The toolkit that was asked for does not work, or lacks something.
    Toolkit,
    /// There is no C++ compiler that nvcc accepts.
    HostCompiler,
    /// The GPU architectures that were asked for cannot be built.
    Targets,
    /// A setting, in the build script or the environment, is wrong.
    Setting,
    /// A source file is missing, or cannot be read as it was saved.
    Source,
    /// The compiler rejected the code.
    Compile,
    /// The compiler was killed, most likely for lack of memory.
    OutOfMemory,
    /// A tool reported success, but its output is missing or is not what was planned.
    Output,
    /// The Rust bindings cannot be generated.
    Bindings,
    /// A file could not be read or written.
    Io,
    /// The crate's prebuilt images are out of date or damaged, or are not what was asked for.
    Prebuilt,
    /// A kernel spills registers, and the build denies that.
    Spills,
}

/// Why a build failed, and what to do about it.
#[derive(Clone, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    cause: String,
    help: Vec<String>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, cause: String) -> Self {
        Self {
            kind,
            cause,
            help: Vec::new(),
        }
    }

    /// Adds a next step.
    pub(crate) fn help(mut self, next_step: impl Into<String>) -> Self {
        self.help.push(next_step.into());
        self
    }

    /// For `map_err`: `action` completes "cannot ...".
    pub(crate) fn io(action: &str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| {
            let next_step = match error.kind() {
                io::ErrorKind::NotFound => "check the path; a relative one starts at Cargo.toml",
                _ if is_full_disk(&error) => "the disk is full: free some disk space",
                _ => "check the path and its permissions",
            };
            Self::new(
                ErrorKind::Io,
                format!("cannot {action} {}: {error}", path.display()),
            )
            .help(next_step)
        }
    }

    pub(crate) fn reworded(mut self, change: &dyn Fn(&str) -> String) -> Self {
        self.cause = change(&self.cause);
        self
    }

    pub(crate) fn cause(&self) -> &str {
        &self.cause
    }

    /// What the failure is about.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

/// An [`Error`] of a kind, with a cause that is formatted as by `format!`.
macro_rules! error {
    ($kind:ident, $($cause:tt)*) => {
        $crate::Error::new($crate::ErrorKind::$kind, format!($($cause)*))
    };
}
pub(crate) use error;

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.cause.trim_end())?;
        let names_the_tool = self.help.iter().any(|it| it.contains("`cargo fatbin"));
        let help = self.help.iter().map(String::as_str);
        help.chain(names_the_tool.then_some(fatbin_sys::HOW_TO_INSTALL))
            .try_for_each(|next_step| write!(f, "\nhelp: {next_step}"))
    }
}

/// Prints the message, since that is what `?` in a build script's `main` shows.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

pub(crate) fn is_full_disk(error: &io::Error) -> bool {
    matches!(
        error.kind(),
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
    )
}

/// The items with commas between them.
pub(crate) fn list<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() {
        "nothing".to_owned()
    } else {
        items.join(", ")
    }
}
