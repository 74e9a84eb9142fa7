//! Damaged and hostile files. A reader may accept or refuse them, but not panic or run away.

use super::{Binary, Depth};
use fatbin_arch::container::Fatbinary;
use fatbin_arch::{Capability, CudaVersion, ImageKind, cubin::Cubin, ptx::Ptx};
use object::elf::{ET_REL, SHT_PROGBITS, SHT_STRTAB};

const ZSTD: &[u8] = include_bytes!("../../tests/data/concat-zstd.fatbin");
const LZ4: &[u8] = include_bytes!("../../tests/data/concat-lz4.fatbin");
/// Where the first entry states its decompressed size.
const UNPACKED_SIZE: usize = 16 + 56;

fn read(file: &[u8]) -> Result<Binary, String> {
    let binary = Binary::from_views(file.len(), |range| Ok(&file[range]), Depth::Kernels)?;
    for gpu in Capability::KNOWN {
        binary.coverage(gpu);
    }
    Ok(binary)
}

/// A minimal ELF object whose sections all cover `contents`.
fn object_file(contents: &[u8], sections: u16) -> Vec<u8> {
    let names = b"\0.nv_fatbin\0\0\0\0\0";
    let table = 64 + names.len() + contents.len();
    let mut file = b"\x7fELF\x02\x01\x01".to_vec();
    file.resize(64, 0);
    file[16..18].copy_from_slice(&ET_REL.0.to_le_bytes());
    file[40..48].copy_from_slice(&(table as u64).to_le_bytes());
    for (offset, value) in [(58, 64), (60, sections + 2), (62, 1)] {
        file[offset..offset + 2].copy_from_slice(&u16::to_le_bytes(value));
    }
    file.extend([names, contents, &[0; 64]].concat());
    let code = (1, SHT_PROGBITS, 64 + names.len(), contents.len());
    let headers = [(0_u32, SHT_STRTAB, 64, names.len())].into_iter();
    for (name, kind, offset, size) in headers.chain(vec![code; sections.into()]) {
        file.extend([name, kind.0].map(u32::to_le_bytes).concat());
        file.extend(
            [0, 0, offset, size, 0, 0, 0]
                .map(|n| (n as u64).to_le_bytes())
                .concat(),
        );
    }
    file
}

fn archive(member: &[u8]) -> Vec<u8> {
    let header = format!("!<arch>\n{:48}{:<10}`\n", "k.o/", member.len());
    [header.as_bytes(), member].concat()
}

fn first_image(kind: ImageKind) -> Vec<u8> {
    let entries = Fatbinary::parse(LZ4).unwrap().entries;
    let entry = entries
        .iter()
        .find(|entry| entry.image.kind == kind)
        .unwrap();
    let mut unpacker = super::Unpacker::for_file(LZ4.len());
    unpacker.image(entry, None).unwrap().to_vec()
}

/// Damages `original` many times, and checks that `accepts` both takes and refuses some.
fn fuzz(seed: u64, rounds: usize, original: &[u8], accepts: impl Fn(&[u8]) -> bool) {
    const EDGES: [u64; 7] = [0, 1, 64, 0x7fff_ffff, 0xffff_ffff, 1 << 63, u64::MAX];
    assert!(accepts(original));
    let mut random = fastrand::Rng::with_seed(seed);
    let mut accepted = 0;
    for _ in 0..rounds {
        let mut bytes = original.to_vec();
        for _ in 0..random.usize(1..4) {
            // Headers and tables are at the two ends.
            let at = match random.u8(..3) {
                0 => random.usize(..400),
                1 => bytes.len() - 1 - random.usize(..400),
                _ => random.usize(..bytes.len()),
            };
            let edge = random.choice(EDGES).unwrap().to_le_bytes();
            let (at, patch) = match random.u8(..3) {
                0 => (at, vec![random.u8(..)]),
                1 => (at & !3, edge[..4].to_vec()),
                _ => (at & !7, edge.to_vec()),
            };
            bytes[at..]
                .iter_mut()
                .zip(patch)
                .for_each(|(byte, new)| *byte = new);
        }
        if random.u8(..8) == 0 {
            bytes.truncate(random.usize(..bytes.len()));
        }
        accepted += usize::from(accepts(&bytes));
    }
    assert!(0 < accepted && accepted < rounds, "{accepted} of {rounds}");
}

#[test]
fn damaged_containers_and_compressed_streams_never_panic() {
    fuzz(1, 1500, LZ4, |bytes| read(bytes).is_ok());
    fuzz(2, 600, ZSTD, |bytes| read(bytes).is_ok());
}

#[test]
fn damaged_objects_and_archives_never_panic() {
    let object = object_file(LZ4, 1);
    fuzz(3, 1000, &object, |bytes| read(bytes).is_ok());
    fuzz(4, 1000, &archive(&object), |bytes| read(bytes).is_ok());
}

#[test]
fn damaged_cubins_and_ptx_never_panic() {
    let (cubin, ptx) = (first_image(ImageKind::Sass), first_image(ImageKind::Ptx));
    let (ampere, newest) = (Capability::new(8, 0), Some(CudaVersion::new(13, 5)));
    fuzz(5, 3000, &cubin, |bytes| {
        Cubin::parse(bytes)
            .map(|it| it.spills(ampere, newest))
            .is_ok()
    });
    fuzz(6, 3000, &ptx, |bytes| Ptx::parse(bytes).is_ok());
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let object = object_file(ZSTD, 1);
    for file in [ZSTD.to_vec(), archive(&object), object] {
        assert_eq!(read(&file).unwrap().images().count(), 4);
        // The eight bytes that start an archive are a whole, empty one.
        for length in (0..file.len()).filter(|&length| length != 8) {
            assert!(read(&file[..length]).is_err(), "{length} of {}", file.len());
        }
    }
}

#[test]
fn padding_between_fatbinaries_is_skipped_and_anything_else_refused() {
    let padded = [LZ4, &[0; 24], ZSTD, &[0; 8]].concat();
    assert_eq!(read(&padded).unwrap().modules.len(), 2);
    let error = read(&[LZ4, b"junk"].concat()).unwrap_err();
    assert!(
        error.starts_with(&format!("module 2 (at byte {})", LZ4.len())),
        "{error}"
    );
}

#[test]
fn a_false_decompressed_size_is_refused() {
    for original in [LZ4, ZSTD] {
        for (size, expected) in [(1_u64 << 40, "the limit is 1 GiB"), (1 << 20, "instead of")] {
            let mut file = original.to_vec();
            file[UNPACKED_SIZE..][..8].copy_from_slice(&size.to_le_bytes());
            let error = read(&file).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }
}

#[test]
fn the_payloads_of_a_file_share_one_limit() {
    let mut entry = Fatbinary::parse(ZSTD).unwrap().entries[0];
    (entry.group, entry.unpacked_bytes) = (None, 1 << 30);
    let mut unpacker = super::Unpacker::for_file(ZSTD.len());
    assert!(
        unpacker
            .image(&entry, None)
            .unwrap_err()
            .contains("instead of")
    );
    assert!(
        unpacker
            .image(&entry, None)
            .unwrap_err()
            .contains("200 times")
    );
}

#[test]
fn sections_that_share_bytes_are_refused() {
    assert!(read(&object_file(LZ4, 9)).unwrap_err().contains("overlap"));
}
