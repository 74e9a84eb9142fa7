//! Turns compiled kernels into typed Rust.
//!
//! The shipped images decide what exists (`inventory`). A `-G` compile for each target
//! adds names and types (`read`, `types`, `signature`, `constant`). `generic` gathers instances and
//! families, `tree` gives everything a place and a Rust name,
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
mod wishes;

pub(crate) use allowed_empty::AllowedEmpty;
pub(crate) use emit::library;
pub(crate) use read::{Description, Dialect, Questions, Reach, Section};
pub(crate) use request::{File, Part, Request, Unit, Units};

use crate::Result;
use inventory::Inventory;

/// The generated Rust, and what the user should know about it.
pub(crate) struct Bindings {
    pub rust: String,
    pub warnings: Vec<String>,
}

pub(crate) fn generate(request: &Request<'_>) -> Result<Bindings> {
    let mut types = types::Registry::new(request.c_char_is_signed);
    let mut warnings = Vec::new();
    let mut files = Vec::new();
    for file in request.files {
        let units = file.code.read()?;
        let mut inventory = Inventory::read(file.source, &units)?;
        inventory.allow_empty(request.allowed_empty);
        files.push(signature::bind(
            file,
            &units,
            &inventory,
            &mut types,
            &mut warnings,
        )?);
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
