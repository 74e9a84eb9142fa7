//! Lists what the shipped images of one file hold, and checks that they agree.

use super::cpp_name::{CppName, is_the_users};
use super::symbol::{Key, Keys};
use super::{AllowedEmpty, Unit, refusals};
use crate::Result;
use crate::lean::Arrange;
use fatbin_arch::Image;
use fatbin_arch::code::Space;
use fatbin_arch::cubin::{self, Cubin};
use fatbin_arch::ptx::{self, Class, Declaration, Ptx};
use std::collections::{BTreeMap, HashMap};

/// ptxas aligns a parameter's address, and only this much alignment is common to the addresses
/// where all architectures start their parameters. Beyond it offsets differ between images,
/// which is harmless: the driver places each argument.
const PORTABLE_ALIGN: u64 = 16;

/// The kernels and variables of one file.
pub(super) struct Inventory<'a> {
    pub kernels: Vec<Item<'a, ptx::Kernel<'a>>>,
    pub variables: Vec<Item<'a, (Space, Declaration<'a>)>>,
}

/// A kernel or a variable.
pub(super) struct Item<'a, T> {
    pub key: Key,
    pub name: CppName,
    /// One for each target that has it, greatest first. Never empty.
    pub builds: Vec<Built<'a, T>>,
    may_be_empty: bool,
}

/// An item as it was compiled for one target.
pub(super) struct Built<'a, T> {
    pub unit: &'a Unit<'a>,
    pub symbol: &'a str,
    pub ptx: T,
}

impl<'a> Inventory<'a> {
    pub fn read(source: &str, units: &'a [Unit<'a>]) -> Result<Self> {
        let mut keys = Keys::default();
        let mut parsed = Vec::new();
        for unit in units {
            let unreadable = |cause| refusals::unreadable(source, unit.arch, cause);
            let cubin = Cubin::parse(&unit.cubin).map_err(unreadable)?;
            let kernels = cubin.kernels.iter().map(|kernel| kernel.symbol);
            keys.learn(kernels.chain(cubin.variables.iter().map(|variable| variable.symbol)));
            parsed.push((unit, cubin, Ptx::parse(&unit.ptx).map_err(unreadable)?));
        }
        parsed.arrange_by_key(|(unit, ..)| std::cmp::Reverse(unit.arch));

        let mut kernels: BTreeMap<Key, Vec<_>> = BTreeMap::new();
        let mut variables: BTreeMap<Key, Vec<_>> = BTreeMap::new();
        // What a linked cubin has beyond the PTX is the device runtime's own.
        for (unit, cubin, ptx) in parsed {
            let written = ptx.kernels.into_iter();
            let mut written: HashMap<_, _> = written.map(|k| (keys.of(k.symbol), k)).collect();
            for kernel in cubin.kernels {
                let (key, symbol) = (keys.of(kernel.symbol), kernel.symbol);
                let Some(ptx) = written.remove(&key) else {
                    continue;
                };
                if !table_agrees(&kernel.parameters, &ptx.parameters) {
                    let name = CppName::of(symbol).qualified();
                    return Err(refusals::misplaced(source, &name, unit.arch));
                }
                kernels
                    .entry(key)
                    .or_default()
                    .push(Built { unit, symbol, ptx });
            }
            let written = ptx.variables.into_iter();
            let mut written: HashMap<_, _> = written.map(|v| (keys.of(v.1.name), v)).collect();
            for variable in cubin.variables {
                let (key, symbol) = (keys.of(variable.symbol), variable.symbol);
                let Some(mut ptx) = written.remove(&key) else {
                    continue;
                };
                ptx.1.bytes = variable.bytes;
                variables
                    .entry(key)
                    .or_default()
                    .push(Built { unit, symbol, ptx });
            }
        }
        for builds in kernels.values_mut() {
            ptx::compare_targets(builds.iter_mut().map(|build| &mut build.ptx));
        }
        let (kernels, mut variables) = (items(kernels), items(variables));
        variables.retain(|variable| is_the_users(&variable.key.symbol));
        Ok(Self { kernels, variables })
    }

    pub fn allow_empty(&mut self, allowed: AllowedEmpty<'_>) {
        for kernel in &mut self.kernels {
            kernel.may_be_empty = kernel.builds.iter().any(|it| allowed.covers(it.symbol));
        }
    }
}

impl<T> Item<'_, T> {
    /// Every spelling of its symbol.
    pub fn symbols(&self) -> Vec<String> {
        let mut symbols: Vec<_> = self.builds.iter().map(|b| b.symbol.to_owned()).collect();
        symbols.arrange();
        symbols.dedup();
        symbols
    }
}

impl Item<'_, ptx::Kernel<'_>> {
    /// The images that it may be launched from: not those where it is empty, unless that is allowed.
    pub fn images(&self) -> Vec<Image> {
        let real = self
            .builds
            .iter()
            .filter(|build| self.may_be_empty || !build.ptx.is_empty);
        images_of(real.map(|build| build.unit))
    }
}

pub(super) fn images_of<'a>(units: impl Iterator<Item = &'a Unit<'a>>) -> Vec<Image> {
    let mut images: Vec<_> = units.flat_map(|unit| unit.images).copied().collect();
    images.arrange();
    images
}

/// Where each parameter starts when each is placed at the next multiple of its alignment.
pub(super) fn offsets(parameters: &[Declaration<'_>]) -> Vec<u64> {
    let place = |end: &mut u64, parameter: &Declaration<'_>| {
        let offset = end
            .checked_next_multiple_of(parameter.align)
            .unwrap_or(u64::MAX);
        *end = offset.saturating_add(parameter.bytes);
        Some(offset)
    };
    parameters.iter().scan(0, place).collect()
}

fn items<T>(found: BTreeMap<Key, Vec<Built<'_, T>>>) -> Vec<Item<'_, T>> {
    let item = |(key, builds): (Key, _)| Item {
        name: CppName::of(&key.symbol),
        key,
        builds,
        may_be_empty: false,
    };
    let mut items: Vec<_> = found.into_iter().map(item).collect();
    items.arrange_by(|a, b| a.name.cmp(&b.name));
    items
}

fn table_agrees(table: &[cubin::Parameter], declared: &[Declaration<'_>]) -> bool {
    let portable = declared
        .iter()
        .take_while(|p| p.align <= PORTABLE_ALIGN)
        .count();
    let sizes = table.iter().map(|parameter| u64::from(parameter.bytes));
    let places = table.iter().map(|parameter| u64::from(parameter.offset));
    sizes.eq(declared.iter().map(|parameter| parameter.bytes))
        && places.take(portable).eq(offsets(&declared[..portable]))
}

/// Whether PTX says that a value is a float, if it says either way.
pub(super) fn is_float(declaration: &Declaration<'_>) -> Option<bool> {
    (declaration.class != Class::Bits).then_some(declaration.class == Class::Float)
}

pub(super) fn check_targets_agree(source: &str, kernel: &Item<'_, ptx::Kernel<'_>>) -> Result<()> {
    for (index, first) in kernel.builds.iter().enumerate() {
        for second in &kernel.builds[index + 1..] {
            if let Some((subject, [a, b])) =
                difference(&first.ptx.parameters, &second.ptx.parameters)
            {
                let (name, sides) = (
                    kernel.name.qualified(),
                    [(second.unit.arch, b), (first.unit.arch, a)],
                );
                return Err(refusals::differs(source, &name, &subject, sides));
            }
        }
    }
    Ok(())
}

fn difference(a: &[Declaration<'_>], b: &[Declaration<'_>]) -> Option<(String, [String; 2])> {
    if a.len() != b.len() {
        let counts = [a, b].map(|list| list.len().to_string());
        return Some(("the number of parameters".to_owned(), counts));
    }
    let differ = |(a, b): (&Declaration<'_>, &Declaration<'_>)| {
        (a.bytes, a.align, a.is_array) != (b.bytes, b.align, b.is_array)
            || is_float(a).zip(is_float(b)).is_some_and(|(a, b)| a != b)
    };
    let index = a.iter().zip(b).position(differ)?;
    let describe = |found: Declaration<'_>| {
        let kind = match (found.is_array, is_float(&found)) {
            (true, _) => "a struct",
            (_, Some(true)) => "a float",
            (_, Some(false)) => "an integer or a pointer",
            (_, None) => "a value",
        };
        format!(
            "{kind} of {} bytes, aligned to {}",
            found.bytes, found.align
        )
    };
    Some((
        format!("parameter {}", index + 1),
        [a[index], b[index]].map(describe),
    ))
}
