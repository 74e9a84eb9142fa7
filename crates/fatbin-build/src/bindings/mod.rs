//! Turns compiled kernels into typed Rust.
//!
//! The shipped images decide what exists (`inventory`). A `-G` compile for each target
//! adds names and types (`read`, `types`, `signature`). `tree` gives everything a place and a
//! Rust name, and `emit` writes the text. All of it is pure, and the result holds no absolute path
//! or line number, so it can be cached by its inputs.

mod cpp_name;
mod emit;
mod error;
mod identifier;
mod inventory;
mod read;
mod signature;
mod symbol;
mod tree;
mod types;
mod wishes;

pub(crate) use error::BindError;
pub(crate) use inventory::is_named;
pub(crate) use read::{Description, Dialect, Questions, Reach, Section};

use crate::options::AllowedEmpty;
use fatbin_arch::{Arch, CudaVersion, Image};
use inventory::Inventory;

/// Everything that one call of `Build::compile` made.
pub(crate) struct Request<'a> {
    /// The name given to `Build::compile`.
    pub name: &'a str,
    pub toolkit: CudaVersion,
    /// The crate-wide plan.
    pub images: &'a [Image],
    pub files: &'a [File<'a>],
    pub allowed_empty: &'a AllowedEmpty,
    /// Whether Rust's `c_char` is signed on the platform that is built for.
    pub c_char_is_signed: bool,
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
}

/// One file compiled for one architecture.
pub(crate) struct Unit<'a> {
    pub arch: Arch,
    /// What is shipped from this unit.
    pub images: &'a [Image],
    pub ptx: &'a [u8],
    pub cubin: &'a [u8],
    /// Its C++ sources: one, several after a device link, or none if the input was PTX.
    pub parts: Vec<Part<'a>>,
}

/// One C++ source compiled for one architecture.
pub(crate) struct Part<'a> {
    /// The raw path of the module that it would have by itself.
    pub module: &'a [String],
    pub cubin: &'a [u8],
    pub description: Description,
}

/// The generated Rust, and what the user should know about it.
pub(crate) struct Bindings {
    pub rust: String,
    pub warnings: Vec<String>,
    /// The symbols of all kernels. The cache does not keep them.
    pub symbols: Vec<String>,
}

pub(crate) fn generate(request: &Request<'_>) -> Result<Bindings, BindError> {
    let mut types = types::Registry::new(request.c_char_is_signed);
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
