//! `cargo fatbin inspect`: what device code a file holds, what its kernels take, and where it runs.

mod json;
mod occupancy;
mod text;

use crate::binary::coverage::{Coverage, Verdict};
use crate::binary::{Binary, Depth, Linkage};
use crate::failure::{Exit, Result};
use crate::misfit;
use crate::output::{Format, count};
use fatbin_arch::{Arch, Capability};
use occupancy::Launch;
use std::path::{Path, PathBuf};

/// With more device code than this, the text report is a summary unless more is asked for.
const MOST_LISTED_BYTES: u64 = 32 << 20;
/// Stands for the GPUs that do not exist yet.
const LATER_GPUS: Capability = Capability::new(99, 9);

#[derive(clap::Args, Debug)]
pub struct Args {
    /// An executable, shared library, archive, object file or .fatbin
    file: PathBuf,
    /// List each module's images without decompressing them, which is fast on any file
    #[arg(long)]
    images: bool,
    /// List the kernels even of a very large file
    #[arg(long, conflicts_with = "images")]
    kernels: bool,
    /// Fail unless every module runs on these GPUs, such as 75,90
    #[arg(long, value_name = "GPUS", value_delimiter = ',', value_parser = gpu)]
    require: Vec<Capability>,
    /// With --require: fail also where the driver would have to compile PTX
    #[arg(long, requires = "require")]
    native: bool,
    #[command(flatten)]
    launch: Launch,
    #[command(flatten)]
    format: Format,
}

/// How much the text report shows of each module.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Listing {
    Summary,
    Images,
    Kernels,
}

struct Report<'a> {
    path: &'a Path,
    binary: &'a Binary,
    listing: Listing,
    launch: Launch,
    /// Empty if the file has no kernels.
    gpus: Vec<(Capability, Coverage)>,
}

pub fn run(args: &Args) -> Result {
    let mut binary = Binary::read(&args.file, Depth::Images)?;
    let sizes = binary.images().map(|code| code.bytes);
    let is_small = sizes.fold(0, u64::saturating_add) <= MOST_LISTED_BYTES;
    let listing = match args.images {
        true => Listing::Images,
        false if args.kernels || args.format.json || is_small => Listing::Kernels,
        false => Listing::Summary,
    };
    // Only the kernels show which module came out of a device link.
    let mut modules = binary.modules.iter();
    let was_linked = modules.any(|module| module.linkage == Linkage::LinkInput);
    let reads_kernels = listing == Listing::Kernels || !args.require.is_empty();
    if reads_kernels || (was_linked && is_small) {
        binary = Binary::read(&args.file, Depth::Kernels)?;
    }

    let has_kernels = binary.deciding_modules().next().is_some();
    let gpus = Capability::KNOWN.into_iter().chain([LATER_GPUS]);
    let gpus = gpus.filter(|_| has_kernels);
    args.format.print(&Report {
        path: &args.file,
        binary: &binary,
        listing,
        launch: args.launch,
        gpus: gpus.map(|gpu| (gpu, binary.coverage(gpu))).collect(),
    })?;
    if !has_kernels {
        return Err(misfit::no_kernels(&args.file, &binary));
    }
    gate(args, &binary)
}

fn gate(args: &Args, binary: &Binary) -> Result {
    let (mut unmet, mut reasons) = (Vec::new(), String::new());
    for &gpu in &args.require {
        let coverage = binary.coverage(gpu);
        let reason = match coverage.verdict() {
            Verdict::Native => continue,
            Verdict::Compiled if !args.native => continue,
            Verdict::Compiled => "the driver would have to compile PTX".to_owned(),
            Verdict::Partly | Verdict::WillNotRun => format!(
                "no image in {} of {}",
                coverage.missing_modules,
                count(coverage.modules, "module")
            ),
        };
        reasons += &format!("  compute capability {gpu}: {reason}\n");
        unmet.push(gpu);
    }
    if unmet.is_empty() {
        return Ok(());
    }
    let (file, cure) = (args.file.display(), misfit::rebuild(binary, &unmet));
    Err(Exit::WrongImages.because(format!("{file} does not meet --require\n{reasons}{cure}")))
}

/// A number between two real capabilities is a typing mistake that PTX would let pass.
fn gpu(text: &str) -> Result<Capability, String> {
    let arch = text.trim().parse::<Arch>();
    let gpu = arch.map_err(|error| error.to_string())?.capability();
    let known = Capability::KNOWN;
    // 750 is how `__CUDA_ARCH__` spells 75, not a GPU of the far future.
    let is_to_come = known.iter().all(|&known| known < gpu) && gpu.major() < 30;
    if known.contains(&gpu) || is_to_come {
        return Ok(gpu);
    }
    let choices = crate::output::join(known.map(Capability::number), " ");
    Err(format!(
        "no GPU that CUDA 12 or 13 supports is {gpu}; there are {choices}"
    ))
}

/// A kernel's name as it is written in C++, or its symbol if it is `extern "C"`.
fn demangle(symbol: &str) -> String {
    fatbin_arch::symbol::signature(symbol).unwrap_or_else(|| symbol.to_owned())
}
