//! Kernels that fix their own block, with `__block_size__` or `.reqntid`.
//!
//! The driver has no attribute for that. It replaces a block of one thread by the required one, and
//! may take the grid to count clusters, both without a word. So the image is read.

use crate::Dim;
use fatbin_arch::ImageKind;
use fatbin_arch::container::{Compression, Entry};
use fatbin_arch::{cubin::Cubin, ptx::Ptx};
use std::borrow::Cow;

/// The only block that a kernel runs with.
#[derive(Clone, Copy)]
pub(crate) struct RequiredBlock {
    pub threads: Dim,
    pub grid_counts_clusters: bool,
}

impl RequiredBlock {
    /// Those of an image, each with its kernel's symbol. `None` if the image cannot be read.
    pub fn all_in(entry: &Entry<'_>) -> Option<Vec<(String, Self)>> {
        let payload = unpack(entry)?;
        let start = entry.group.map_or(0, |group| group.offset);
        let bytes = payload.get(usize::try_from(start).ok()?..)?;
        let bytes = bytes.get(..usize::try_from(entry.unpacked_bytes).ok()?)?;
        let mut found = Vec::new();
        let mut note = |symbol: &str, threads: Option<[u32; 3]>, grid_counts_clusters| {
            if let Some([x, y, z]) = threads {
                let threads = Dim { x, y, z };
                found.push((
                    symbol.to_owned(),
                    Self {
                        threads,
                        grid_counts_clusters,
                    },
                ));
            }
        };
        match entry.image.kind {
            ImageKind::Sass => {
                for it in Cubin::parse(bytes).ok()?.kernels {
                    note(it.symbol, it.required_threads, it.grid_counts_clusters);
                }
            }
            ImageKind::Ptx if String::from_utf8_lossy(bytes).contains(".reqntid") => {
                for it in Ptx::parse(bytes).ok()?.kernels {
                    note(it.symbol, it.required_threads, it.grid_counts_clusters);
                }
            }
            ImageKind::Ptx => {}
        }
        Some(found)
    }
}

/// The driver has loaded this image, so the size that it claims is true.
fn unpack<'a>(entry: &Entry<'a>) -> Option<Cow<'a, [u8]>> {
    if entry.compression == Compression::None {
        return Some(entry.payload.into());
    }
    let total = entry
        .group
        .map_or(entry.unpacked_bytes, |group| group.unpacked_bytes);
    let mut bytes = vec![0; total.try_into().ok()?];
    let made = if entry.compression == Compression::Lz4 {
        lz4_flex::block::decompress_into(entry.payload, &mut bytes).ok()?
    } else {
        let mut decoder = ruzstd::decoding::FrameDecoder::new();
        decoder.set_max_window_size(u64::MAX);
        decoder.decode_all(entry.payload, &mut bytes).ok()?
    };
    (made == bytes.len()).then_some(bytes.into())
}
