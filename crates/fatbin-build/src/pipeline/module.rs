//! Compiled device code, by module and target.

use crate::{
    engine::Stored,
    nvcc::Recipe,
    steps::{Checking, Code, Compiled, Packing},
};
use fatbin_arch::{Arch, Image};

/// What becomes one fatbinary and one Rust module: a source, or all of them linked.
pub(super) struct Module<'a> {
    pub name: &'a str,
    /// What reports call it, which tells variants apart.
    pub title: &'a str,
    pub path: Vec<String>,
    /// The sources that it is made of.
    pub recipes: &'a [Recipe],
    /// In ascending order of architecture.
    pub targets: Vec<Target>,
}

/// A module's code for one architecture.
pub(super) struct Target {
    pub arch: Arch,
    /// Which of its two forms go into the fatbinary.
    pub shipped: Vec<Image>,
    pub code: Compiled<Code>,
    /// After a device link, what was linked: one for each source.
    pub linked_from: Vec<Compiled<Code>>,
    /// The code with bounds checks, which is then shipped in place of the plain code.
    pub checked: Option<Stored<Code>>,
}

pub(super) fn file_name(module: &[String]) -> String {
    format!("{}.fatbin", module.join("/"))
}

/// Where generated code finds a module's fatbinary, from `OUT_DIR`.
pub(crate) fn embedded_file(build: &str, module: &[String]) -> String {
    format!("fatbin/{build}/images/{}", file_name(module))
}

impl Module<'_> {
    /// Each source, with what it was compiled to for `target`.
    pub fn parts<'a>(
        &'a self,
        target: &'a Target,
    ) -> impl Iterator<Item = (&'a Recipe, &'a Compiled<Code>)> {
        self.recipes.iter().zip(match &target.linked_from[..] {
            [] => std::slice::from_ref(&target.code),
            parts => parts,
        })
    }

    pub fn checking<'a>(&'a self, target: &'a Target) -> Checking<'a> {
        let parts = self.parts(target);
        Checking {
            name: self.title,
            arch: target.arch,
            plain: &target.code.product,
            parts: parts.map(|(it, code)| (it, &code.product)).collect(),
        }
    }

    pub fn packing(&self, is_compact: bool) -> Packing<'_> {
        let images = self.targets.iter().flat_map(|target| {
            let code = target.checked.as_ref().unwrap_or(&target.code.product);
            target.shipped.iter().map(move |&image| (image, code))
        });
        Packing {
            name: self.title,
            sample: (&self.recipes[0], self.targets[0].arch),
            images: images.collect(),
            is_compact,
        }
    }
}
