//! The settings that one file can have of its own.

use super::Swept;
use crate::lean::{Arrange, Gather};
use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

/// Settings for one file, on top of those of the whole build. See [`crate::Build::file_with`].
#[derive(Clone, Debug, Default)]
pub struct FileOptions {
    pub(crate) includes: Vec<PathBuf>,
    pub(crate) defines: BTreeMap<String, Option<String>>,
    pub(crate) flags: Vec<String>,
    pub(crate) archs: Option<String>,
    pub(crate) denies_spills: Option<bool>,
    pub(crate) instances: Vec<String>,
    pub(crate) constants: Vec<String>,
    pub(crate) families: Vec<Family>,
    pub(crate) swept: Vec<Swept>,
}

/// Kernels that are to share one generic struct. See [`crate::Build::family`].
#[derive(Clone, Debug)]
pub(crate) struct Family {
    pub name: String,
    pub kernels: Vec<String>,
}

impl FileOptions {
    /// Adds a folder to search for headers.
    pub fn include(&mut self, folder: impl AsRef<Path>) -> &mut Self {
        self.includes.push(folder.as_ref().to_owned());
        self
    }

    /// Defines a macro, in place of the build's macro of that name. For several values, see
    /// [`crate::Build::variants`].
    pub fn define<'a>(&mut self, name: &str, value: impl Into<Option<&'a str>>) -> &mut Self {
        self.defines
            .insert(name.to_owned(), value.into().map(str::to_owned));
        self
    }

    /// Adds an argument for nvcc, after those of the build.
    pub fn flag(&mut self, flag: impl Into<String>) -> &mut Self {
        self.flags.push(flag.into());
        self
    }

    /// Builds this file for these targets alone, whatever the environment says. An `a` or `f`
    /// target gets no PTX fallback here.
    pub fn only_archs(&mut self, targets: impl ToString) -> &mut Self {
        self.archs = Some(targets.to_string());
        self
    }

    /// Makes it an error if a kernel of this file spills registers, or exempts the file from
    /// [`crate::Build::deny_spills`].
    pub fn deny_spills(&mut self, denied: bool) -> &mut Self {
        self.denies_spills = Some(denied);
        self
    }

    /// These settings, then `more` on top of them.
    pub(crate) fn and(&self, more: &Self) -> Self {
        let mut constants = [&self.constants[..], &more.constants].concat();
        constants.arrange();
        constants.dedup();
        Self {
            includes: [&self.includes[..], &more.includes].concat(),
            defines: self
                .defines
                .clone()
                .into_iter()
                .chain(more.defines.clone())
                .gather(),
            flags: [&self.flags[..], &more.flags].concat(),
            archs: more.archs.clone().or(self.archs.clone()),
            denies_spills: more.denies_spills.or(self.denies_spills),
            instances: [&self.instances[..], &more.instances].concat(),
            constants,
            families: [&self.families[..], &more.families].concat(),
            swept: [&self.swept[..], &more.swept].concat(),
        }
    }
}

/// One glob pattern, or a list of them.
pub trait Patterns {
    /// The patterns.
    fn into_patterns(self) -> Vec<String>;
}

impl Patterns for &str {
    fn into_patterns(self) -> Vec<String> {
        vec![self.to_owned()]
    }
}

impl<T: AsRef<str>> Patterns for &[T] {
    fn into_patterns(self) -> Vec<String> {
        self.iter()
            .map(|pattern| pattern.as_ref().to_owned())
            .collect()
    }
}

impl<T: AsRef<str>, const N: usize> Patterns for [T; N] {
    fn into_patterns(self) -> Vec<String> {
        self.as_slice().into_patterns()
    }
}

impl<T: AsRef<str>, const N: usize> Patterns for &[T; N] {
    fn into_patterns(self) -> Vec<String> {
        self.as_slice().into_patterns()
    }
}
