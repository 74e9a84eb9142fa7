//! Recognises one function or variable across compiles.
//!
//! nvcc writes a tag such as `_308a5649_4_q_cu_d2a3fbcb_11146` into the symbols of what is private
//! to a file: a hash of the path, the file's name, its first public symbol or a hash of that, and, if it
//! has none, the compiler's process number. So one kernel can have a different symbol in each image.

use fatbin_arch::symbol::split_file;
use std::collections::{HashMap, HashSet};

/// A symbol without its tags. It is still a valid mangled name.
pub(super) struct Untagged<'a> {
    pub symbol: String,
    /// The hash of the source's path, if there was a tag.
    origin: Option<&'a str>,
}

/// The namespaces that hold a tag, and what stands for each.
const TAGGED: [(&str, &str); 2] = [
    ("_GLOBAL__N_", "12_GLOBAL__N_1"),
    ("_INTERNAL", "9_INTERNAL"),
];

pub(super) fn untag(symbol: &str) -> Untagged<'_> {
    let (tag, mut rest) = split_file(symbol);
    let mut origin = tag.and_then(|tag| tag.get(1..9));
    let mut plain = String::new();
    while let Some((at, word, stand_in)) = first_tagged(rest) {
        let tag = at + word.len();
        let Some((start, end)) = namespace_extent(rest, at, tag) else {
            plain += &rest[..tag];
            rest = &rest[tag..];
            continue;
        };
        origin = origin.or(rest.get(tag + 1..tag + 9));
        plain += &rest[..start];
        plain += stand_in;
        rest = &rest[end..];
    }
    Untagged {
        symbol: plain + rest,
        origin,
    }
}

fn first_tagged(text: &str) -> Option<(usize, &'static str, &'static str)> {
    let found = TAGGED.map(|(word, stand_in)| Some((text.find(word)?, word, stand_in)));
    found.into_iter().flatten().min()
}

/// Where the namespace whose name starts at `at` lies, with the length before it. The digits of
/// that length may follow other digits, so the tag's own shape decides how many there are.
fn namespace_extent(text: &str, at: usize, tag: usize) -> Option<(usize, usize)> {
    const HASH: usize = "_308a5649".len();
    const PROCESS: usize = "_4294967295".len();
    let (digits, _) = text.get(tag + HASH + 1..)?.split_once('_')?;
    let file_name = usize::from(digits.parse::<u16>().ok()?);
    let least = tag + HASH + 1 + digits.len() + 1 + file_name + 1;
    (2..=3).find_map(|width| {
        let start = at.checked_sub(width)?;
        let end = at + text.get(start..at)?.parse::<usize>().ok()?;
        let fits = (least..=least + HASH + PROCESS).contains(&end) && text.is_char_boundary(end);
        fits.then_some((start, end))
    })
}

/// What identifies a kernel or a variable in every compile of one [`super::File`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Key {
    pub symbol: String,
    origin: Option<String>,
}

/// Makes keys. The path's hash is part of one only where it must be: in a linked program whose
/// sources have private kernels of one name.
#[derive(Default)]
pub(super) struct Keys {
    repeated: HashSet<String>,
}

impl Keys {
    /// Takes note of the symbols of one image.
    pub fn learn<'a>(&mut self, symbols: impl Iterator<Item = &'a str>) {
        let mut origins = HashMap::new();
        for Untagged { symbol, origin } in symbols.map(untag) {
            if *origins.entry(symbol.clone()).or_insert(origin) != origin {
                self.repeated.insert(symbol);
            }
        }
    }

    pub fn of(&self, symbol: &str) -> Key {
        let Untagged { symbol, origin } = untag(symbol);
        let origin = origin.filter(|_| self.repeated.contains(&symbol));
        Key {
            origin: origin.map(str::to_owned),
            symbol,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_are_removed_wherever_they_stand() {
        for (symbol, expected) in [
            ("_Z5saxpyifPKfPf", "_Z5saxpyifPKfPf"),
            ("is_INTERNAL_9", "is_INTERNAL_9"),
            (
                "_ZN42_GLOBAL__N__308a5649_4_q_cu_d2a3fbcb_111462anEPi",
                "_ZN12_GLOBAL__N_12anEPi",
            ),
            (
                "_ZN2v236_GLOBAL__N__308a5649_4_q_cu_d2a3fbcb2anEPi",
                "_ZN2v212_GLOBAL__N_12anEPi",
            ),
            (
                "_ZN34_INTERNAL_0f2ee1b2_4_k_cu_c313451236_GLOBAL__N__0f2ee1b2_4_k_cu_c31345122avE",
                "_ZN9_INTERNAL12_GLOBAL__N_12avE",
            ),
            (
                "_Z4fillN33_GLOBAL__N__f500d019_4_d_cu__Z1av3JobE",
                "_Z4fillN12_GLOBAL__N_13JobE",
            ),
            ("__nv_static_26__83485a3f_5_q2_cu_439d294a_sv", "sv"),
        ] {
            assert_eq!(untag(symbol).symbol, expected);
        }
    }

    #[test]
    fn private_kernels_of_two_linked_sources_stay_apart() {
        let first = "__nv_static_29__308a5649_4_q_cu_d2a3fbcb_111__Z2stPi";
        let first_again = "__nv_static_30__308a5649_4_q_cu_d2a3fbcb_2222__Z2stPi";
        let second = "__nv_static_25__83485a3f_4_q_cu_439d294a__Z2stPi";
        let mut keys = Keys::default();
        keys.learn([first, second].into_iter());
        assert_eq!(keys.of(first), keys.of(first_again));
        assert_ne!(keys.of(first), keys.of(second));
    }
}
