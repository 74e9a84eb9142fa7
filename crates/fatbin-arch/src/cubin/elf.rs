//! As much of 64-bit, little-endian ELF as a cubin needs.
//!
//! The runtime reads cubins too, and a general ELF crate would take longer to compile than it does.

use super::Problem;

const SECTION_BYTES: usize = 64;
const SYMBOL_BYTES: usize = 24;
const FILE_EXECUTABLE: u64 = 2;
const MACHINE_CUDA: u64 = 190;

const TYPE_SYMBOLS: u64 = 2;
const TYPE_NO_BYTES: u64 = 8;
const TYPE_SYMBOL_SECTIONS: u64 = 18;

/// Section numbers from here on have special meanings.
const FIRST_RESERVED: usize = 0xff00;
/// The true number does not fit in 16 bits, and is elsewhere.
const ELSEWHERE: usize = 0xffff;

pub(super) struct Elf<'a> {
    bytes: &'a [u8],
    headers: &'a [[u8; SECTION_BYTES]],
    names: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Section<'a> {
    pub size: u64,
    pub flags: u64,
    /// `None` if they do not fit in the file.
    pub data: Option<&'a [u8]>,
    name: usize,
    kind: u64,
    link: usize,
}

pub(super) struct Symbol<'a> {
    pub kind: u8,
    pub other: u8,
    pub size: u64,
    /// The number of the section that defines it.
    pub home: Option<usize>,
    name: usize,
    names: &'a [u8],
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Problem> {
        let header = bytes.first_chunk::<64>();
        let header = header.filter(|header| header.starts_with(b"\x7fELF\x02\x01\x01"));
        let header = header.ok_or("it is not a 64-bit ELF file")?;
        if number(&header[18..20]) != MACHINE_CUDA {
            return Err("it is an ELF file for another kind of processor");
        }
        let read = || {
            (index(&header[58..60]) == SECTION_BYTES).then_some(())?;
            let (headers, _) = bytes.get(index(&header[40..48])..)?.as_chunks();
            let first: &[u8; SECTION_BYTES] = headers.first()?;
            let count = match index(&header[60..62]) {
                0 => index(&first[32..40]),
                count => count,
            };
            let names = match index(&header[62..64]) {
                ELSEWHERE => index(&first[40..44]),
                names => names,
            };
            let headers = headers.get(..count)?;
            Some(Self {
                bytes,
                headers,
                names,
            })
        };
        read().ok_or("its section table does not fit in the file")
    }

    /// Whether no link is left to do.
    pub fn is_executable(&self) -> bool {
        number(&self.bytes[16..18]) == FILE_EXECUTABLE
    }

    pub fn sections(&self) -> impl Iterator<Item = Section<'a>> {
        (0..self.headers.len()).filter_map(|index| self.section(index))
    }

    pub fn name_of(&self, section: &Section<'_>) -> Option<&'a [u8]> {
        string(self.section(self.names)?.data?, section.name)
    }

    /// `None` if a table does not fit in the file.
    pub fn symbols(&self) -> Option<Vec<Symbol<'a>>> {
        let of_kind = |kind| self.sections().find(|section| section.kind == kind);
        let Some(table) = of_kind(TYPE_SYMBOLS) else {
            return Some(Vec::new());
        };
        let names = self.section(table.link)?.data?;
        let far_homes = of_kind(TYPE_SYMBOL_SECTIONS).map_or(Some(&[][..]), |it| it.data)?;
        let (far_homes, _) = far_homes.as_chunks::<4>();
        let symbol = |(at, entry): (usize, &[u8; SYMBOL_BYTES])| Symbol {
            kind: entry[4] & 0xf,
            other: entry[5],
            size: number(&entry[16..24]),
            home: match index(&entry[6..8]) {
                ELSEWHERE => far_homes.get(at).map(|home| index(home)),
                0 | FIRST_RESERVED.. => None,
                home => Some(home),
            },
            name: index(&entry[..4]),
            names,
        };
        let (entries, _) = table.data?.as_chunks();
        Some(entries.iter().enumerate().map(symbol).collect())
    }

    fn section(&self, at: usize) -> Option<Section<'a>> {
        let header = self.headers.get(at)?;
        let (kind, size) = (number(&header[4..8]), &header[32..40]);
        let rest = self.bytes.get(index(&header[24..32])..);
        Some(Section {
            size: number(size),
            flags: number(&header[8..16]),
            data: match kind {
                TYPE_NO_BYTES => Some(&[]),
                _ => rest.and_then(|rest| rest.get(..index(size))),
            },
            name: index(&header[..4]),
            kind,
            link: index(&header[40..44]),
        })
    }
}

impl<'a> Symbol<'a> {
    pub fn name(&self) -> Option<&'a [u8]> {
        string(self.names, self.name)
    }
}

fn string(table: &[u8], start: usize) -> Option<&[u8]> {
    let text = std::ffi::CStr::from_bytes_until_nul(table.get(start..)?);
    Some(text.ok()?.to_bytes())
}

fn number(field: &[u8]) -> u64 {
    let mut bytes = [0; 8];
    bytes[..field.len()].copy_from_slice(field);
    u64::from_le_bytes(bytes)
}

fn index(field: &[u8]) -> usize {
    number(field).try_into().unwrap_or(usize::MAX)
}
