//! A `compile`'s result, kept in the package for those who have no toolkit.

mod inputs;
mod open;
mod places;
mod settings;
mod write;

pub(crate) use open::plan;

use crate::{Result, config::Settings};
use std::path::{Path, PathBuf};

pub(crate) const WRITE: &str = "`FATBIN_PREBUILT=write cargo build`";

const FOLDER: &str = "fatbin-prebuilt";
const EXTENSION: &str = "bundle";

/// Where a package keeps what one build made. The file need not exist.
pub(crate) struct Shelf<'a> {
    settings: &'a Settings,
    root: PathBuf,
    /// The name of the build.
    build: &'a str,
}

impl<'a> Shelf<'a> {
    pub fn of(settings: &'a Settings, build: &'a str) -> Result<Self> {
        let root = settings.environment.root()?;
        Ok(Self {
            settings,
            root,
            build,
        })
    }

    /// The bundle of a `compile`, from the package.
    pub fn bundle(&self) -> String {
        format!("{FOLDER}/{}.{EXTENSION}", self.build)
    }

    /// The declarations of a `library`, from the package.
    pub fn declarations(&self) -> String {
        format!("{FOLDER}/{}.rs", self.build)
    }

    pub fn path(&self, file: impl AsRef<Path>) -> PathBuf {
        self.root.join(file)
    }

    pub fn has_bundle(&self) -> bool {
        self.path(self.bundle()).exists()
    }
}

/// Every bundle of the package at `root`.
fn bundles(root: &Path) -> Vec<PathBuf> {
    let mut files = crate::paths::children(&root.join(FOLDER));
    let is_hidden = |path: &Path| crate::paths::name(path).starts_with('.');
    files.retain(|it| it.extension().is_some_and(|it| it == EXTENSION) && !is_hidden(it));
    files
}
