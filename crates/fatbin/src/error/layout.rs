use super::{Error, ErrorKind};
use fatbin_arch::Capability;
use std::fmt;

/// Why memory cannot be taken as rows, as a texture or as a tensor.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum LayoutError {
    /// `what` is `value`, and must be from `least` to `most`.
    OutOfRange {
        what: &'static str,
        value: i128,
        least: u64,
        most: u64,
    },
    /// `what` is `value`, and must be a multiple of `bytes`.
    Misaligned {
        what: &'static str,
        value: u64,
        bytes: u64,
    },
    /// The layout spans `needed` elements, and the memory has `len`.
    TooShort { needed: u128, len: usize },
    /// The two sides of a copy differ in width, height or depth.
    SizeMismatch { from: [usize; 3], to: [usize; 3] },
    /// The `strides` of a tensor that may be written give some of its elements one address.
    Overlap { strides: Vec<usize> },
    /// The rows of a tensor that may be written have `bytes`, which is no multiple of 16.
    RaggedRows { bytes: u64 },
    /// A texture of `element`s cannot be sampled so, because of this `rule`.
    Sampling {
        element: &'static str,
        rule: &'static str,
    },
    /// A GPU of the capability `found` has no tensor maps.
    NoTensorMaps { found: Capability },
}

impl LayoutError {
    /// Not `From`: with a second conversion to `Error`, users' closures would need type annotations.
    #[track_caller]
    pub(crate) fn error(self) -> Error {
        Error::new(ErrorKind::Layout(self))
    }

    pub(crate) fn within(
        what: &'static str,
        value: i128,
        least: u64,
        most: u64,
    ) -> Result<usize, Self> {
        let fits = (least.into()..=most.into()).contains(&value);
        let found = usize::try_from(value).ok().filter(|_| fits);
        found.ok_or(Self::OutOfRange {
            what,
            value,
            least,
            most,
        })
    }

    pub(crate) fn aligned(what: &'static str, value: u64, bytes: u64) -> Result<(), Self> {
        match value.is_multiple_of(bytes) {
            true => Ok(()),
            false => Err(Self::Misaligned { what, value, bytes }),
        }
    }

    pub(crate) fn covered(needed: u128, len: usize) -> Result<(), Self> {
        match needed <= len as u128 {
            true => Ok(()),
            false => Err(Self::TooShort { needed, len }),
        }
    }
}

impl fmt::Display for LayoutError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OutOfRange {
                what,
                value,
                least,
                most,
            } => write!(f, "{what} is {value}\nGive one from {least} to {most}."),
            Self::Misaligned { what, value, bytes } => write!(
                f,
                "{what} is {value}, which is no multiple of {bytes}\n\
                 Each row of `Stream::zeros_pitched` is aligned, and `Stream::copy_pitched` brings a part there."
            ),
            Self::TooShort { needed, len } => write!(
                f,
                "this size and pitch span {needed} elements, and the memory has {len}\n\
                 Count pitches and strides in elements, not in bytes."
            ),
            Self::SizeMismatch {
                from: [a, b, c],
                to: [x, y, z],
            } => write!(
                f,
                "cannot copy {a} x {b} x {c} elements into {x} x {y} x {z}\n\
                 Crop the larger side to the same size."
            ),
            Self::Overlap { strides } => write!(
                f,
                "the strides {strides:?} do not keep the elements of a writable tensor apart\n\
                 Make each stride at least the span of the axes with smaller ones."
            ),
            Self::RaggedRows { bytes } => write!(
                f,
                "a writable tensor has rows of {bytes} bytes, and a store writes 16 at a time, also past a row's end\n\
                 If the gap after each row may be overwritten, round the tensor's first size up."
            ),
            Self::Sampling { element, rule } => write!(
                f,
                "a texture of `{element}` cannot be sampled so: {rule}\nChange its `Sampling`."
            ),
            Self::NoTensorMaps { found } => write!(
                f,
                "tensor maps need compute capability 9.0 or more, and this GPU has {found}\n\
                 Ask `Gpu::capability`, and use another kernel here."
            ),
        }
    }
}
