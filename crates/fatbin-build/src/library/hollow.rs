//! Kernels whose body `#if __CUDA_ARCH__` removes on some targets.
//!
//! C++ launches them without a word, and the GPU records a run. A launcher may well avoid them
//! where they are empty, so this is no build error: `verify` refuses the run if it happens.

use crate::{
    Result,
    compile::{Recipe, Workshop},
    error::list,
    paths,
};
use fatbin_arch::{Arch, Image, ptx::Ptx};
use std::collections::BTreeMap;

pub(super) struct Hollow {
    pub symbol: String,
    /// The images of its file.
    pub images: Vec<Image>,
    pub empty_in: Vec<Arch>,
}

/// From a file's PTX for each target, a line for each such kernel: its symbol, then where it is
/// empty. This is stored with the object.
pub(crate) fn survey(workshop: &Workshop<'_>, doing: &str) -> Result<Vec<u8>> {
    let files = workshop.left("ptx");
    let targets = files.iter().map(|file| paths::read(file));
    let targets = targets.collect::<Result<Vec<_>>>()?;
    let mut kernels = BTreeMap::<&str, (bool, Vec<String>)>::new();
    for text in &targets {
        let ptx =
            Ptx::parse(text).map_err(|error| workshop.unplanned(doing, &error.to_string()))?;
        for kernel in ptx.kernels {
            let (has_a_body, empty_in) = kernels.entry(kernel.symbol).or_default();
            *has_a_body |= !kernel.is_empty;
            empty_in.extend(kernel.is_empty.then(|| ptx.target.to_string()));
        }
    }
    kernels.retain(|_, (has_a_body, empty_in)| *has_a_body && !empty_in.is_empty());
    let lines = kernels
        .iter()
        .map(|(symbol, (_, empty_in))| format!("{symbol} {}\n", empty_in.join(" ")));
    Ok(String::from_iter(lines).into_bytes())
}

pub(super) fn read(recipe: &Recipe, survey: &[u8], warnings: &mut Vec<String>) -> Vec<Hollow> {
    let survey = String::from_utf8_lossy(survey);
    let kernel = |line: &str| {
        let (symbol, archs) = line.split_once(' ')?;
        let empty_in = archs
            .split(' ')
            .filter_map(|arch| arch.parse().ok())
            .collect();
        Some(Hollow {
            symbol: symbol.to_owned(),
            images: recipe.images.iter().collect(),
            empty_in,
        })
    };
    let kernels: Vec<_> = survey.lines().filter_map(kernel).collect();
    if let [first, more @ ..] = &kernels[..] {
        let more = if more.is_empty() {
            String::new()
        } else {
            format!(", as are {} more on some target", more.len())
        };
        warnings.push(format!(
            "{}: kernel `{}` is empty for target {}{more}. A launch there does nothing and reports success; only `verify` with CUPTI notices.\n\
             Put `__trap();` in the `#else`, or leave the target out with `min_arch` or `only_archs`.",
            recipe.name, first.symbol, list(&first.empty_in)
        ));
    }
    kernels
}
