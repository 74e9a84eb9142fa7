//! The kernels that may launch although they do nothing.

use super::cpp_name::{CppName, is_named};
use crate::{Result, error};

/// The kernels that [`crate::Build::allow_empty`] names.
#[derive(Clone, Copy)]
pub(crate) struct AllowedEmpty<'a>(pub &'a [String]);

impl AllowedEmpty<'_> {
    pub fn covers(self, symbol: &str) -> bool {
        self.0.iter().any(|name| is_symbol_of(symbol, name))
    }

    /// Refuses a name that fits none of `symbols`, which are those of all the build's kernels.
    pub fn check(self, symbols: &[impl AsRef<str>]) -> Result<()> {
        let fits = |name| symbols.iter().any(|it| is_symbol_of(it.as_ref(), name));
        let Some(name) = self.0.iter().find(|name| !fits(name)) else {
            return Ok(());
        };
        Err(error!(
            Setting,
            "allow_empty({name:?}) names no kernel that is built for these targets"
        )
        .help(
            "write the name as C++ does, with its namespaces, such as `ops::idle` or \
             `fill<float, 4>`; or remove the call",
        ))
    }
}

fn is_symbol_of(symbol: &str, name: &str) -> bool {
    is_named(&CppName::of(symbol), &[symbol], name)
}
