//! What a checked image says of itself. It is text, in a variable of the image.

use super::super::tokens::Tokens;
use crate::ImageKind;
use crate::code::Unreadable;
use crate::cubin::Cubin;
use std::fmt;

pub(super) const VARIABLE: &str = "__fatbin_manifest";
const HEADING: &str = "fatbin bounds checks, version 1\n";

/// The checked kernels of one image, and the places where they touch memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Manifest {
    /// The kernels that take a [`Table`](super::Table). Any other has only its own parameters.
    pub kernels: Vec<CheckedKernel>,
    /// What a [`Finding`](super::Finding) refers to.
    pub sites: Vec<Site>,
}

/// What one kernel expects in its table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckedKernel {
    /// The name that the driver knows it by.
    pub symbol: String,
    /// How many entries there are for views.
    pub views: usize,
    /// The first of those are for these words. Other views fill the rest, in any order.
    pub words: Vec<Word>,
    /// The stack that the checks take, or 0 if the driver can tell how much the kernel needs.
    pub stack_bytes: usize,
}

/// Eight bytes of a kernel's parameters that may be a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word {
    /// The parameter's position.
    pub parameter: usize,
    /// The word's place in it.
    pub offset: usize,
    /// Whether the kernel takes it for a pointer, so that it is a gap if it is no view.
    pub is_followed: bool,
}

/// An access in the source, or several that are alike and share a check.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// What it does.
    pub action: Action,
    /// Its size, or 1 if that is known only when it runs.
    pub bytes: u32,
    /// What its address must be a multiple of.
    pub align: u32,
    /// For each access in turn, its distance in bytes from the lowest, and its file and line.
    pub parts: Vec<(u32, String)>,
}

/// What an access does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// A load, or the source of a copy.
    Read,
    /// A store, or the target of a copy.
    Write,
    /// An atomic operation or a reduction.
    Atomic,
}

impl Manifest {
    /// That of an uncompressed image, if it was built with checks.
    pub fn of(kind: ImageKind, image: &[u8]) -> Result<Option<Self>, Unreadable> {
        let bytes = match kind {
            ImageKind::Sass => in_cubin(&Cubin::parse(image)?),
            ImageKind::Ptx => in_ptx(image),
        };
        let read = |bytes: Vec<u8>| {
            let manifest = str::from_utf8(&bytes).ok().and_then(Self::parse);
            let problem = "its bounds checks are not those of this version of fatbin";
            manifest.ok_or(Unreadable::new("image", problem))
        };
        bytes.map(read).transpose()
    }

    fn parse(text: &str) -> Option<Self> {
        let mut manifest = Self::default();
        for line in text.strip_prefix(HEADING)?.lines() {
            match line.split_once(' ')? {
                ("kernel", rest) => manifest.kernels.push(kernel(rest)?),
                ("Read", rest) => manifest.sites.push(site(Action::Read, rest)?),
                ("Write", rest) => manifest.sites.push(site(Action::Write, rest)?),
                ("Atomic", rest) => manifest.sites.push(site(Action::Atomic, rest)?),
                (distance, source) => {
                    let part = (distance.parse().ok()?, source.to_owned());
                    manifest.sites.last_mut()?.parts.push(part);
                }
            }
        }
        let is_whole = manifest.sites.iter().all(|it| !it.parts.is_empty());
        is_whole.then_some(manifest)
    }
}

fn kernel(line: &str) -> Option<CheckedKernel> {
    let word = |text: &str| {
        let (parameter, offset) = text.trim_start_matches('*').split_once('+')?;
        Some(Word {
            parameter: parameter.parse().ok()?,
            offset: offset.parse().ok()?,
            is_followed: text.starts_with('*'),
        })
    };
    let mut fields = line.split(' ');
    Some(CheckedKernel {
        symbol: fields.next()?.to_owned(),
        views: fields.next()?.parse::<u8>().ok()?.into(),
        stack_bytes: fields.next()?.parse().ok()?,
        words: fields.map(word).collect::<Option<_>>()?,
    })
}

fn site(action: Action, line: &str) -> Option<Site> {
    let (bytes, align) = line.split_once(' ')?;
    Some(Site {
        action,
        bytes: bytes.parse().ok()?,
        align: align.parse().ok()?,
        parts: Vec::new(),
    })
}

impl fmt::Display for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(HEADING)?;
        for it in &self.kernels {
            write!(f, "kernel {} {} {}", it.symbol, it.views, it.stack_bytes)?;
            for word in &it.words {
                let star = if word.is_followed { "*" } else { "" };
                write!(f, " {star}{}+{}", word.parameter, word.offset)?;
            }
            writeln!(f)?;
        }
        for it in &self.sites {
            writeln!(f, "{:?} {} {}", it.action, it.bytes, it.align)?;
            for (distance, source) in &it.parts {
                writeln!(f, "{distance} {source}")?;
            }
        }
        Ok(())
    }
}

/// Empty if the variable is there and its text is not.
fn in_cubin(cubin: &Cubin<'_>) -> Option<Vec<u8>> {
    let variable = cubin.variables.iter().find(|it| it.symbol == VARIABLE)?;
    let data = cubin.section(".nv.global.init").unwrap_or_default();
    let mut texts = data.windows(usize::try_from(variable.bytes).ok()?.max(1));
    let text = texts.find(|text| text.starts_with(HEADING.as_bytes()));
    Some(text.unwrap_or_default().to_vec())
}

fn in_ptx(text: &[u8]) -> Option<Vec<u8>> {
    // The variable comes before the first body.
    let mut tokens = Tokens::new(text);
    let first = tokens.find(|&token| token == VARIABLE.as_bytes() || token == b"{")?;
    (first != b"{").then_some(())?;
    tokens.find(|&token| token == b"{");
    let byte = || tokens.number().inspect(|_: &u8| _ = tokens.next());
    Some(std::iter::from_fn(byte).collect())
}
