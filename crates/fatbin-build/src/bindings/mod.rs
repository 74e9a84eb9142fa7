//! Turns compiled kernels into typed Rust.
//!
//! The shipped images decide what exists (`inventory`). A `-G` compile for each target
//! adds names and types (`read`, `types`, `signature`, `constant`). `variants` makes one file of a
//! source's variants, `generic` gathers instances and families, `tree` gives everything a place and a Rust name,
//! and `emit` writes the text. All of it is pure, and the result holds no absolute path
//! or line number, so it can be cached by its inputs.

mod allowed_empty;
mod constant;
mod cpp_name;
mod emit;
mod generic;
mod identifier;
mod inventory;
mod nicknames;
mod read;
mod refusals;
mod request;
mod signature;
mod symbol;
mod tree;
mod types;
mod variants;
mod wishes;

pub(crate) use allowed_empty::AllowedEmpty;
pub(crate) use emit::{library, placeholder};
pub(crate) use read::{Description, Dialect, Questions, Reach, Section};
pub(crate) use request::{Evidence, File, Part, Request, Unit, Units};

use crate::{Result, bundle::Interface, error};
use inventory::Inventory;
use signature::BoundFile;
use types::Registry;

/// The generated Rust, and what the user should know about it.
pub(crate) struct Bindings {
    pub rust: String,
    pub warnings: Vec<String>,
}

pub(crate) fn generate(request: &Request<'_>) -> Result<Bindings> {
    let mut types = Registry::new(request.c_char_is_signed);
    let mut warnings = Vec::new();
    let mut files = Vec::new();
    for variants in request.files.chunk_by(|a, b| a.source == b.source) {
        let mut each = Vec::new();
        for file in variants {
            let (allowed, mut own) = (request.allowed_empty, Vec::new());
            each.push((bind(file, allowed, &mut types, &mut own, None)?, own));
        }
        files.push(variants::merge(each, &types, &mut warnings)?);
    }
    let types = types.lay_out();
    let mut uses = Vec::new();
    for file in &files {
        uses.extend(tree::uses(&file.kernels, &file.variables, &types));
    }
    let records = generic::Records::new(&uses, &types, request.long_bytes);
    let generics = files
        .iter()
        .map(|file| generic::gather(file, &records, request.long_bytes));
    let generics = generics.collect::<Result<Vec<_>>>()?;
    let tree = tree::Tree::new(&files, &generics, &records, &types)?;
    let rust = emit::kernels(request, &tree, &types);
    let kernels = files.iter().flat_map(|file| &file.kernels);
    let symbols = Vec::from_iter(kernels.flat_map(|kernel| &kernel.symbols));
    request.allowed_empty.check(&symbols)?;
    Ok(Bindings { rust, warnings })
}

/// All that is needed to generate a compiled file's bindings again, with no compiler.
pub(crate) fn interface(file: &File<'_>, allowed_empty: AllowedEmpty<'_>) -> Result<Interface> {
    let (mut interface, types) = (Interface::default(), &mut Registry::new(true));
    bind(
        file,
        allowed_empty,
        types,
        &mut Vec::new(),
        Some(&mut interface),
    )?;
    Ok(interface)
}

fn bind<'a>(
    file: &'a File<'a>,
    allowed_empty: AllowedEmpty<'_>,
    types: &mut Registry,
    warnings: &mut Vec<String>,
    interface: Option<&mut Interface>,
) -> Result<BoundFile<'a>> {
    match file.code {
        Evidence::Compiled(code) => {
            let units = code.read()?;
            let mut inventory = Inventory::read(file.source, &units)?;
            inventory.allow_empty(allowed_empty);
            signature::bind(file, &units, &inventory, types, warnings, interface)
        }
        Evidence::Stored(stored) => signature::restore(file, stored, types).ok_or_else(|| {
            let source = file.source;
            error!(
                Prebuilt,
                "the prebuilt description of {source} contradicts itself"
            )
        }),
    }
}
