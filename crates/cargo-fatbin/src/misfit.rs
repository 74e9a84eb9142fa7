//! Says why a file's kernels do not run on a GPU, and which flags fix it.

use crate::binary::Binary;
use crate::binary::coverage::Verdict;
use crate::failure::{Exit, Failure, Result};
use crate::output::join;
use fatbin::{GpuSummary, Mismatch, MismatchCause};
use fatbin_arch::{Arch, Capability, CudaVersion, Image, ImageKind};
use std::{collections::BTreeSet, path::Path};

/// The images that the driver will choose on `gpu`, if every module of the file loads there.
pub fn check(
    path: &Path,
    binary: &Binary,
    gpu: &GpuSummary,
    driver: CudaVersion,
) -> Result<BTreeSet<Image>> {
    let coverage = binary.coverage(gpu.capability);
    let cure = rebuild(binary, &[gpu.capability]);
    let cannot_run = |what: &str, why: String| {
        let file = path.display();
        Err(Exit::WrongImages.because(format!("{file} cannot run {what}: {why}")))
    };

    let mut chosen = BTreeSet::new();
    let mut without_image = None;
    for module in binary.deciding_modules() {
        let images: Vec<_> = module.images.iter().map(|code| code.image).collect();
        let isa = module.images.iter().filter_map(|code| code.isa).max();
        match fatbin::diagnose(&images, isa, gpu, driver) {
            Ok(image) => _ = chosen.insert(image),
            Err(mismatch) if mismatch.cause == MismatchCause::NoImage => {
                without_image.get_or_insert(mismatch);
            }
            Err(mismatch) => return cannot_run("its kernels", explain(&mismatch, &cure)),
        }
    }
    match (coverage.verdict(), without_image) {
        (Verdict::WillNotRun, Some(mismatch)) => {
            cannot_run("its kernels", explain(&mismatch, &cure))
        }
        // Machine code with no PTX beside it is dated by what it says of its toolkit.
        _ if coverage.least_driver > Some(driver) => {
            let least = coverage.least_driver.unwrap_or(driver);
            let why =
                format!("they need a driver for CUDA {least}, and this one supports CUDA {driver}");
            cannot_run(
                "its kernels",
                format!("{why}\n{}", older_toolkit(least, driver)),
            )
        }
        (Verdict::Partly, Some(mismatch)) => cannot_run(
            &format!(
                "{} of its {} modules",
                coverage.missing_modules, coverage.modules
            ),
            format!(
                "for the first, {}\n\
                 note: a library that chooses its kernels by GPU, such as cuBLAS, is like this by design",
                explain(&mismatch, &cure)
            ),
        ),
        // The driver makes up for such a module from the inputs of the device link.
        (_, Some(_)) => Ok(coverage.images),
        (_, None) => Ok(chosen),
    }
}

/// The runtime's account of the problem, with a cure that holds for any build system.
fn explain(mismatch: &Mismatch, rebuild: &str) -> String {
    let cure = match (mismatch.major_gap(), mismatch.cause) {
        (Some((least, driver)), _) => older_toolkit(least, driver),
        (None, MismatchCause::NoImage) => rebuild.to_owned(),
        (None, MismatchCause::PtxTooNew { isa, .. }) => {
            format!(
                "{rebuild}\nhelp: or install a driver for CUDA {} or later",
                isa.least_driver()
            )
        }
        _ => format!("help: {}", mismatch.advice()),
    };
    format!("{}\n{cure}", mismatch.problem())
}

fn older_toolkit(least: CudaVersion, driver: CudaVersion) -> String {
    format!(
        "help: install a driver for CUDA {least} or later\n\
         help: or rebuild with a toolkit no newer than the driver: `cargo fatbin setup {driver}` installs one"
    )
}

/// How to add machine code for `gpus`, in each build system. It keeps the file's other targets.
pub fn rebuild(binary: &Binary, gpus: &[Capability]) -> String {
    let wanted = gpus.iter().map(|&gpu| Arch::plain(gpu));
    let flags = wanted.clone().map(Image::sass).map(fatbin_build::gencode);
    let held = held(binary).into_iter().map(|image| image.arch);
    let archs: BTreeSet<_> = held.chain(wanted).collect();
    format!(
        "help: rebuild it with machine code for {}\n  \
         nvcc:   add {}\n  fatbin: FATBIN_ARCHS={}\n  CMake:  -DCMAKE_CUDA_ARCHITECTURES=\"{}\"",
        join(gpus, " and "),
        join(flags, " "),
        join(&archs, ","),
        join(&archs, ";"),
    )
}

pub fn no_kernels(path: &Path, binary: &Binary) -> Failure {
    let mut modules = binary.modules.iter();
    let next_step = match modules.any(|module| module.other_entries > 0) {
        true => "it has code for link-time optimisation; give the file that the device link makes",
        false => "kernels may be in a shared library that it loads, or be compiled when it runs",
    };
    let file = path.display();
    Exit::NoKernels.because(format!("{file} holds no CUDA kernels\nhelp: {next_step}"))
}

/// "sm_90", or "PTX compute_80 (compiled by the driver)".
pub fn route(image: Image) -> String {
    match image.kind {
        ImageKind::Sass => image.to_string(),
        ImageKind::Ptx => format!("{image} (compiled by the driver)"),
    }
}

/// The images of the modules that have kernels.
pub fn held(binary: &Binary) -> BTreeSet<Image> {
    let images = binary.deciding_modules().flat_map(|module| &module.images);
    images.map(|code| code.image).collect()
}
