//! Reads the fatbinary container: a header, then one entry for each image.
//!
//! NVIDIA does not document the format. The offsets here agree with cuobjdump on the output of
//! CUDA 12.4 to 13.5. Only headers are read, so listing a large library touches few pages.

use crate::{Arch, Capability, Image, PtxIsa, Suffix};
use std::fmt;

/// The first four bytes of every fatbinary.
pub const MAGIC: [u8; 4] = 0xBA55_ED50_u32.to_le_bytes();

const HEADER_BYTES: usize = 16;
const LEAST_ENTRY_HEADER_BYTES: usize = 64;

/// How an image's bytes are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compression {
    /// As they are.
    None,
    /// One raw LZ4 block.
    Lz4,
    /// One zstd frame.
    Zstd,
}

/// One image in a fatbinary.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    /// Its kind and architecture.
    pub image: Image,
    /// For PTX, the version of the language.
    pub isa: Option<PtxIsa>,
    /// Whether it was compiled with `-G`.
    pub debug: bool,
    /// How `payload` is stored.
    pub compression: Compression,
    /// The stored bytes. Uncompressed ones may end in padding.
    pub payload: &'a [u8],
    /// The size that the header claims for the image once it is decompressed.
    pub unpacked_bytes: u64,
}

/// One fatbinary: the images of one source file.
#[derive(Clone, Debug)]
pub struct Fatbinary<'a> {
    /// Its machine code and PTX images, in file order.
    pub entries: Vec<Entry<'a>>,
    /// How many entries are of other kinds, such as IR for link-time optimisation.
    pub other_entries: usize,
    /// How many bytes of the input it takes up.
    pub bytes: usize,
}

impl<'a> Fatbinary<'a> {
    /// Reads the fatbinary at the start of `bytes`, and ignores what follows it.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Malformed> {
        if !bytes.starts_with(&MAGIC) {
            return Err(Malformed {
                offset: 0,
                problem: "it does not start like a fatbinary",
            });
        }
        let end = extent(bytes).ok_or(Malformed {
            offset: 0,
            problem: "its header is invalid or claims more bytes than there are",
        })?;
        let mut fatbinary = Self {
            entries: Vec::new(),
            other_entries: 0,
            bytes: end,
        };
        let mut offset = HEADER_BYTES;
        while offset < end {
            let (entry, size) = entry(&bytes[offset..end]).ok_or(Malformed {
                offset,
                problem: "an image's sizes do not fit in the fatbinary",
            })?;
            match entry {
                Some(entry) => fatbinary.entries.push(entry),
                None => fatbinary.other_entries += 1,
            }
            offset += size;
        }
        Ok(fatbinary)
    }

    /// The kind and architecture of each image.
    pub fn images(&self) -> impl Iterator<Item = Image> + Clone + '_ {
        self.entries.iter().map(|entry| entry.image)
    }
}

fn extent(bytes: &[u8]) -> Option<usize> {
    let header_bytes = u16::from_le_bytes(field(bytes, 6)?);
    let entries = usize::try_from(u64::from_le_bytes(field(bytes, 8)?)).ok()?;
    let end = entries.checked_add(HEADER_BYTES)?;
    (usize::from(header_bytes) == HEADER_BYTES && end <= bytes.len()).then_some(end)
}

/// The entry at the start of `bytes`, if it is machine code or PTX, and its whole size.
fn entry(bytes: &[u8]) -> Option<(Option<Entry<'_>>, usize)> {
    let header_bytes = u32::from_le_bytes(field(bytes, 4)?) as usize;
    let padded_bytes = usize::try_from(u64::from_le_bytes(field(bytes, 8)?)).ok()?;
    let size = header_bytes.checked_add(padded_bytes)?;
    let padded = bytes.get(header_bytes..size)?;
    if header_bytes < LEAST_ENTRY_HEADER_BYTES {
        return None;
    }
    let flags = u64::from_le_bytes(field(bytes, 40)?);
    let has = |flag: u64| flags & flag != 0;
    let suffix = match (has(0x10_0000), has(0x20_0000)) {
        (true, _) => Suffix::Specific,
        (_, true) => Suffix::Family,
        _ => Suffix::Plain,
    };
    let arch = Arch::new(
        Capability::from_number(u32::from_le_bytes(field(bytes, 28)?)),
        suffix,
    );
    let version = PtxIsa {
        minor: u16::from_le_bytes(field(bytes, 24)?),
        major: u16::from_le_bytes(field(bytes, 26)?),
    };
    let (image, isa) = match u16::from_le_bytes(field(bytes, 0)?) {
        1 => (Image::ptx(arch), Some(version)),
        2 => (Image::sass(arch), None),
        _ => return Some((None, size)),
    };
    let compression = match (has(0x2000), has(0x8000)) {
        (true, _) => Compression::Lz4,
        (_, true) => Compression::Zstd,
        _ => Compression::None,
    };
    let (payload, unpacked_bytes) = match compression {
        Compression::None => (padded, padded.len() as u64),
        Compression::Lz4 | Compression::Zstd => (
            padded.get(..u32::from_le_bytes(field(bytes, 16)?) as usize)?,
            u64::from_le_bytes(field(bytes, 56)?),
        ),
    };
    let entry = Entry {
        image,
        isa,
        debug: has(0x2),
        compression,
        payload,
        unpacked_bytes,
    };
    Some((Some(entry), size))
}

fn field<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

/// Bytes that are cut off or corrupt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed {
    /// Where the problem is, from the start of the fatbinary.
    pub offset: usize,
    /// What is wrong there.
    pub problem: &'static str,
}

impl fmt::Display for Malformed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the fatbinary is cut off or corrupt at byte {}: {}",
            self.offset, self.problem
        )
    }
}

impl std::error::Error for Malformed {}
