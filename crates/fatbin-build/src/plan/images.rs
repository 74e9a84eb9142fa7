//! The images of a file, each with the reason for it.

use super::request::Setting;
use crate::lean::Gather;
use fatbin_arch::{Arch, Capability, Image, ImageKind};
use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

/// Why an image is built.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// The target was named in this setting.
    Named(Setting),
    /// It belongs to a set, such as `portable`, that this setting named.
    InSet(Setting),
    /// This GPU is in the build machine.
    Gpu(String),
    /// It belongs to the portable set, which was chosen for the reason given.
    Portable(String),
    /// It is the lowest target that `Build::min_arch` allows.
    MinArch,
    /// Without it, a GPU of this capability would have no image.
    Covers(Capability),
    /// It is what GPUs newer than every target run.
    NewerGpus,
    /// The crate has it prebuilt.
    Prebuilt,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(setting) => write!(f, "{setting} names it"),
            Self::InSet(setting) => write!(f, "it is in the set that {setting} names"),
            Self::Gpu(name) => write!(f, "this machine has {name}"),
            Self::Portable(why) => write!(f, "it is in the portable set ({why})"),
            Self::MinArch => f.write_str("it is the lowest that min_arch allows"),
            Self::Covers(gpu) => write!(f, "a GPU of capability {gpu} would have no image"),
            Self::NewerGpus => f.write_str("newer GPUs fall back to it"),
            Self::Prebuilt => f.write_str("the crate has it prebuilt"),
        }
    }
}

/// An image to build.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlannedImage {
    /// Its kind and architecture.
    pub image: Image,
    /// Why it is built.
    pub reason: Reason,
}

/// The images of one file: machine code first, then PTX, each in ascending order.
#[derive(Clone, Debug, Default)]
pub(crate) struct Images(pub(super) Vec<PlannedImage>);

impl Images {
    /// Keeps the first reason for an image that is wanted twice.
    pub(super) fn add(&mut self, image: Image, reason: Reason) {
        if let Err(place) = self.0.binary_search_by_key(&image, |planned| planned.image) {
            self.0.insert(place, PlannedImage { image, reason });
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = Image> + '_ {
        self.0.iter().map(|planned| planned.image)
    }

    /// What must be compiled: one run serves an architecture's machine code and its PTX.
    pub fn archs(&self) -> BTreeSet<Arch> {
        self.iter().map(|image| image.arch).gather()
    }

    /// The value of `__CUDA_ARCH_LIST__`.
    pub fn arch_list(&self) -> String {
        let archs = self.archs().into_iter();
        let mut numbers = Vec::from_iter(archs.map(|it| format!("{}0", it.capability().number())));
        numbers.dedup();
        numbers.join(",")
    }

    pub fn by_arch(&self) -> BTreeMap<Arch, Vec<Image>> {
        let mut images = BTreeMap::<_, Vec<_>>::new();
        self.iter()
            .for_each(|it| images.entry(it.arch).or_default().push(it));
        images
    }

    pub fn reason(&self, arch: Arch) -> Option<&Reason> {
        self.0
            .iter()
            .find(|planned| planned.image.arch == arch)
            .map(|planned| &planned.reason)
    }

    pub fn gencode_flags(&self) -> Vec<String> {
        self.iter().map(gencode).collect()
    }
}

/// The nvcc flag that makes one image, always from its own virtual architecture.
pub fn gencode(Image { kind, arch }: Image) -> String {
    let code = match kind {
        ImageKind::Sass => "sm",
        ImageKind::Ptx => "compute",
    };
    format!("-gencode=arch=compute_{arch},code={code}_{arch}")
}
