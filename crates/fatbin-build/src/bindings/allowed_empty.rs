//! The kernels that may launch although they do nothing.

use super::cpp_name::CppName;
use crate::{Result, error};

/// The kernels that [`crate::Build::allow_empty`] names.
#[derive(Clone, Copy)]
pub(crate) struct AllowedEmpty<'a>(pub &'a [String]);

impl AllowedEmpty<'_> {
    pub fn covers(self, symbol: &str) -> bool {
        self.0.iter().any(|name| is_named(symbol, name))
    }

    /// Refuses a name that fits none of `symbols`, which are those of all the build's kernels.
    pub fn check(self, symbols: &[impl AsRef<str>]) -> Result<()> {
        let fits = |name| symbols.iter().any(|it| is_named(it.as_ref(), name));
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

/// Whether `name` is the kernel's symbol, its qualified name, or that of its template.
fn is_named(symbol: &str, name: &str) -> bool {
    let squeeze = |text: &str| String::from_iter(text.split_whitespace());
    let (whole, name) = (squeeze(&CppName::of(symbol).qualified()), squeeze(name));
    let rest = whole.strip_prefix(name.trim_start_matches("::"));
    name == symbol || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('<'))
}
