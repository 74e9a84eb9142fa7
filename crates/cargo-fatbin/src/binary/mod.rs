//! The device code in any file, read without a toolkit.

pub mod coverage;
mod host;
#[cfg(test)]
mod tests;
mod unpack;

pub use host::Linkage;

use crate::failure::{Context, Result};
use fatbin_arch::container::{Compression, Entry, Fatbinary};
use fatbin_arch::cubin::{Cubin, Spills};
use fatbin_arch::{CudaVersion, Image, ImageKind, PtxIsa, occupancy::Needs, ptx::Ptx};
use memmap2::{Mmap, MmapOptions};
use std::{collections::BTreeSet, fs::File, io, ops::Deref, ops::Range, path::Path};
use unpack::Unpacker;

/// The most that is kept about one file's modules, images and kernels.
const MOST_KEPT_BYTES: usize = 512 << 20;
/// nvcc adds a module with no kernels to every program. Its images are smaller than this.
const TINY_IMAGE_BYTES: u64 = 4 << 10;

/// How much of a file to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    /// The headers, and just enough images to recognise modules that have no kernels.
    Images,
    /// Every image.
    Kernels,
}

/// Every fatbinary of a file, in file order.
#[derive(Debug, Default)]
pub struct Binary {
    pub modules: Vec<Module>,
}

/// One fatbinary.
#[derive(Debug)]
pub struct Module {
    /// The archive member that holds it.
    pub member: Option<String>,
    /// Where it starts in the file.
    pub offset: usize,
    pub linkage: Linkage,
    pub images: Vec<Code>,
    /// Entries that are neither machine code nor PTX.
    pub other_entries: usize,
}

/// One image.
#[derive(Debug)]
pub struct Code {
    pub image: Image,
    pub isa: Option<PtxIsa>,
    pub debug: bool,
    pub compression: Compression,
    /// Its size when decompressed.
    pub bytes: u64,
    /// The toolkit that made this machine code, if it was read and says.
    pub toolkit: Option<CudaVersion>,
    /// `None` if the image was not read.
    pub kernels: Option<Vec<Kernel>>,
}

#[derive(Debug)]
pub struct Kernel {
    pub symbol: String,
    /// Only machine code tells them.
    pub resources: Option<Resources>,
}

/// What a kernel takes of a GPU.
#[derive(Debug)]
pub struct Resources {
    pub needs: Needs,
    /// With what the system reserves, as cuobjdump counts it.
    pub shared_bytes: u64,
    pub stack_bytes: Option<u32>,
    pub spills: Option<Spills>,
    pub constant_bytes: u64,
    /// The threads of `__launch_bounds__`.
    pub most_threads: Option<u32>,
    /// The threads of `__block_size__`.
    pub required_threads: Option<u32>,
}

impl Binary {
    pub fn read(path: &Path, depth: Depth) -> Result<Self> {
        let read = || {
            // Opening a pipe would wait for ever, and neither it nor a folder can be mapped.
            let metadata = path.metadata().map_err(|error| error.to_string())?;
            if !metadata.is_file() {
                return Err("it is not a regular file".to_owned());
            }
            let length = usize::try_from(metadata.len()).map_err(|error| error.to_string())?;
            let file = File::open(path).map_err(|error| error.to_string())?;
            Self::from_views(length, |range| map(&file, range), depth)
        };
        read().cannot(format_args!("read {}", path.display()))
    }

    /// Takes a fresh view for each fatbinary, so that only one of them is in memory at a time.
    fn from_views<View: Deref<Target = [u8]>>(
        length: usize,
        view: impl Fn(Range<usize>) -> io::Result<View>,
        depth: Depth,
    ) -> Result<Self, String> {
        let view = |range| view(range).map_err(|error| error.to_string());
        let mut binary = Self::default();
        let mut unpacker = Unpacker::for_file(length);
        let mut kept = 0;
        let sections = host::sections(&view(0..length)?)?;
        for section in sections {
            let Range { mut start, end } = section.range;
            while start < end {
                let rest = view(start..end)?;
                let Some(padding) = rest.iter().position(|&byte| byte != 0) else {
                    break;
                };
                let offset = start + padding;
                let place = format!("module {} (at byte {offset})", binary.modules.len() + 1);
                let fatbinary = Fatbinary::parse(&rest[padding..])
                    .map_err(|problem| format!("{place}: {problem}"))?;
                let module = Module {
                    member: section.member.clone(),
                    offset,
                    linkage: section.linkage,
                    images: images(&fatbinary, depth, &mut unpacker, &mut kept)
                        .map_err(|problem| format!("{place}, {problem}"))?,
                    other_entries: fatbinary.other_entries,
                };
                let name_bytes = module.member.as_ref().map_or(0, String::len);
                keep(&mut kept, size_of::<Module>() + name_bytes)?;
                binary.modules.push(module);
                start = offset + fatbinary.bytes;
            }
        }
        Ok(binary)
    }

    pub fn images(&self) -> impl Iterator<Item = &Code> {
        self.modules.iter().flat_map(|module| &module.images)
    }
}

fn map(file: &File, range: Range<usize>) -> io::Result<Mmap> {
    let mut options = MmapOptions::new();
    options.offset(range.start as u64).len(range.len());
    // SAFETY: we only read the mapping, and nothing in this process writes the file. As with a
    // linker, the user must not truncate or rewrite it while we run.
    unsafe { options.map(file) }
}

fn keep(kept: &mut usize, bytes: usize) -> Result<(), String> {
    *kept += bytes;
    if *kept > MOST_KEPT_BYTES {
        let limit = crate::output::bytes(MOST_KEPT_BYTES as u64);
        return Err(format!(
            "the list of its images and kernels passes the limit of {limit}"
        ));
    }
    Ok(())
}

fn images(
    fatbinary: &Fatbinary<'_>,
    depth: Depth,
    unpacker: &mut Unpacker,
    kept: &mut usize,
) -> Result<Vec<Code>, String> {
    let is_tiny = |entry: &Entry<'_>| entry.unpacked_bytes <= TINY_IMAGE_BYTES;
    let reads_kernels = depth == Depth::Kernels || fatbinary.entries.iter().all(is_tiny);
    let mut previous = None;
    let mut images = Vec::with_capacity(fatbinary.entries.len());
    for entry in &fatbinary.entries {
        let mut code = Code {
            image: entry.image,
            isa: entry.isa,
            debug: entry.debug,
            compression: entry.compression,
            bytes: entry.unpacked_bytes,
            toolkit: None,
            kernels: None,
        };
        if reads_kernels {
            unpacker
                .image(entry, previous.replace(entry))
                .and_then(|bytes| code.read(bytes).map_err(|problem| problem.to_string()))
                .map_err(|problem| format!("image {}: {problem}", entry.image))?;
        }
        let kernels = code.kernels.iter().flatten();
        let kernel_bytes = kernels.map(|kernel| size_of::<Kernel>() + kernel.symbol.len());
        keep(kept, size_of::<Code>() + kernel_bytes.sum::<usize>())?;
        images.push(code);
    }
    Ok(images)
}

impl Code {
    fn read(&mut self, bytes: &[u8]) -> Result<(), fatbin_arch::code::Unreadable> {
        let mut kernels: Vec<_> = match self.image.kind {
            ImageKind::Sass => {
                let cubin = Cubin::parse(bytes)?;
                self.toolkit = toolkit(&cubin, bytes);
                let capability = self.image.arch.capability();
                let threads = |block: [u32; 3]| block.into_iter().fold(1, u32::saturating_mul);
                let kernels = cubin
                    .kernels
                    .iter()
                    .zip(cubin.spills(capability, self.toolkit));
                let kernels = kernels.map(|(kernel, spills)| Kernel {
                    symbol: kernel.symbol.to_owned(),
                    resources: kernel.registers.map(|_| Resources {
                        needs: kernel.needs(capability),
                        shared_bytes: kernel.shared_bytes,
                        stack_bytes: kernel.stack_bytes,
                        spills,
                        constant_bytes: cubin.constant_bytes(),
                        most_threads: kernel.max_threads.map(threads),
                        required_threads: kernel.required_threads.map(threads),
                    }),
                });
                kernels.collect()
            }
            ImageKind::Ptx => {
                let kernels = Ptx::parse(bytes)?.kernels.into_iter();
                let kernels = kernels.map(|kernel| Kernel {
                    symbol: kernel.symbol.to_owned(),
                    resources: None,
                });
                kernels.collect()
            }
        };
        kernels.sort_by(|a, b| a.symbol.cmp(&b.symbol));
        self.kernels = Some(kernels);
        Ok(())
    }

    /// The kernel with this symbol, if the image was read and has it.
    pub fn kernel(&self, symbol: &str) -> Option<&Kernel> {
        let kernels = self.kernels.as_ref()?;
        let index = kernels.binary_search_by(|kernel| kernel.symbol.as_str().cmp(symbol));
        kernels.get(index.ok()?)
    }

    /// The CUDA version that a driver must support to load this image, as far as it is known.
    pub fn least_driver(&self) -> Option<CudaVersion> {
        let toolkit = self.isa.map(PtxIsa::least_driver).or(self.toolkit)?;
        Some(self.image.kind.least_driver(toolkit))
    }
}

/// CUDA 13 writes its version, as 130, in a note; earlier toolkits in the ELF version field.
fn toolkit(cubin: &Cubin<'_>, bytes: &[u8]) -> Option<CudaVersion> {
    let field = match cubin.section(".note.nv.cuinfo") {
        Some(note) => note.get(28..),
        None => bytes.get(20..),
    };
    let number = u32::from_le_bytes(*field?.first_chunk()?);
    let is_version = (50..1000).contains(&number);
    is_version.then_some(CudaVersion::new(number / 10, number % 10))
}

/// The symbols of the kernels in any of these images that were read.
pub fn symbols(images: &[Code]) -> BTreeSet<&str> {
    let kernels = images.iter().flat_map(|code| &code.kernels).flatten();
    kernels.map(|kernel| kernel.symbol.as_str()).collect()
}

impl Module {
    pub fn symbols(&self) -> BTreeSet<&str> {
        symbols(&self.images)
    }

    /// False only if it is known to have no kernels.
    pub fn may_have_kernels(&self) -> bool {
        let is_empty = |code: &Code| code.kernels.as_ref().is_some_and(Vec::is_empty);
        !self.images.iter().all(is_empty)
    }
}
