//! The compatibility rule. It is written here and nowhere else.

use crate::{Arch, Capability, CudaVersion, Suffix};
use std::fmt;

/// The two forms that device code takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ImageKind {
    /// Machine code (a cubin), which runs as it is.
    Sass,
    /// Portable assembly, which the driver compiles when it loads it.
    Ptx,
}

/// One compiled form of a source file. Prints as `sm_90` or `PTX compute_90`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Image {
    /// Machine code or PTX.
    pub kind: ImageKind,
    /// What it was compiled for.
    pub arch: Arch,
}

impl ImageKind {
    /// The CUDA version that a driver must support to load such an image from `toolkit`. Machine
    /// code runs on every driver of its major version.
    pub const fn least_driver(self, toolkit: CudaVersion) -> CudaVersion {
        match self {
            Self::Sass => CudaVersion::new(toolkit.major, 0),
            Self::Ptx => toolkit,
        }
    }
}

impl Image {
    /// Machine code for `arch`.
    pub const fn sass(arch: Arch) -> Self {
        Self {
            kind: ImageKind::Sass,
            arch,
        }
    }

    /// PTX for `arch`.
    pub const fn ptx(arch: Arch) -> Self {
        Self {
            kind: ImageKind::Ptx,
            arch,
        }
    }

    /// Whether NVIDIA promises that this image runs on `gpu`.
    ///
    /// PTX also needs a driver that is new enough: see [`crate::PtxIsa::least_driver`].
    pub fn runs_on(self, gpu: Capability) -> bool {
        let built = self.arch.capability();
        let later_in_family =
            built.major() == gpu.major() && built < gpu && !built.is_tegra() && !gpu.is_tegra();
        match (self.kind, self.arch.suffix()) {
            (_, Suffix::Specific) => built == gpu,
            (ImageKind::Ptx, Suffix::Plain) => built <= gpu,
            (ImageKind::Sass, Suffix::Plain) | (_, Suffix::Family) => {
                built == gpu || later_in_family
            }
        }
    }
}

/// The image that the driver picks for `gpu`: machine code before PTX, then the nearest
/// capability, then the most specific suffix.
pub fn select(images: impl IntoIterator<Item = Image>, gpu: Capability) -> Option<Image> {
    images
        .into_iter()
        .filter(|image| image.runs_on(gpu))
        .max_by_key(|image| (image.kind == ImageKind::Sass, image.arch))
}

impl fmt::Display for Image {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self.kind {
            ImageKind::Sass => format!("sm_{}", self.arch),
            ImageKind::Ptx => format!("PTX compute_{}", self.arch),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sass(arch: &str) -> Image {
        Image::sass(arch.parse().unwrap())
    }

    fn ptx(arch: &str) -> Image {
        Image::ptx(arch.parse().unwrap())
    }

    fn gpus_of(image: Image) -> Vec<u32> {
        let known = Capability::KNOWN.into_iter();
        known
            .filter(|&gpu| image.runs_on(gpu))
            .map(Capability::number)
            .collect()
    }

    #[test]
    fn each_kind_of_image_runs_where_nvidia_says() {
        assert_eq!(gpus_of(sass("80")), [80, 86, 88, 89]);
        assert_eq!(gpus_of(sass("87")), [87]);
        assert_eq!(gpus_of(ptx("107")), [107, 110, 120, 121]);
        assert_eq!(gpus_of(ptx("90a")), [90]);
        assert_eq!(gpus_of(sass("100a")), [100]);
        assert_eq!(gpus_of(ptx("100f")), [100, 103, 107]);
        assert_eq!(gpus_of(sass("103f")), [103, 107]);
        assert_eq!(gpus_of(sass("120f")), [120, 121]);
    }

    #[test]
    fn selection_matches_what_the_driver_does_on_hopper() {
        let on_hopper = |images: &[Image]| select(images.iter().copied(), Capability::new(9, 0));
        assert_eq!(on_hopper(&[sass("80"), sass("120"), ptx("120")]), None);
        assert_eq!(
            on_hopper(&[ptx("75"), ptx("80"), ptx("120")]),
            Some(ptx("80"))
        );
        assert_eq!(on_hopper(&[sass("90a"), sass("90")]), Some(sass("90a")));
        assert_eq!(on_hopper(&[ptx("90a"), sass("90")]), Some(sass("90")));
    }
}
