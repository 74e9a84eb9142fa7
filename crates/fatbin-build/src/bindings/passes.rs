//! The debug passes of one file: which are needed, and what each describes.

use super::dwarf::{Dwarf, Entry, EntryId};
use super::inventory::{Inventory, Item};
use super::symbol::{Key, Keys};
use super::{Debug, File};
use fatbin_arch::{Arch, ptx};
use std::collections::HashMap;

/// The file compiled with `-G` for one target.
pub(super) struct Pass<'a> {
    pub arch: Arch,
    pub dwarf: Dwarf<'a>,
    entries: HashMap<Key, EntryId>,
}

impl<'a> Pass<'a> {
    fn read(arch: Arch, cubin: &'a [u8], keys: &Keys) -> Result<Self, String> {
        let dwarf = Dwarf::read(cubin)?;
        let entries = dwarf
            .symbols
            .iter()
            .map(|&(symbol, id)| (keys.of(symbol), id));
        Ok(Self {
            arch,
            entries: entries.collect(),
            dwarf,
        })
    }

    pub fn describes(&self, key: &Key) -> Option<&Entry<'a>> {
        self.dwarf.get(*self.entries.get(key)?)
    }
}

/// The pass for the greatest target, or why there is none although the file is CUDA C++.
fn first<'a>(file: &File<'a>, keys: &Keys) -> Result<Option<Pass<'a>>, String> {
    match (&file.debug, file.units.iter().map(|unit| unit.arch).max()) {
        (Debug::Cubin(cubin), Some(arch)) => Pass::read(arch, cubin, keys).map(Some),
        (Debug::Failed(words), _) => Err((*words).to_owned()),
        _ => Ok(None),
    }
}

/// Every pass that gave a result, or why the first did not.
pub(super) fn all<'a>(file: &File<'a>, inventory: &Inventory<'_>) -> Result<Vec<Pass<'a>>, String> {
    let Some(first) = first(file, &inventory.keys)? else {
        return Ok(Vec::new());
    };
    let further = after(&first, file, inventory)
        .into_iter()
        .zip(file.more_debug);
    let further = further.filter_map(|(arch, cubin)| Pass::read(arch, cubin, &inventory.keys).ok());
    Ok(std::iter::once(first).chain(further).collect())
}

pub(super) fn further_targets(file: &File<'_>, inventory: &Inventory<'_>) -> Vec<Arch> {
    match first(file, &inventory.keys) {
        Ok(Some(first)) => after(&first, file, inventory),
        _ => Vec::new(),
    }
}

fn after(first: &Pass<'_>, file: &File<'_>, inventory: &Inventory<'_>) -> Vec<Arch> {
    let kernels = inventory
        .kernels
        .iter()
        .map(|kernel| better_targets(first, kernel));
    let variables =
        inventory
            .variables
            .iter()
            .map(|variable| match variable.built_for(first.arch) {
                Some(_) => Vec::new(),
                None => variable
                    .builds
                    .iter()
                    .map(|build| build.unit.arch)
                    .collect(),
            });
    let mut choices: Vec<_> = kernels
        .chain(variables)
        .filter(|choice| !choice.is_empty())
        .collect();
    // What has the fewest choices decides first, since its pass may serve the rest.
    choices.sort_by_key(Vec::len);
    let apart = file.units.iter().filter(|unit| unit.sees_other_types);
    let mut targets: Vec<_> = apart.map(|unit| unit.arch).collect();
    for choice in choices {
        if !choice.iter().any(|arch| targets.contains(arch)) {
            targets.push(choice[0]);
        }
    }
    targets
}

/// The targets whose pass would say more about a kernel than the first does.
fn better_targets(first: &Pass<'_>, kernel: &Item<'_, ptx::Kernel<'_>>) -> Vec<Arch> {
    let used = |kernel: &ptx::Kernel<'_>| {
        kernel
            .used_parameters()
            .into_iter()
            .filter(|&used| used)
            .count()
    };
    let mut builds: Vec<_> = kernel.builds.iter().collect();
    match (kernel.built_for(first.arch), first.describes(&kernel.key)) {
        (None, _) => builds.retain(|build| !build.ptx.is_empty || kernel.is_empty_everywhere()),
        // A `__grid_constant__` parameter is described only where it is used.
        (Some(there), Some(entry)) if entry.children.len() < there.parameters.len() => {
            let used_there = used(there);
            builds.retain(|build| used(&build.ptx) > used_there);
        }
        (Some(_), _) => builds.clear(),
    }
    builds.iter().map(|build| build.unit.arch).collect()
}
