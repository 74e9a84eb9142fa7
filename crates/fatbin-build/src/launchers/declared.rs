//! What a library's headers declare.

use super::contents::Contents;
use crate::{Result, error};
use std::path::PathBuf;

#[derive(Default)]
pub(crate) struct Declarations {
    pub rust: String,
    /// Those of the functions in that Rust.
    pub symbols: Vec<String>,
    /// What is included before each source: the headers, then the checks of their layouts.
    pub forced: Vec<PathBuf>,
}

impl Declarations {
    pub fn are_defined_in(&self, object: &Contents) -> bool {
        self.symbols.iter().any(|it| object.defines(it))
    }

    /// In C++ a definition with other parameters can be an overload, and compile without a word.
    pub fn check_definitions(&self, objects: &[Contents]) -> Result<()> {
        let missing: Vec<_> = self
            .symbols
            .iter()
            .filter(|name| !objects.iter().any(|it| it.defines(name)))
            .collect();
        if missing.is_empty() {
            return Ok(());
        }
        let missing = error::list(missing);
        Err(error!(Bindings, "the header declares functions that no source defines: {missing}")
            .help("a definition whose parameters differ from the header's is another function: compare them")
            .help("otherwise add the source, or remove the declaration"))
    }
}
