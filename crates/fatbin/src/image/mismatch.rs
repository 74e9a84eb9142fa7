use fatbin_arch::{CudaVersion, Image, ImageKind, PtxIsa};
use fatbin_sys::{Code, GpuSummary, cuda};
use std::fmt;

/// Images that cannot run on a GPU. Prints [`problem`](Self::problem), then [`advice`](Self::advice).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mismatch {
    /// The GPU.
    pub gpu: GpuSummary,
    /// What there is.
    pub images: Vec<Image>,
    /// Why none of it runs.
    pub cause: MismatchCause,
}

/// Why no image runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum MismatchCause {
    /// All were built for other GPUs.
    NoImage,
    /// Only the PTX `image` fits, and its `isa` is newer than the `driver`.
    PtxTooNew {
        image: Image,
        isa: PtxIsa,
        driver: CudaVersion,
    },
    /// Machine code fits, but its `toolkit` is of a later major release than the `driver`.
    ToolkitTooNew {
        toolkit: CudaVersion,
        driver: CudaVersion,
    },
    /// An image fits, and the environment `variable` tells the driver to ignore it.
    Ignored { variable: &'static str },
}

impl Mismatch {
    /// The cause and the values. It holds for any CUDA program, however it was built.
    pub fn problem(&self) -> String {
        let cause = match self.cause {
            MismatchCause::NoImage => "it has no image for this GPU".into(),
            MismatchCause::PtxTooNew { image, isa, driver } => format!(
                "only {image} fits this GPU, and the driver is too old to compile it\n  \
                 PTX:    version {isa}, which needs a driver for CUDA {}\n  \
                 driver: supports CUDA {driver}",
                isa.least_driver()
            ),
            MismatchCause::ToolkitTooNew { toolkit, driver } => format!(
                "it was built with CUDA {toolkit}, and the driver only supports CUDA {driver}"
            ),
            MismatchCause::Ignored { variable } => {
                format!("{variable}=1 makes the driver ignore the only images that fit this GPU")
            }
        };
        format!(
            "{cause}\n  GPU:    {}\n  images: {}",
            self.gpu,
            list(&self.images)
        )
    }

    /// The cure, for a program built with `fatbin-build`.
    pub fn advice(&self) -> String {
        let archs = format!("FATBIN_ARCHS={}", self.gpu.capability.number());
        if let Some((least, driver)) = self.major_gap() {
            return format!(
                "Either update the driver to one for CUDA {least},\n\
                 or rebuild with a CUDA {} toolkit (set NVCC to it) and {archs}.",
                driver.major
            );
        }
        match self.cause {
            MismatchCause::NoImage if self.images.iter().any(|image| image.arch.is_plain()) => {
                format!("Rebuild with {archs} for this GPU, or FATBIN_ARCHS=portable for all.")
            }
            MismatchCause::PtxTooNew { isa, .. } => format!(
                "Either update the driver to one for CUDA {},\n\
                 or rebuild with {archs}, which makes machine code that this driver runs.",
                isa.least_driver()
            ),
            MismatchCause::Ignored { variable } => format!("Unset {variable}."),
            _ => format!(
                "Rebuild with {archs}. If build.rs gives this file its own targets with `only_archs`,\n\
                 the variable does not reach it: use another kernel on this GPU."
            ),
        }
    }

    /// The CUDA that the code needs and that of the driver, if they differ in their major version.
    /// Then no choice of targets helps, since the driver loads no machine code of that toolkit.
    pub fn major_gap(&self) -> Option<(CudaVersion, CudaVersion)> {
        match self.cause {
            MismatchCause::PtxTooNew { isa, driver, .. } => Some((isa.least_driver(), driver)),
            MismatchCause::ToolkitTooNew { toolkit, driver } => {
                Some((ImageKind::Sass.least_driver(toolkit), driver))
            }
            MismatchCause::NoImage | MismatchCause::Ignored { .. } => None,
        }
        .filter(|(least, driver)| least.major > driver.major)
    }

    /// The driver's error code for this, where it has just one.
    pub fn code(&self) -> Option<Code> {
        match self.cause {
            MismatchCause::NoImage => Some(Code(cuda::CUDA_ERROR_NO_BINARY_FOR_GPU)),
            MismatchCause::PtxTooNew { .. } => Some(Code(cuda::CUDA_ERROR_UNSUPPORTED_PTX_VERSION)),
            MismatchCause::ToolkitTooNew { .. } | MismatchCause::Ignored { .. } => None,
        }
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.problem())?;
        if let Some(code) = self.code() {
            writeln!(f, "The driver reports this as {code}.")?;
        }
        f.write_str(&self.advice())
    }
}

impl std::error::Error for Mismatch {}

/// The items, with commas between them.
pub(crate) fn list(items: impl IntoIterator<Item: fmt::Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(", ")
}
