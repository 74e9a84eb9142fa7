//! What a pipeline is given, and what it returns.

use crate::{
    bundle,
    config::Source,
    nvcc::{Context, Recipe},
    plan::{Images, Plan},
};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Goal {
    /// Fatbinaries alone, outside cargo.
    Fatbinaries,
    /// Fatbinaries and their bindings.
    Kernels,
    /// A static library of host and device code.
    Library,
}

/// What to make of the settings.
#[derive(Clone, Copy)]
pub(crate) struct Order<'a> {
    pub goal: Goal,
    pub name: &'a str,
    /// The folder for the output.
    pub out: &'a Path,
}

impl Order<'_> {
    /// The folder for files that outlast the build.
    pub fn state(&self) -> PathBuf {
        match self.goal {
            Goal::Fatbinaries => self.out.join(".fatbin"),
            Goal::Kernels | Goal::Library => self.out.join("fatbin").join(self.name),
        }
    }

    pub fn commands_file(&self) -> PathBuf {
        self.state().join("compile_commands.json")
    }

    /// What the runtime's macros include.
    pub fn rust_file(&self) -> PathBuf {
        self.out.join(format!("{}.rs", self.name))
    }
}

/// One try at a build, with one view of the user's files.
pub(super) struct Attempt<'a> {
    pub order: Order<'a>,
    pub context: &'a Context<'a>,
    pub plan: &'a Plan,
    pub sources: &'a [(Source, Images)],
}

#[derive(Default)]
pub(super) struct Built {
    pub recipes: Vec<Recipe>,
    pub files: Vec<PathBuf>,
    pub warnings: Vec<String>,
    pub rust: Option<String>,
    /// If a bundle is to be written.
    pub modules: Option<Vec<bundle::Module>>,
    pub library: Option<StaticLibrary>,
}

/// What cargo must be told of a library.
pub(crate) struct StaticLibrary {
    pub folder: PathBuf,
    pub name: String,
    /// The Rust of its headers.
    pub declarations: String,
    pub needs: Vec<Needed>,
    /// The folders that the build's flags add to the linker's search.
    pub search: Vec<PathBuf>,
}

/// Another library that it is linked with.
pub(crate) struct Needed {
    pub name: String,
    /// `None` if the linker finds it unaided.
    pub file: Option<PathBuf>,
}
