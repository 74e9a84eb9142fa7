//! The grammar of a target list, which is the same wherever the list comes from.

use crate::{Result, config::Environment, error};
use fatbin_arch::Arch;
use std::fmt;

/// The variables that set the targets, in the order of precedence.
const VARIABLES: [&str; 3] = ["FATBIN_ARCHS", "CUDAARCHS", "CUDA_COMPUTE_CAP"];

/// Where a target list came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Setting {
    /// This environment variable.
    Variable(&'static str),
    /// `Build::archs`.
    BuildScript,
    /// `FileOptions::only_archs`.
    File,
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Variable(name) => name,
            Self::BuildScript => "Build::archs",
            Self::File => "only_archs",
        })
    }
}

/// Which images a named target asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Form {
    /// `86`: machine code, and PTX where that closes a hole.
    Usual,
    /// `8.6+PTX`: both.
    WithPtx,
    /// `86-real`: machine code alone.
    Real,
    /// `86-virtual`: PTX alone.
    Virtual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Item {
    Named(Arch, Form),
    Native,
    Portable,
    AllMajor,
    All,
}

#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub(super) setting: Setting,
    pub(super) items: Vec<Item>,
}

impl Request {
    /// The first list that is set.
    pub fn first(environment: &Environment, build_script: Option<&str>) -> Result<Option<Self>> {
        for name in VARIABLES {
            let text = environment.text(name).unwrap_or_default();
            if let Some(request) = Self::parse(&text, Setting::Variable(name))? {
                return Ok(Some(request));
            }
        }
        Self::parse(build_script.unwrap_or_default(), Setting::BuildScript)
    }

    /// `None` for a list that is empty or `OFF`.
    pub fn parse(text: &str, setting: Setting) -> Result<Option<Self>> {
        if text.trim().eq_ignore_ascii_case("off") {
            return Ok(None);
        }
        let tokens = text.split(|c: char| c == ',' || c == ';' || c.is_whitespace());
        let items = tokens.filter(|token| !token.is_empty()).map(|token| {
            item(token).ok_or_else(|| {
                error!(
                    Targets,
                    "{setting} has {token:?}, which is not a GPU target"
                )
                .help("write capabilities like 86, 8.6, sm_86, 90a or 100f, with commas between")
                .help("each may end in +PTX, -real or -virtual")
                .help("or name a set: native, portable, all-major or all")
            })
        });
        let items = items.collect::<Result<Vec<_>>>()?;
        Ok((!items.is_empty()).then_some(Self { setting, items }))
    }
}

fn item(token: &str) -> Option<Item> {
    let token = token.to_ascii_lowercase();
    let endings = [
        ("+ptx", Form::WithPtx),
        ("-real", Form::Real),
        ("-virtual", Form::Virtual),
    ];
    let ending = endings
        .iter()
        .find_map(|&(ending, form)| Some((token.strip_suffix(ending)?, form)));
    Some(match ending.unwrap_or((&token, Form::Usual)) {
        ("native", Form::Usual) => Item::Native,
        ("portable", Form::Usual) => Item::Portable,
        ("all-major", Form::Usual) => Item::AllMajor,
        ("all", Form::Usual) => Item::All,
        // To nvcc this spelling means PTX.
        (arch, Form::Usual) if arch.starts_with("compute_") => {
            Item::Named(arch.parse().ok()?, Form::Virtual)
        }
        (arch, form) => Item::Named(arch.parse().ok()?, form),
    })
}
