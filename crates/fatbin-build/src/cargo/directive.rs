//! The lines that a build script prints for cargo.

use std::{fmt, path::PathBuf};

pub(super) enum Directive {
    WatchPath(PathBuf),
    WatchVariable(String),
    Declare(Cfg),
    Set(Cfg, String),
    /// The header folders for dependent packages, joined as in `PATH`.
    ExportHeaders(String),
    /// Where in `OUT_DIR` the build of this name keeps its compilation database. Cargo's JSON
    /// messages repeat variables, and nothing else that a script is free to choose.
    Commands(String, PathBuf),
    Search(PathBuf),
    /// With no kind, a static library is left to the final link, and crates share one copy.
    Link(String),
    LinkWhole(String),
    RunPath(PathBuf),
}

#[derive(Clone, Copy)]
pub(super) enum Cfg {
    Target,
    TargetFrom,
    ToolkitFrom,
}

impl Cfg {
    pub const ALL: [Self; 3] = [Self::Target, Self::TargetFrom, Self::ToolkitFrom];

    fn name(self) -> &'static str {
        match self {
            Self::Target => "fatbin_target",
            Self::TargetFrom => "fatbin_target_from",
            Self::ToolkitFrom => "fatbin_toolkit_from",
        }
    }
}

/// Without the `cargo::`.
impl fmt::Display for Directive {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::WatchPath(path) => write!(f, "rerun-if-changed={}", path.display()),
            Self::WatchVariable(name) => write!(f, "rerun-if-env-changed={name}"),
            Self::Declare(cfg) => write!(f, "rustc-check-cfg=cfg({}, values(any()))", cfg.name()),
            Self::Set(cfg, value) => write!(f, "rustc-cfg={}=\"{value}\"", cfg.name()),
            Self::ExportHeaders(folders) => write!(f, "metadata=include={folders}"),
            Self::Commands(name, file) => {
                write!(f, "rustc-env=FATBIN_COMMANDS_{name}={}", file.display())
            }
            Self::Search(folder) => write!(f, "rustc-link-search=native={}", folder.display()),
            Self::Link(name) => write!(f, "rustc-link-lib={name}"),
            Self::LinkWhole(name) => write!(f, "rustc-link-lib=static:+whole-archive={name}"),
            Self::RunPath(path) => write!(f, "rustc-link-arg=-Wl,-rpath,{}", path.display()),
        }
    }
}
