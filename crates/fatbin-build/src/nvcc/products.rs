//! Whether a tool's output is whole. ptxas, for one, exits with 0 when its writes fail.

use crate::error::list;
use crate::lean::Gather;
use fatbin_arch::{Image, container::Fatbinary};
use object::{
    Endianness,
    elf::FileHeader64,
    read::elf::{FileHeader, ProgramHeader, SectionHeader},
};
use std::{collections::BTreeSet, path::Path};

/// The test for a file of this name, if it is a product.
pub(crate) fn test_for(file: &Path) -> Option<fn(&[u8]) -> bool> {
    Some(match file.extension()?.to_str()? {
        "cubin" => |bytes| elf_is_whole(bytes).is_some(),
        "o" | "obj" => object_is_whole,
        "ptx" => ptx_is_whole,
        "fatbin" => |bytes| Fatbinary::parse(bytes).is_ok(),
        "ii" => |bytes| bytes.ends_with(b"\n"),
        _ => return None,
    })
}

/// How a fatbinary departs from the plan, if it does.
pub(crate) fn difference(packed: &[u8], planned: &BTreeSet<Image>) -> Option<String> {
    match Fatbinary::parse(packed).map(|it| it.images().gather::<BTreeSet<_>>()) {
        Ok(found) if found == *planned => None,
        Ok(found) => Some(format!(
            "it holds {} in place of {}",
            list(found),
            list(planned)
        )),
        Err(malformed) => Some(malformed.to_string()),
    }
}

fn elf_is_whole(bytes: &[u8]) -> Option<()> {
    let header = FileHeader64::<Endianness>::parse(bytes).ok()?;
    let endian = header.endian().ok()?;
    let sections = header.sections(endian, bytes).ok()?;
    let segments = header.program_headers(endian, bytes).ok()?;
    let fits = |start: u64, size| start.checked_add(size) <= Some(bytes.len() as u64);
    // NVIDIA's own kinds of section, such as shared memory, can have a size and no bytes.
    let mut standard = sections
        .iter()
        .filter(|it| it.sh_type(endian).0 < object::elf::SHT_LOOS)
        .filter_map(|it| it.file_range(endian));
    let mut loaded = segments.iter().map(|it| it.file_range(endian));
    (!sections.is_empty()
        && standard.all(|(start, size)| fits(start, size))
        && loaded.all(|(start, size)| fits(start, size)))
    .then_some(())
}

fn object_is_whole(bytes: &[u8]) -> bool {
    // COFF ends with its table of strings, which begins with its own length.
    let coff = || {
        let number =
            |at: usize| Some(u32::from_le_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
        let strings = match bytes.starts_with(&[0, 0, 0xFF, 0xFF]) {
            true => number(48)? + number(52)? * 20,
            false => number(8)? + number(12)? * 18,
        };
        Some(strings + number(strings)? == bytes.len())
    };
    match bytes.starts_with(b"\x7fELF") {
        true => elf_is_whole(bytes).is_some(),
        false => coff() == Some(true),
    }
}

/// PTX has no last word, but its last line is whole and is not one of a function's.
fn ptx_is_whole(bytes: &[u8]) -> bool {
    let text = bytes.trim_ascii_end();
    let last = text.rsplit(|&byte| byte == b'\n').next().unwrap_or(text);
    let openings: [&[u8]; 3] = [b".file", b".address_size", b"//"];
    let is_outermost = match last {
        [.., b'}'] => true,
        [first, ..] if last.ends_with(b";") => *first != b'\t',
        _ => openings
            .iter()
            .any(|it| last.trim_ascii_start().starts_with(it)),
    };
    is_outermost && bytes.ends_with(b"\n")
}
