//! What the generator is given.

use super::{AllowedEmpty, read::Description};
use crate::lines::Places;
use crate::{
    Result,
    bundle::Interface,
    config::{Family, Variant},
};
use fatbin_arch::{Arch, CudaVersion, Image};

/// Everything that one call of `Build::compile` made.
pub(crate) struct Request<'a> {
    /// The name given to `Build::compile`.
    pub name: &'a str,
    pub toolkit: CudaVersion,
    /// The crate-wide plan.
    pub images: &'a [Image],
    pub files: &'a [File<'a>],
    pub allowed_empty: AllowedEmpty<'a>,
    /// Whether Rust's `c_char` is signed on the platform that is built for.
    pub c_char_is_signed: bool,
    /// The size of C++'s `long` there.
    pub long_bytes: u64,
}

/// One source file, or the whole program after a device link.
pub(crate) struct File<'a> {
    /// As shown to users: `cuda/a/k.cu`.
    pub source: &'a str,
    /// The raw path of its module: `["a", "k"]`.
    pub module: &'a [String],
    /// Unless it is plain, its label ends that path. A source's variants follow each other.
    pub variant: &'a Variant,
    /// Relative to `OUT_DIR`.
    pub fatbinary: String,
    pub code: Evidence<'a>,
    pub families: Vec<&'a Family>,
}

/// What a file's kernels are known from.
#[derive(Clone, Copy)]
pub(crate) enum Evidence<'a> {
    Compiled(&'a dyn Units),
    Stored(&'a Interface),
}

/// A file's code is large, so it is read only when it is that file's turn.
pub(crate) trait Units {
    fn read(&self) -> Result<Vec<Unit<'_>>>;
}

/// One file compiled for one architecture.
pub(crate) struct Unit<'a> {
    pub arch: Arch,
    /// What is shipped from this unit.
    pub images: &'a [Image],
    pub ptx: Vec<u8>,
    pub cubin: Vec<u8>,
    /// Its C++ sources: one, several after a device link, or none if the input was PTX.
    pub parts: Vec<Part<'a>>,
}

/// One C++ source compiled for one architecture.
pub(crate) struct Part<'a> {
    /// The raw path of the module that it would have by itself.
    pub module: &'a [String],
    /// Its own cubin, if it was linked with others.
    pub linked: Option<Vec<u8>>,
    /// The names that the description was asked about.
    pub constants: &'a [String],
    /// The doc comment of each kernel's definition, in order.
    pub comments: &'a [String],
    pub places: Option<&'a Places>,
    pub description: Description,
}
