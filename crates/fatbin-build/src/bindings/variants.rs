//! Makes one file, and so one Rust module, of the variants of a source.
//!
//! Their kernels stay apart, and `generic` gathers them. A variable or a constant becomes one item.

use super::File;
use super::constant::{Constant, Value};
use super::signature::{BoundFile, Kernel, Origin, Variable};
use super::types::Registry;
use crate::config::Variant;
use crate::{Result, error};
use fatbin_arch::code::Space;

/// All empty, unless the source has variants.
#[derive(Default)]
pub(super) struct Variants<'a> {
    pub files: Vec<&'a File<'a>>,
    /// The constants that differ between them, with a value for each.
    pub constants: Vec<(Constant, Vec<Value>)>,
    /// Each variable, and the positions of those that have it.
    holders: Vec<(String, Vec<usize>)>,
}

impl Variants<'_> {
    /// The one that `kernel` is from, and its position.
    pub fn of(&self, kernel: &Kernel) -> Option<(usize, &Variant)> {
        let label = kernel.origin.module.first()?;
        let mut all = self.files.iter().map(|it| it.variant).enumerate();
        all.find(|(_, it)| it.label() == *label)
    }

    /// The positions of those that have `variable`. A plain file counts as the first.
    pub fn holders(&self, variable: &Variable) -> &[usize] {
        let found = self
            .holders
            .iter()
            .find(|it| it.0 == variable.origin.symbol);
        found.map_or(&[0], |it| &it.1)
    }
}

impl BoundFile<'_> {
    /// The raw path of its Rust module.
    pub fn module(&self) -> &[String] {
        let labels = usize::from(!self.file.variant.is_plain());
        &self.file.module[..self.file.module.len() - labels]
    }
}

/// `each` has a plain file alone, or all the variants of one, with their warnings.
pub(super) fn merge<'a>(
    each: Vec<(BoundFile<'a>, Vec<String>)>,
    types: &Registry,
    warnings: &mut Vec<String>,
) -> Result<BoundFile<'a>> {
    // `#if` is how a source leaves a combination out, so that is nothing to warn of.
    let is_empty = |it: &BoundFile<'_>| it.kernels.is_empty();
    let all_are_empty = each.iter().all(|it| is_empty(&it.0));
    let (mut files, own): (Vec<_>, Vec<_>) = each.into_iter().unzip();
    let told = files
        .iter()
        .zip(own)
        .filter(|it| all_are_empty || !is_empty(it.0));
    warnings.extend(told.flat_map(|it| it.1));
    if files[0].file.variant.is_plain() {
        return Ok(files.remove(0));
    }
    let mut merged = BoundFile {
        file: files[0].file,
        images: files[0].images.clone(),
        kernels: Vec::new(),
        variables: Vec::new(),
        constants: Vec::new(),
        variants: Variants::default(),
    };
    merged.variants.files = files.iter().map(|it| it.file).collect();
    for at in 0..files[0].constants.len() {
        merged.add_constant(Vec::from_iter(files.iter().map(|it| &it.constants[at])))?;
    }
    for (position, bound) in files.into_iter().enumerate() {
        let module = vec![bound.file.variant.label()];
        merged
            .kernels
            .extend(bound.kernels.into_iter().map(|kernel| Kernel {
                origin: Origin {
                    module: module.clone(),
                    ..kernel.origin
                },
                ..kernel
            }));
        for variable in bound.variables {
            merged.add_variable(position, variable, types)?;
        }
    }
    Ok(merged)
}

impl BoundFile<'_> {
    /// `each` has it as each variant does.
    fn add_constant(&mut self, each: Vec<&Constant>) -> Result<()> {
        let (first, files) = (each[0], &self.variants.files);
        if let Some(at) = each.iter().position(|it| it.value.ty != first.value.ty) {
            let [a, b] =
                [0, at].map(|at| format!("{} with {}", each[at].value.ty, files[at].variant));
            let (name, source) = (&first.name, self.file.source);
            return Err(
                error!(Bindings, "constant `{name}` of {source} is {a}, but {b}")
                    .help("give it one type in all variants"),
            );
        }
        let values = Vec::from_iter(each.iter().map(|it| it.value.clone()));
        match values.iter().all(|it| *it == first.value) {
            true => self.constants.push(first.clone()),
            false => self.variants.constants.push((first.clone(), values)),
        }
        Ok(())
    }

    /// Each variant is loaded by itself, and has its own copy. One `Variable` can set them all, but
    /// could not carry what a kernel writes in one over to the others.
    fn add_variable(&mut self, position: usize, new: Variable, types: &Registry) -> Result<()> {
        let (name, source) = (new.name.qualified(), self.file.source);
        let next_step =
            "pass it to the kernels as a parameter, or make the macro a template's argument";
        if new.space == Space::Global {
            return Err(error!(
                Bindings,
                "{source} has `variants` and the `__device__` variable `{name}`, of which each \
                 variant would see its own copy"
            )
            .help(next_step));
        }
        let holders = &mut self.variants.holders;
        let Some(at) = holders.iter().position(|it| it.0 == new.origin.symbol) else {
            holders.push((new.origin.symbol.clone(), vec![position]));
            self.variables.push(new);
            return Ok(());
        };
        let known = &mut self.variables[at];
        if types.difference(&known.ty, &new.ty).is_some() {
            let [a, b] = [holders[at].1[0], position].map(|at| self.variants.files[at].variant);
            return Err(error!(
                Bindings,
                "variable `{name}` of {source} has one type with {a}, and another with {b}"
            )
            .help(next_step));
        }
        holders[at].1.push(position);
        for symbol in new.symbols {
            if !known.symbols.contains(&symbol) {
                known.symbols.push(symbol);
            }
        }
        Ok(())
    }
}
