//! Writes what only a file with variants has, and the lists of siblings for the tuner.

use super::Writer;
use super::text::code;
use crate::bindings::identifier::Scope;
use crate::bindings::signature::Kernel;
use crate::bindings::tree::{Module, NamedGeneric, Placed};
use crate::bindings::wishes;

/// A balanced tree of pairs, since rustc follows a long list only so deep.
fn list(kernels: &[String]) -> String {
    match kernels {
        [only] => format!("::fatbin::abi::One<{only}>"),
        _ => {
            let (front, back) = kernels.split_at(kernels.len() / 2);
            format!("({}, {})", list(front), list(back))
        }
    }
}

impl Writer<'_> {
    /// The path to the `MODULE` of a file's variant. The first has the file's own.
    pub(super) fn module_of(&self, file: &Placed<'_>, variant: usize) -> String {
        match variant {
            0 => self.path_to(file, "MODULE"),
            _ => self.path_to(file, &format!("__variant_{variant}::MODULE")),
        }
    }

    pub(super) fn other_variants(&mut self, placed: &Placed<'_>) {
        for (at, file) in placed.bound.variants.files.iter().enumerate().skip(1) {
            self.out.open(format!("pub(crate) mod __variant_{at}"));
            self.embed(file, None);
            self.out.close();
        }
    }

    /// What messages and reports call it: `gemm<float, TILE=16>`.
    pub(super) fn display(&self, kernel: &Kernel, file: usize) -> String {
        let name = kernel.name.qualified();
        let Some((_, variant)) = self.tree.files[file].bound.variants.of(kernel) else {
            return name;
        };
        match name.strip_suffix('>') {
            Some(open) => format!("{}, {variant}>", open.trim_end()),
            None => format!("{name}<{variant}>"),
        }
    }

    /// Gives a generic struct the constants that differ between variants. `header` starts its `impl`.
    pub(super) fn varying_constants(&mut self, named: &NamedGeneric<'_>, header: &str) {
        let variants = &self.tree.files[named.file].bound.variants;
        let Some((last, others)) = variants.files.split_last() else {
            return;
        };
        let macros = &named.parameters[named.parameters.len() - last.variant.0.len()..];
        let wishes = variants
            .constants
            .iter()
            .map(|it| wishes::of_constant(&it.0));
        let names = Scope::default().assign(&Vec::from_iter(wishes));
        for ((constant, values), granted) in variants.constants.iter().zip(names) {
            let arms = others.iter().zip(values).map(|(file, value)| {
                let pattern = Vec::from_iter(file.variant.0.iter().map(|it| it.1));
                format!("{pattern:?} => {}, ", value.text)
            });
            self.out
                .line("#[allow(dead_code, nonstandard_style, clippy::all)]");
            self.out.open(header);
            self.out.doc(format!(
                "The value of {} in this variant.",
                code(&constant.name)
            ));
            self.out.line(format!(
                "pub const {}: {} = match [{}] {{ {}_ => {} }};",
                granted.name,
                constant.value.ty,
                macros.join(", "),
                String::from_iter(arms),
                values[others.len()].text
            ));
            self.out.close();
        }
    }

    pub(super) fn siblings(&mut self, module: &Module<'_>) {
        for group in module.generics.iter().flat_map(|it| it.item.siblings()) {
            let lifetime = super::lifetime(self.borrows(group[0]));
            let names = Vec::from_iter(group.iter().filter_map(|&kernel| {
                let named = module
                    .kernels
                    .iter()
                    .find(|it| std::ptr::eq(it.item, kernel))?;
                Some(format!("{}{lifetime}", named.name))
            }));
            let (all, names) = (list(&names), names.join(", "));
            self.out
                .line(format!("::fatbin::__siblings!(<'a> {all}: {names},);"));
        }
    }
}
