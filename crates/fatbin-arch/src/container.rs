//! Reads the fatbinary container: a header, then one entry for each image.
//!
//! NVIDIA does not document the format. The offsets here agree with cuobjdump on the output of
//! CUDA 12.4 to 13.5. Only headers are read, so listing a large library touches few pages.

use crate::{Arch, Capability, Image, PtxIsa, Suffix};
use std::fmt;

/// A section of a program, library or object that holds fatbinaries.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Section {
    /// What the driver loads.
    Complete,
    /// The inputs of a device link.
    Relocatable,
}

impl Section {
    /// The section of this name, of which a PE file keeps eight characters.
    pub fn named(name: &[u8]) -> Option<Self> {
        match name {
            b".nv_fatbin" | b".nv_fatb" => Some(Self::Complete),
            b"__nv_relfatbin" | b"__nv_rel" => Some(Self::Relocatable),
            _ => None,
        }
    }
}

/// The first four bytes of every fatbinary.
pub const MAGIC: [u8; 4] = 0xBA55_ED50_u32.to_le_bytes();

const HEADER_BYTES: usize = 16;
const LEAST_ENTRY_HEADER_BYTES: usize = 64;
const FIRST_GROUP_MEMBER: usize = 72;

const KIND_PTX: u16 = 1;
const KIND_CUBIN: u16 = 2;
const KIND_GROUP: u16 = 0x100;

const FLAG_DEBUG: u64 = 0x2;
const FLAG_LZ4: u64 = 0x2000;
const FLAG_ZSTD: u64 = 0x8000;
const FLAG_SPECIFIC: u64 = 0x10_0000;
const FLAG_FAMILY: u64 = 0x20_0000;

/// The most entries that one fatbinary may have. Real ones have a few dozen.
pub const MOST_ENTRIES: usize = 4096;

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
    /// Set if `payload` holds other images too, as after `nvcc --concat`.
    pub group: Option<Group>,
}

/// Where an image lies in a payload that it shares with others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Group {
    /// The size that the header claims for the whole payload once it is decompressed.
    pub unpacked_bytes: u64,
    /// Where the image starts in those bytes. It ends within them.
    pub offset: u64,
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
            let malformed = |problem| Malformed { offset, problem };
            let stored = Stored::read(&bytes[offset..end])
                .ok_or(malformed("an image's sizes do not fit in the fatbinary"))?;
            match stored.header.kind() {
                KIND_GROUP => fatbinary.push_group(&stored),
                _ => fatbinary.push(stored.entry(stored.header)),
            }
            .map_err(malformed)?;
            offset += stored.bytes;
        }
        Ok(fatbinary)
    }

    /// The kind and architecture of each image.
    pub fn images(&self) -> impl Iterator<Item = Image> + Clone + '_ {
        self.entries.iter().map(|entry| entry.image)
    }

    fn push(&mut self, entry: Option<Entry<'a>>) -> Result<(), &'static str> {
        if self.entries.len() + self.other_entries == MOST_ENTRIES {
            return Err("it has more images than the limit of 4096");
        }
        match entry {
            Some(entry) => self.entries.push(entry),
            None => self.other_entries += 1,
        }
        Ok(())
    }

    /// A group's header holds a count, then the header of each member. There, the field for the
    /// header's size is the member's offset in the decompressed payload instead.
    fn push_group(&mut self, stored: &Stored<'a>) -> Result<(), &'static str> {
        const MISFIT: &str = "a group's images do not fit in the group";
        let count = field(stored.whole_header, LEAST_ENTRY_HEADER_BYTES).ok_or(MISFIT)?;
        let mut start = FIRST_GROUP_MEMBER;
        for _ in 0..u32::from_le_bytes(count) {
            let rest = stored.whole_header.get(start..).ok_or(MISFIT)?;
            let member = Header(rest.first_chunk().ok_or(MISFIT)?);
            let (offset, unpacked_bytes) = (u64::from(member.word(4)), member.long(8));
            if offset.saturating_add(unpacked_bytes) > stored.unpacked_bytes {
                return Err(MISFIT);
            }
            let group = Some(Group {
                unpacked_bytes: stored.unpacked_bytes,
                offset,
            });
            self.push(stored.entry(member).map(|entry| Entry {
                unpacked_bytes,
                group,
                ..entry
            }))?;
            start += member_header_bytes(member, rest).ok_or(MISFIT)?;
        }
        Ok(())
    }
}

fn extent(bytes: &[u8]) -> Option<usize> {
    let header_bytes = u16::from_le_bytes(field(bytes, 6)?);
    let entries = usize::try_from(u64::from_le_bytes(field(bytes, 8)?)).ok()?;
    let end = entries.checked_add(HEADER_BYTES)?;
    (usize::from(header_bytes) == HEADER_BYTES && end <= bytes.len()).then_some(end)
}

/// The part of an entry's header that is always there.
#[derive(Clone, Copy)]
struct Header<'a>(&'a [u8; LEAST_ENTRY_HEADER_BYTES]);

impl Header<'_> {
    fn half(self, offset: usize) -> u16 {
        u16::from_le_bytes([self.0[offset], self.0[offset + 1]])
    }

    fn word(self, offset: usize) -> u32 {
        u32::from(self.half(offset)) | u32::from(self.half(offset + 2)) << 16
    }

    fn long(self, offset: usize) -> u64 {
        u64::from(self.word(offset)) | u64::from(self.word(offset + 4)) << 32
    }

    fn kind(self) -> u16 {
        self.half(0)
    }

    fn has(self, flag: u64) -> bool {
        self.long(40) & flag != 0
    }

    fn arch(self) -> Arch {
        let suffix = match (self.has(FLAG_SPECIFIC), self.has(FLAG_FAMILY)) {
            (true, _) => Suffix::Specific,
            (_, true) => Suffix::Family,
            _ => Suffix::Plain,
        };
        Arch::new(Capability::from_number(self.word(28)), suffix)
    }
}

/// A header and the payload after it: one image, or one group of them.
struct Stored<'a> {
    header: Header<'a>,
    whole_header: &'a [u8],
    compression: Compression,
    payload: &'a [u8],
    unpacked_bytes: u64,
    bytes: usize,
}

impl<'a> Stored<'a> {
    fn read(bytes: &'a [u8]) -> Option<Self> {
        let header_bytes = Header(bytes.first_chunk()?).word(4) as usize;
        let (whole_header, rest) = bytes.split_at_checked(header_bytes)?;
        let header = Header(whole_header.first_chunk()?);
        let padded = rest.get(..usize::try_from(header.long(8)).ok()?)?;
        let compression = match (header.has(FLAG_LZ4), header.has(FLAG_ZSTD)) {
            (true, _) => Compression::Lz4,
            (_, true) => Compression::Zstd,
            _ => Compression::None,
        };
        let (payload, unpacked_bytes) = match compression {
            Compression::None => (padded, padded.len() as u64),
            Compression::Lz4 | Compression::Zstd => {
                (padded.get(..header.word(16) as usize)?, header.long(56))
            }
        };
        Some(Self {
            header,
            whole_header,
            compression,
            payload,
            unpacked_bytes,
            bytes: header_bytes + padded.len(),
        })
    }

    /// The image in this payload that `header` describes, if it is machine code or PTX.
    fn entry(&self, header: Header<'_>) -> Option<Entry<'a>> {
        let version = PtxIsa {
            minor: header.half(24),
            major: header.half(26),
        };
        let (image, isa) = match header.kind() {
            KIND_PTX => (Image::ptx(header.arch()), Some(version)),
            KIND_CUBIN => (Image::sass(header.arch()), None),
            _ => return None,
        };
        Some(Entry {
            image,
            isa,
            debug: header.has(FLAG_DEBUG),
            compression: self.compression,
            payload: self.payload,
            unpacked_bytes: self.unpacked_bytes,
            group: None,
        })
    }
}

/// A member's header states no size. It ends after the last of its strings: the source file's
/// name, and the assembler's options, which it finds through a pair of offset and length.
fn member_header_bytes(member: Header<'_>, bytes: &[u8]) -> Option<usize> {
    // Even an empty string has its NUL.
    let string_end = |offset: u32, length: u32| u64::from(offset) + u64::from(length) + 1;
    let mut end = string_end(member.word(32), member.word(36));
    if let options @ 1.. = member.word(20) as usize {
        let offset = u32::from_le_bytes(field(bytes, options)?);
        let length = u32::from_le_bytes(field(bytes, options + 4)?);
        end = end.max(options as u64 + 8).max(string_end(offset, length));
    }
    let end = usize::try_from(end.next_multiple_of(8)).ok()?;
    (end <= bytes.len()).then_some(end.max(LEAST_ENTRY_HEADER_BYTES))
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
