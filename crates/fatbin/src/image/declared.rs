//! What kernels declare about their block, with `__launch_bounds__`, `__block_size__` or `.reqntid`.
//!
//! The driver does not tell a declared bound from that of the registers, and has no attribute for a
//! required block. It replaces a block of one thread by that, and may take the grid to count
//! clusters, both without a word. So the image is read.

use crate::Dim;
use fatbin_arch::ImageKind;
use fatbin_arch::code::Space;
use fatbin_arch::container::{Compression, Entry};
use fatbin_arch::occupancy::Needs;
use fatbin_arch::ptx::bounds::Manifest;
use fatbin_arch::{cubin::Cubin, ptx::Ptx};
use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Clone, Copy, Default)]
pub(crate) struct DeclaredBlock {
    /// The only block that the kernel runs with.
    pub required: Option<Dim>,
    /// A block with the most threads that it may have.
    pub bound: Option<Dim>,
    pub grid_counts_clusters: bool,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct DeclaredKernel {
    pub block: DeclaredBlock,
    pub cluster: Option<Dim>,
    /// PTX tells neither these nor the stack.
    pub needs: Needs,
    pub stack_bytes: u32,
}

/// What the driver does not tell of an image.
#[derive(Default)]
pub(crate) struct Declared {
    kernels: HashMap<String, DeclaredKernel>,
    /// It has one if it was built with bounds checks.
    pub manifest: Option<Arc<Manifest>>,
}

impl Declared {
    pub fn kernel(&self, symbol: &str) -> Option<DeclaredKernel> {
        self.kernels.get(symbol).copied()
    }

    /// Adds what is in one entry. `None` if that cannot be read.
    pub fn read(&mut self, entry: &Entry<'_>) -> Option<()> {
        let payload = unpack(entry)?;
        let bytes = own_part(entry, &payload)?;
        if let Some(manifest) = Manifest::of(entry.image.kind, bytes).ok()? {
            self.manifest = Some(Arc::new(manifest));
        }
        let mut note = |symbol: &str,
                        dims: [Option<[u32; 3]>; 3],
                        grid_counts_clusters,
                        (needs, stack_bytes)| {
            let [required, bound, cluster] = dims.map(|dim| dim.map(|[x, y, z]| Dim { x, y, z }));
            let block = DeclaredBlock {
                required,
                bound,
                grid_counts_clusters,
            };
            let kernel = DeclaredKernel {
                block,
                cluster,
                needs,
                stack_bytes,
            };
            self.kernels.insert(symbol.to_owned(), kernel);
        };
        let directives = [".reqntid", ".maxntid", ".reqnctapercluster"];
        let declares = |text: &str| directives.iter().any(|it| text.contains(it));
        match entry.image.kind {
            ImageKind::Sass => {
                for it in Cubin::parse(bytes).ok()?.kernels {
                    let dims = [it.required_threads, it.max_threads, it.cluster];
                    let needs = it.needs(entry.image.arch.capability());
                    let stack_bytes = it.stack_bytes.unwrap_or(0);
                    note(
                        it.symbol,
                        dims,
                        it.grid_counts_clusters,
                        (needs, stack_bytes),
                    );
                }
            }
            ImageKind::Ptx if declares(&String::from_utf8_lossy(bytes)) => {
                for it in Ptx::parse(bytes).ok()?.kernels {
                    let dims = [it.required_threads, it.max_threads, it.cluster];
                    note(
                        it.symbol,
                        dims,
                        it.grid_counts_clusters,
                        (Needs::default(), 0),
                    );
                }
            }
            ImageKind::Ptx => {}
        }
        Some(())
    }
}

/// The symbols of an entry's variables. `None` if it cannot be read.
pub(crate) fn variables(entry: &Entry<'_>) -> Option<Vec<(String, Space)>> {
    let payload = unpack(entry)?;
    let bytes = own_part(entry, &payload)?;
    Some(match entry.image.kind {
        ImageKind::Sass => {
            let all = Cubin::parse(bytes).ok()?.variables.into_iter();
            all.map(|it| (it.symbol.to_owned(), it.space)).collect()
        }
        ImageKind::Ptx => {
            let all = Ptx::parse(bytes).ok()?.variables.into_iter();
            all.map(|(space, it)| (it.name.to_owned(), space)).collect()
        }
    })
}

/// Entries that were compressed together share a payload.
fn own_part<'a>(entry: &Entry<'_>, payload: &'a [u8]) -> Option<&'a [u8]> {
    let start = entry.group.map_or(0, |group| group.offset);
    let bytes = payload.get(usize::try_from(start).ok()?..)?;
    bytes.get(..usize::try_from(entry.unpacked_bytes).ok()?)
}

/// NVIDIA's tools made this image, so the size that it claims is true.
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
