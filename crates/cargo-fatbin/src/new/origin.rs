//! Where a new project gets the fatbin crates, which are not on crates.io.

use crate::failure::{Context, Exit, Result};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The crates that the two which a project names depend on.
const INDIRECT: [&str; 3] = ["fatbin-arch", "fatbin-macros", "fatbin-sys"];

#[derive(Debug, PartialEq, Eq)]
pub enum Origin {
    Git {
        url: String,
        rev: Option<String>,
    },
    /// The `crates` folder of a checkout.
    Checkout(PathBuf),
    /// A folder of unpacked packages, such as `fatbin-0.1.0`.
    Packages(PathBuf),
}

impl Origin {
    pub fn in_folder(folder: &Path) -> Result<Self> {
        let folder = std::path::absolute(folder).cannot("use --path")?;
        let candidates = [
            Self::Checkout(folder.join("crates")),
            Self::Checkout(folder.clone()),
            Self::Packages(folder.clone()),
        ];
        let has_crates = |origin: &Self| {
            let mut crates = ["fatbin", "fatbin-build"].into_iter().chain(INDIRECT);
            crates.all(|name| {
                origin
                    .folder_of(name)
                    .is_some_and(|it| it.join("Cargo.toml").is_file())
            })
        };
        candidates.into_iter().find(has_crates).ok_or_else(|| {
            Exit::Usage.because(format!(
                "the fatbin crates are not in {}\n\
                 help: give --path a checkout of fatbin, or --git the address of its repository",
                folder.display()
            ))
        })
    }

    /// The repository that this tool was installed from, or the folder that it was built in.
    pub fn of_this_tool() -> Result<Self> {
        let recorded = || {
            // `cargo install` keeps its records beside the `bin` folder.
            let program = std::env::current_exe().ok()?;
            let records = std::fs::read(program.parent()?.with_file_name(".crates2.json"));
            installed_from_git(&records.ok()?)
        };
        let built_in = Path::new(env!("CARGO_MANIFEST_DIR"));
        recorded().map_or_else(
            || Self::in_folder(built_in.parent().unwrap_or(built_in)),
            Ok,
        )
    }

    fn folder_of(&self, name: &str) -> Option<PathBuf> {
        match self {
            Self::Git { .. } => None,
            Self::Checkout(crates) => Some(crates.join(name)),
            Self::Packages(folder) => Some(folder.join(format!("{name}-{VERSION}"))),
        }
    }

    /// The line of Cargo.toml for one crate.
    pub fn dependency(&self, name: &str) -> Result<String> {
        let source = match self {
            Self::Git { url, rev: None } => format!("git = {}", quoted(url)),
            Self::Git {
                url,
                rev: Some(rev),
            } => {
                format!("git = {}, rev = {}", quoted(url), quoted(rev))
            }
            Self::Checkout(_) | Self::Packages(_) => {
                let folder = self.folder_of(name).unwrap_or_default();
                let text = folder.to_str().ok_or("it is not valid Unicode");
                let action = format!("write {} in Cargo.toml", folder.display());
                format!("path = {}", quoted(text.cannot(action)?))
            }
        };
        Ok(format!("{name} = {{ {source} }}"))
    }

    /// Packages ask for each other by version alone, which would send cargo to crates.io.
    pub fn patches(&self) -> Result<String> {
        let Self::Packages(_) = self else {
            return Ok(String::new());
        };
        let lines = INDIRECT.map(|name| self.dependency(name));
        let lines = lines.into_iter().collect::<Result<Vec<_>>>()?;
        Ok(format!("\n[patch.crates-io]\n{}\n", lines.join("\n")))
    }
}

/// A record's key reads `cargo-fatbin 0.1.0 (git+URL?branch=main#COMMIT)`.
fn installed_from_git(records: &[u8]) -> Option<Origin> {
    #[derive(Deserialize)]
    struct Records {
        installs: BTreeMap<String, serde::de::IgnoredAny>,
    }
    let records: Records = serde_json::from_slice(records).ok()?;
    let prefix = format!("{} {VERSION} (git+", env!("CARGO_PKG_NAME"));
    let source = records
        .installs
        .keys()
        .find_map(|key| key.strip_prefix(&prefix))?;
    let (address, commit) = source.strip_suffix(')')?.rsplit_once('#')?;
    Some(Origin::Git {
        url: address.split('?').next()?.to_owned(),
        rev: Some(commit.to_owned()),
    })
}

/// A JSON string is a TOML string, except that TOML also wants DEL escaped.
fn quoted(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    json.replace('\x7f', "\\u007f")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_git_install_is_pinned_to_its_commit() {
        let records = |source: &str| {
            let key = format!("cargo-fatbin {VERSION} ({source})");
            let installs = serde_json::json!({ "a 1.0.0 (git+file:///a#1)": {}, key: {} });
            let records = serde_json::json!({ "installs": installs }).to_string();
            installed_from_git(records.as_bytes())
        };
        let origin = records("git+file:///src/fatbin?branch=main#abc123").unwrap();
        assert_eq!(
            origin.dependency("fatbin").unwrap(),
            r#"fatbin = { git = "file:///src/fatbin", rev = "abc123" }"#
        );
        assert_eq!(records("path+file:///src/fatbin"), None);
    }
}
