//! The file in which a package carries a `compile`'s result. Every later release must read it.
//!
//! | Bytes | Hold |
//! |---|---|
//! | 12 | [`MAGIC`] |
//! | 4 | the version, little-endian |
//! | 8 | the length of the body, little-endian |
//! | 32 | BLAKE3 of the body |
//! | the rest | the body: a message whose field 1 is a [`Bundle`] |

mod schema;
mod wire;

pub(crate) use schema::*;
pub(crate) use wire::Blob;

use std::fmt;
use wire::Value;

/// The zero makes git take the file for binary. The line ends show if it was converted anyway.
const MAGIC: &[u8; 12] = b"\x89fatbin\0\r\n\x1a\n";
const VERSION: u32 = 1;

/// Why a file cannot be read as a bundle. It completes a sentence about the file.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Defect {
    Foreign,
    LargeFilePointer,
    Converted,
    Newer(u32),
    Cut,
    Damaged,
}

impl Bundle {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut body = Vec::new();
        self.write(1, &mut body);
        seal(&body)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Defect> {
        let Some(mut rest) = bytes.strip_prefix(MAGIC) else {
            return Err(match bytes {
                _ if MAGIC.starts_with(bytes) => Defect::Cut,
                _ if bytes.starts_with(&MAGIC[..8]) => Defect::Converted,
                _ if bytes.starts_with(b"version https://git-lfs") => Defect::LargeFilePointer,
                _ => Defect::Foreign,
            });
        };
        match u32::from_le_bytes(take(&mut rest)?) {
            0 => return Err(Defect::Damaged),
            1..=VERSION => {}
            newer => return Err(Defect::Newer(newer)),
        }
        let (length, digest) = (u64::from_le_bytes(take(&mut rest)?), take(&mut rest)?);
        if (rest.len() as u64) < length {
            return Err(Defect::Cut);
        }
        let is_whole = rest.len() as u64 == length && blake3::hash(rest).as_bytes() == &digest;
        let field = wire::next(&mut rest).filter(|_| is_whole);
        let bundle = field.and_then(|(_, raw)| Self::read(raw));
        bundle.ok_or(Defect::Damaged)
    }
}

fn seal(body: &[u8]) -> Vec<u8> {
    let (version, length) = (VERSION.to_le_bytes(), (body.len() as u64).to_le_bytes());
    let digest = blake3::hash(body);
    [&MAGIC[..], &version, &length, digest.as_bytes(), body].concat()
}

fn take<const N: usize>(rest: &mut &[u8]) -> Result<[u8; N], Defect> {
    let bytes;
    (bytes, *rest) = rest.split_first_chunk().ok_or(Defect::Cut)?;
    Ok(*bytes)
}

impl fmt::Display for Defect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Foreign => f.write_str("is not a bundle of prebuilt images"),
            Self::LargeFilePointer => f.write_str("is a Git LFS pointer, and not the file itself"),
            Self::Converted => f.write_str("is damaged: its line ends were converted, as for text"),
            Self::Newer(version) => write!(
                f,
                "has format {version}, and fatbin-build {} reads formats up to {VERSION}",
                env!("CARGO_PKG_VERSION")
            ),
            Self::Cut => f.write_str("is cut off"),
            Self::Damaged => f.write_str("is damaged"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sample() -> Bundle {
        Bundle {
            toolkit: "13.0.88".to_owned(),
            long_bytes: u64::MAX,
            ..Bundle::default()
        }
    }

    #[test]
    fn no_cut_and_no_flipped_bit_goes_unnoticed() {
        let whole = sample().to_bytes();
        assert_eq!(Bundle::from_bytes(&whole).unwrap().long_bytes, u64::MAX);
        for at in 0..whole.len() {
            assert_eq!(Bundle::from_bytes(&whole[..at]).err(), Some(Defect::Cut));
            for bit in 0..8 {
                let mut flipped = whole.clone();
                flipped[at] ^= 1 << bit;
                assert!(Bundle::from_bytes(&flipped).is_err(), "{at} {bit}");
            }
        }
    }

    #[test]
    fn a_field_of_a_later_release_is_passed_over() {
        let (mut fields, mut body) = (Vec::new(), Vec::new());
        "a line".to_owned().write(900, &mut fields);
        300_u64.write(901, &mut fields);
        sample().toolkit.write(1, &mut fields);
        wire::write_bytes(&fields, 1, &mut body);
        assert_eq!(Bundle::from_bytes(&seal(&body)).unwrap().toolkit, "13.0.88");
    }
}
