//! What kernels declare about their block, with `__launch_bounds__`, `__block_size__` or `.reqntid`.
//!
//! The driver does not tell a declared bound from that of the registers, and has no attribute for a
//! required block. It replaces a block of one thread by that, and may take the grid to count
//! clusters, both without a word. So the image is read.

use crate::Dim;
use fatbin_arch::ImageKind;
use fatbin_arch::container::{Compression, Entry};
use fatbin_arch::ptx::bounds::Manifest;
use fatbin_arch::{cubin::Cubin, ptx::Ptx};
use std::borrow::Cow;
use std::sync::Arc;

#[derive(Clone, Copy, Default)]
pub(crate) struct DeclaredBlock {
    /// The only block that the kernel runs with.
    pub required: Option<Dim>,
    /// A block with the most threads that it may have.
    pub bound: Option<Dim>,
    pub grid_counts_clusters: bool,
}

/// What the driver does not tell of an image.
#[derive(Default)]
pub(crate) struct Declared {
    blocks: Vec<(String, DeclaredBlock)>,
    /// It has one if it was built with bounds checks.
    pub manifest: Option<Arc<Manifest>>,
}

impl Declared {
    pub fn block(&self, symbol: &str) -> DeclaredBlock {
        let found = self.blocks.iter().find(|(name, _)| name == symbol);
        found.map_or_else(DeclaredBlock::default, |&(_, block)| block)
    }

    /// Adds what is in one entry. `None` if that cannot be read.
    pub fn read(&mut self, entry: &Entry<'_>) -> Option<()> {
        let payload = unpack(entry)?;
        let start = entry.group.map_or(0, |group| group.offset);
        let bytes = payload.get(usize::try_from(start).ok()?..)?;
        let bytes = bytes.get(..usize::try_from(entry.unpacked_bytes).ok()?)?;
        if let Some(manifest) = Manifest::of(entry.image.kind, bytes).ok()? {
            self.manifest = Some(Arc::new(manifest));
        }
        let mut note = |symbol: &str, required, bound, grid_counts_clusters| {
            let dim = |threads: Option<[u32; 3]>| threads.map(|[x, y, z]| Dim { x, y, z });
            let (required, bound) = (dim(required), dim(bound));
            if required.or(bound).is_some() {
                let block = DeclaredBlock {
                    required,
                    bound,
                    grid_counts_clusters,
                };
                self.blocks.push((symbol.to_owned(), block));
            }
        };
        let declares = |text: &str| text.contains(".reqntid") || text.contains(".maxntid");
        match entry.image.kind {
            ImageKind::Sass => {
                for it in Cubin::parse(bytes).ok()?.kernels {
                    note(
                        it.symbol,
                        it.required_threads,
                        it.max_threads,
                        it.grid_counts_clusters,
                    );
                }
            }
            ImageKind::Ptx if declares(&String::from_utf8_lossy(bytes)) => {
                for it in Ptx::parse(bytes).ok()?.kernels {
                    note(
                        it.symbol,
                        it.required_threads,
                        it.max_threads,
                        it.grid_counts_clusters,
                    );
                }
            }
            ImageKind::Ptx => {}
        }
        Some(())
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
