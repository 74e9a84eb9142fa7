//! What `FATBIN_PREBUILT` asks of this package. The variable reaches every package of a build.

use super::environment::Environment;
use crate::{Result, error};
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Prebuilt {
    /// Take the bundle if there is one, and no toolkit.
    Fallback,
    /// Take the bundle if there is one.
    Use,
    /// Take the bundle, and fail if there is none.
    Check,
    Write,
    /// `write` was asked of cargo's copy of a package, which is built as usual.
    LeaveAlone,
}

impl Prebuilt {
    pub const VARIABLE: &str = "FATBIN_PREBUILT";

    pub fn of(environment: &Environment) -> Result<Self> {
        let asked = environment.text(Self::VARIABLE);
        let Some(asked) = asked.filter(|_| environment.in_build_script()) else {
            return Ok(Self::Fallback);
        };
        let root = environment.root()?;
        Ok(match asked.as_str() {
            "use" => Self::Use,
            "check" if is_fetched(&root) => Self::Use,
            "check" => Self::Check,
            "write" if is_fetched(&root) || is_packaged(&root) => Self::LeaveAlone,
            "write" => Self::Write,
            other => {
                return Err(error!(Setting, "FATBIN_PREBUILT is {other:?}").help(
                    "set it to `use` to take prebuilt images where a crate has them, `write` to \
                     store your crate's, or `check` to test those; or unset it",
                ));
            }
        })
    }
}

/// Cargo leaves these marks in what it takes from a registry or from git, and in what it vendors.
fn is_fetched(root: &Path) -> bool {
    root.join(".cargo-checksum.json").exists()
        || root.ancestors().any(|it| it.join(".cargo-ok").exists())
}

fn is_packaged(root: &Path) -> bool {
    root.join("Cargo.toml.orig").exists()
}
