//! Renaming symbols in ELF objects. objcopy cannot give a symbol a second name of the same kind.

use std::collections::{BTreeMap, BTreeSet};

const SECTION_HEADER: usize = 64;
const SYMBOL: usize = 24;
const SYMBOL_TABLE: usize = 2;
/// The numbers of the symbols' sections, in an object that has over 65,279.
const LONG_INDEXES: usize = 18;
const LOCAL: u8 = 0;
const WEAK: u8 = 2;
const GNU_UNIQUE: u8 = 10;

/// Gives the symbols in `renames` their new names. A `public` one that the object defines for others
/// also keeps its old one, which the object's own code does not use.
///
/// `None` if this is not a whole 64-bit little-endian object.
pub(super) fn rename(
    object: &[u8],
    renames: &BTreeMap<&str, String>,
    public: &BTreeSet<&str>,
) -> Option<Vec<u8>> {
    object.starts_with(b"\x7fELF\x02\x01").then_some(())?;
    let number = |at: usize, size: usize| {
        let bytes = object.get(at..)?.get(..size)?.iter();
        Some(bytes.rfold(0, |number, &byte| number << 8 | usize::from(byte)))
    };
    let first = number(40, 8)?;
    let count = match number(60, 2)? {
        0 => number(first + 32, 8)?,
        count => count,
    };
    object.get(first..)?.get(..count * SECTION_HEADER)?;
    let header = |index: usize| first + index * SECTION_HEADER;
    let of_kind = |kind| {
        (0..count)
            .map(header)
            .find(|at| number(at + 4, 4) == Some(kind))
    };
    let content = |at: usize| {
        object
            .get(number(at + 24, 8)?..)?
            .get(..number(at + 32, 8)?)
    };

    let (of_symbols, of_indexes) = (of_kind(SYMBOL_TABLE)?, of_kind(LONG_INDEXES));
    let of_names = header(number(of_symbols + 40, 4)?);
    let (old_symbols, old_names) = (content(of_symbols)?, content(of_names)?);
    let (mut symbols, mut names) = (old_symbols.to_vec(), old_names.to_vec());
    let mut indexes = of_indexes.and_then(content).unwrap_or_default().to_vec();
    for (index, symbol) in old_symbols.chunks_exact(SYMBOL).enumerate() {
        let name = old_names.get(u32::from_le_bytes(*symbol.first_chunk()?) as usize..)?;
        let name = name.split(|&byte| byte == 0).next()?;
        let name = str::from_utf8(name).unwrap_or_default();
        let Some(new) = renames.get(name) else {
            continue;
        };
        let place = u32::try_from(names.len()).ok()?;
        symbols[index * SYMBOL..][..4].copy_from_slice(&place.to_le_bytes());
        names.extend(new.bytes().chain([0]));

        let (binding, kind, is_defined) = (symbol[4] >> 4, symbol[4] & 15, symbol[6..8] != [0, 0]);
        if is_defined && binding != LOCAL && public.contains(name) {
            // The global symbols come last, so no symbol's number changes.
            let binding = if binding == GNU_UNIQUE { WEAK } else { binding };
            symbols.extend([&symbol[..4], &[binding << 4 | kind], &symbol[5..]].concat());
            if of_indexes.is_some() {
                indexes.extend(indexes.get(index * 4..index * 4 + 4)?.to_vec());
            }
        }
    }

    // The longer tables go at the end, and nothing points to the old ones.
    let mut renamed = object.to_vec();
    let tables = [(of_symbols, symbols), (of_names, names)].into_iter();
    for (at, table) in tables.chain(of_indexes.map(|at| (at, indexes))) {
        renamed.resize(renamed.len().next_multiple_of(8), 0);
        let place = [renamed.len(), table.len()].map(|it| (it as u64).to_le_bytes());
        renamed[at + 24..at + 40].copy_from_slice(place.as_flattened());
        renamed.extend(table);
    }
    Some(renamed)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use crate::engine::answer;
    use std::{fs, process::Command};

    #[test]
    fn binutils_reads_both_names_with_few_sections_and_with_many() {
        let folder = tempfile::tempdir().unwrap();
        let run = |line: &str| {
            let mut command = Command::new("sh");
            answer(command.args(["-ec", line]).current_dir(folder.path())).unwrap()
        };
        let path = folder.path().join("a.o");
        for sections in [1, 66_000] {
            run(&format!(
                "{{ seq -f '.section .s%.0f,\"aw\"' {sections}; echo '.weak _Z1v; _Z1v: .quad _Z1u, \
                 _Z1v; .size _Z1v, 16; .global plain; plain:'; }} | as -o a.o"
            ));
            let object = fs::read(&path).unwrap();
            let renames = ["_Z1u", "_Z1v", "plain"].map(|old| (old, format!("{old}.new")));
            let (renames, public) = (renames.into(), ["_Z1u", "_Z1v"].into());
            assert_eq!(rename(&object[..object.len() - 1], &renames, &public), None);
            fs::write(&path, rename(&object, &renames, &public).unwrap()).unwrap();
            let listed = run("LC_ALL=C nm -P a.o; readelf -rW a.o | grep -o '_Z[^ ]*'");
            assert_eq!(
                Vec::from_iter(listed.split_whitespace()).join(" "),
                "_Z1u.new U _Z1v W 0 10 _Z1v.new W 0 10 plain.new D 10 _Z1u.new _Z1v.new"
            );
        }
    }
}
