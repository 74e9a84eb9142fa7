//! A file's kernels, variables and constants, to a bundle and back.
//!
//! The targets were compared before anything was stored, so one description of each item is kept.

use super::{
    Binder, BoundFile, DefinitionId, Kernel, Origin, Variable, from_ptx, parameters, variable_type,
};
use crate::bindings::{
    File,
    constant::{Constant, Value},
    cpp_name::CppName,
    inventory::{Inventory, Item},
    read::{Dwarf, Excerpt, kernel_of_constant},
    types::{Lowering, Registry, Type},
};
use crate::bundle::{self, Blob, Interface};
use fatbin_arch::code::Space;
use fatbin_arch::ptx::{Class, Declaration};

const CLASSES: [(Class, &str); 5] = [
    (Class::Bits, "b"),
    (Class::Unsigned, "u"),
    (Class::Signed, "s"),
    (Class::Float, "f"),
    (Class::Pointer, "ptr"),
];

impl Binder<'_> {
    /// `bound` must still be in the order of `inventory`.
    pub(super) fn store(&self, inventory: &Inventory<'_>, bound: &BoundFile<'_>) -> Interface {
        let mut excerpt = Excerpt::default();
        let kernels = inventory.kernels.iter().zip(&bound.kernels);
        let kernels = Vec::from_iter(kernels.map(|(item, kernel)| {
            let declared = item.builds[0].ptx.parameters.iter();
            let template = kernel.template.iter().flatten();
            bundle::Kernel {
                symbol: store_symbol(&kernel.origin, &kernel.symbols),
                images: kernel.images.clone(),
                parameters: declared.map(store_declaration).collect(),
                entry: self.entry(item, &mut excerpt),
                comment: kernel.comment.clone(),
                template: Vec::from_iter(template.map(|(arch, it)| bundle::Definition {
                    target: Some(*arch),
                    text: it.pass as u64,
                    position: it.position as u64,
                })),
            }
        }));
        let variables = Vec::from_iter(inventory.variables.iter().filter_map(|item| {
            let (symbols, (space, declared)) = (item.symbols(), &item.builds[0].ptx);
            let variable = bound.variables.iter().find(|it| it.symbols == symbols)?;
            Some(bundle::Variable {
                symbol: store_symbol(&variable.origin, &symbols),
                is_constant: *space == Space::Constant,
                declaration: store_declaration(declared),
                entry: self.entry(item, &mut excerpt),
            })
        }));
        let constants = bound.constants.iter();
        let constants = constants.filter_map(|it| self.store_constant(it, &mut excerpt));
        Interface {
            images: bound.images.clone(),
            kernels,
            variables,
            constants: constants.collect(),
            entries: excerpt.entries,
        }
    }

    fn entry<T>(&self, item: &Item<'_, T>, excerpt: &mut Excerpt) -> Option<u64> {
        let (pass, dwarf, entry) = self.described(item)?;
        Some(excerpt.add(pass, dwarf, entry))
    }

    fn store_constant(&self, bound: &Constant, excerpt: &mut Excerpt) -> Option<bundle::Constant> {
        let passes = self.passes.iter().enumerate();
        let mut passes = passes.filter(|(_, it)| it.module() == bound.module);
        passes.find_map(|(index, pass)| {
            let (names, dwarf) = (pass.part.constants, pass.lowering.dwarf);
            let position = names.iter().position(|it| *it == bound.name)?;
            let entry = dwarf.describes(&kernel_of_constant(position))?;
            Some(bundle::Constant {
                name: bound.name.clone(),
                module: bound.module.clone(),
                entry: excerpt.add(index, dwarf, entry),
                value: Blob(pass.replies.constant(position)?.to_vec()),
            })
        })
    }
}

/// `None` if the interface contradicts itself.
pub(in crate::bindings) fn restore<'a>(
    file: &'a File<'a>,
    interface: &Interface,
    types: &mut Registry,
) -> Option<BoundFile<'a>> {
    let dwarf = Dwarf::restore(&interface.entries);
    let lowering = &mut Lowering::new(&dwarf);
    let kernels = interface.kernels.iter();
    let kernels = Option::from_iter(kernels.map(|it| kernel(it, lowering, types)))?;
    let variables = interface.variables.iter();
    let variables = Option::from_iter(variables.map(|it| variable(it, lowering, types)))?;
    let constants = interface.constants.iter().map(|it| {
        Some(Constant {
            name: it.name.clone(),
            module: it.module.clone(),
            value: Value::described(dwarf.at(it.entry)?, &it.value.0, lowering, types)?,
        })
    });
    let bound = BoundFile {
        file,
        images: interface.images.clone(),
        kernels,
        variables,
        constants: Option::from_iter(constants)?,
        variants: Default::default(),
    };
    Some(bound.arranged())
}

fn kernel(
    stored: &bundle::Kernel,
    lowering: &mut Lowering<'_>,
    types: &mut Registry,
) -> Option<Kernel> {
    let declared = Option::<Vec<_>>::from_iter(stored.parameters.iter().map(declaration))?;
    let template = stored.template.iter().map(|it| {
        let (pass, position) = (it.text as usize, it.position as usize);
        Some((it.target?, DefinitionId { pass, position }))
    });
    Some(Kernel {
        name: CppName::of(&stored.symbol.plain),
        origin: origin(&stored.symbol),
        symbols: stored.symbol.spellings.clone(),
        images: stored.images.clone(),
        parameters: match stored.entry {
            Some(entry) => parameters(&declared, lowering.dwarf.at(entry)?, lowering, types)?,
            None => from_ptx(&declared),
        },
        comment: stored.comment.clone(),
        place: place(stored.entry, lowering.dwarf),
        template: Some(Option::<Vec<_>>::from_iter(template)?).filter(|it| !it.is_empty()),
    })
}

fn variable(
    stored: &bundle::Variable,
    lowering: &mut Lowering<'_>,
    types: &mut Registry,
) -> Option<Variable> {
    let name = CppName::of(&stored.symbol.plain);
    let declared = declaration(&stored.declaration)?;
    let (ty, cpp) = match stored.entry {
        Some(entry) => {
            let entry = lowering.dwarf.at(entry)?;
            let (ty, cpp) = variable_type(&name.name, &declared, entry, lowering, types)?;
            (ty, Some(cpp))
        }
        None => (Type::of_ptx_variable(&declared), None),
    };
    Some(Variable {
        name,
        origin: origin(&stored.symbol),
        symbols: stored.symbol.spellings.clone(),
        space: match stored.is_constant {
            true => Space::Constant,
            false => Space::Global,
        },
        ty,
        cpp,
        place: place(stored.entry, lowering.dwarf),
    })
}

fn place(entry: Option<u64>, dwarf: &Dwarf<'_>) -> Option<String> {
    dwarf.place(dwarf.at(entry?)?)
}

fn store_symbol(origin: &Origin, spellings: &[String]) -> bundle::Symbol {
    bundle::Symbol {
        plain: origin.symbol.clone(),
        spellings: spellings.to_vec(),
        module: origin.module.clone(),
    }
}

fn origin(symbol: &bundle::Symbol) -> Origin {
    Origin {
        symbol: symbol.plain.clone(),
        module: symbol.module.clone(),
    }
}

fn store_declaration(declared: &Declaration<'_>) -> bundle::Declaration {
    let class = CLASSES.iter().find(|it| it.0 == declared.class);
    bundle::Declaration {
        class: class.map_or("", |it| it.1).to_owned(),
        element_bytes: declared.element_bytes,
        bytes: declared.bytes,
        align: declared.align,
        is_array: declared.is_array,
    }
}

fn declaration(stored: &bundle::Declaration) -> Option<Declaration<'static>> {
    Some(Declaration {
        name: "",
        class: CLASSES.iter().find(|it| it.1 == stored.class)?.0,
        element_bytes: Some(stored.element_bytes).filter(|it| it.is_power_of_two())?,
        bytes: stored.bytes,
        align: Some(stored.align).filter(|it| it.is_power_of_two())?,
        is_array: stored.is_array,
    })
}
