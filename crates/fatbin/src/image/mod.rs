//! Which image runs on a GPU, why none does, and what it demands. The rule is [`fatbin_arch::select`].

mod declared;
mod mismatch;
mod names;

pub(crate) use declared::{Declared, DeclaredBlock, DeclaredKernel, variables};
pub(crate) use mismatch::list;
pub use mismatch::{Mismatch, MismatchCause};
pub(crate) use names::{lasting, name_of};

use fatbin_arch::{CudaVersion, Image, ImageKind, PtxIsa, select};
use fatbin_sys::GpuSummary;
use std::env;

/// The image that the driver will run on `gpu`, or why there is none.
///
/// `isa` is the version of the PTX among `images`, and `driver` the newest CUDA release that the
/// driver supports. The variables with which the driver is told to ignore one kind of image
/// (`CUDA_FORCE_PTX_JIT`, `CUDA_DISABLE_PTX_JIT`) are taken into account.
///
/// ```
/// use fatbin::arch::{Capability, CudaVersion, Image};
///
/// let gpu = fatbin::GpuSummary { name: "H100".into(), capability: Capability::new(9, 0) };
/// let images = [Image::sass("120".parse()?)];
/// let mismatch = fatbin::diagnose(&images, None, &gpu, CudaVersion::new(13, 0)).unwrap_err();
/// assert!(mismatch.to_string().contains("FATBIN_ARCHS=90"));
/// # Ok::<(), fatbin::arch::ParseArchError>(())
/// ```
pub fn diagnose(
    images: &[Image],
    isa: Option<PtxIsa>,
    gpu: &GpuSummary,
    driver: CudaVersion,
) -> Result<Image, Mismatch> {
    let cause = match (predict(images, gpu), isa) {
        (Err(cause), _) => cause,
        (Ok(image), Some(isa)) if image.kind == ImageKind::Ptx && isa.least_driver() > driver => {
            MismatchCause::PtxTooNew { image, isa, driver }
        }
        // One toolkit made all the images, so its PTX dates its machine code too.
        (Ok(image), Some(isa)) if image.kind.least_driver(isa.least_driver()) > driver => {
            MismatchCause::ToolkitTooNew {
                toolkit: isa.least_driver(),
                driver,
            }
        }
        (Ok(image), _) => return Ok(image),
    };
    let mut images = images.to_vec();
    images.sort();
    Err(Mismatch {
        gpu: gpu.clone(),
        images,
        cause,
    })
}

/// The image that the driver will pick, whether or not it is new enough for it.
pub(crate) fn predict(images: &[Image], gpu: &GpuSummary) -> Result<Image, MismatchCause> {
    let best = select(images.iter().copied(), gpu.capability).ok_or(MismatchCause::NoImage)?;
    let Some((variable, kind)) = restriction() else {
        return Ok(best);
    };
    let allowed = images.iter().copied().filter(|image| image.kind == kind);
    select(allowed, gpu.capability).ok_or(MismatchCause::Ignored { variable })
}

/// The variable that confines the driver to one kind of image, and that kind.
fn restriction() -> Option<(&'static str, ImageKind)> {
    // In each pair, the first name overrides the second.
    let pairs = [
        (["CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT"], ImageKind::Ptx),
        (
            ["CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT"],
            ImageKind::Sass,
        ),
    ];
    pairs.into_iter().find_map(|(names, kind)| {
        let (name, value) = names
            .into_iter()
            .find_map(|name| Some((name, env::var_os(name)?)))?;
        (value == "1").then_some((name, kind))
    })
}
