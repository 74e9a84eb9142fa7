//! Turns compiled kernels into typed Rust.
//!
//! The shipped images decide what exists (`inventory`). The debug information of one `-G` compile
//! adds names and types (`dwarf`, `types`, `signature`). `tree` gives everything a place and a
//! Rust name, and `emit` writes the text. All of it is pure, and the result holds no absolute path
//! or line number, so it can be cached by its inputs.

mod cpp_name;
mod dwarf;
mod emit;
mod error;
mod identifier;
mod inventory;
mod pairing;
mod passes;
mod signature;
mod symbol;
mod tree;
mod types;

pub(crate) use error::BindError;
pub(crate) use inventory::is_named;

use crate::options::AllowedEmpty;
use fatbin_arch::{Arch, CudaVersion, Image};
use inventory::Inventory;

/// The flags of the debug pass. Without the last two, the front end discards the definition of a
/// struct that device code only points to.
pub(crate) const DEBUG_FLAGS: [&str; 3] = ["-G", "-Xcicc", "--no_remove_unneeded_entities"];

/// Everything that one call of `Build::compile` made.
pub(crate) struct Request<'a> {
    /// The name given to `Build::compile`.
    pub name: &'a str,
    pub toolkit: CudaVersion,
    /// The crate-wide plan.
    pub images: &'a [Image],
    pub files: &'a [File<'a>],
    pub allowed_empty: &'a AllowedEmpty,
    /// Generate the types alone, for documentation. The text is then the same on every machine,
    /// compiles only where `DOCS_RS` is set, and cannot be launched.
    pub placeholder: bool,
}

/// One source file, or the whole program after a device link.
pub(crate) struct File<'a> {
    /// As shown to users: `cuda/a/k.cu`.
    pub source: &'a str,
    /// The raw path of its module: `["a", "k"]`.
    pub module: &'a [String],
    /// Relative to `OUT_DIR`.
    pub fatbinary: &'a str,
    pub units: &'a [Unit<'a>],
    /// The debug pass for the greatest architecture among `units`.
    pub debug: Debug<'a>,
    /// A cubin for each of [`debug_targets`], in order. An empty one did not compile.
    pub more_debug: &'a [&'a [u8]],
}

/// The result of the debug pass.
pub(crate) enum Debug<'a> {
    Cubin(&'a [u8]),
    /// What nvcc said.
    Failed(&'a str),
    /// The input was PTX.
    NotApplicable,
}

/// One file compiled for one architecture.
pub(crate) struct Unit<'a> {
    pub arch: Arch,
    /// What is shipped from this unit.
    pub images: &'a [Image],
    /// Whether its source may declare other types than that of the higher targets.
    pub sees_other_types: bool,
    pub ptx: &'a [u8],
    pub cubin: &'a [u8],
}

/// The generated Rust, and what the user should know about it.
pub(crate) struct Bindings {
    pub rust: String,
    pub warnings: Vec<String>,
    /// The symbols of all kernels. The cache does not keep them.
    pub symbols: Vec<String>,
}

pub(crate) fn generate(request: &Request<'_>) -> Result<Bindings, BindError> {
    let mut types = types::Registry::default();
    let mut warnings = Vec::new();
    let mut files = Vec::new();
    for file in request.files {
        let mut inventory = Inventory::read(file)?;
        inventory.allow_empty(request.allowed_empty);
        files.push(signature::bind(
            file,
            &inventory,
            &mut types,
            &mut warnings,
        )?);
    }
    let types = types.lay_out();
    let tree = tree::Tree::new(&files, &types)?;
    let rust = emit::text(request, &tree, &types);
    let kernels = files.iter().flat_map(|file| &file.kernels);
    let symbols = kernels.flat_map(|kernel| kernel.symbols.clone()).collect();
    Ok(Bindings {
        rust,
        warnings,
        symbols,
    })
}

/// The further targets to compile with `-G`, for what the first debug pass did not describe.
pub(crate) fn debug_targets(file: &File<'_>) -> Result<Vec<Arch>, BindError> {
    if file.units.len() < 2 {
        return Ok(Vec::new());
    }
    Ok(passes::further_targets(file, &Inventory::read(file)?))
}
