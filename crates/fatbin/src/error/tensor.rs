use super::{Error, ErrorKind};
use std::fmt;

/// Why a tensor cannot be traded through DLPack.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum TensorError {
    /// Its struct is of DLPack `major.minor`, whose layout we do not know.
    Version { major: u32, minor: u32 },
    /// It is in the host's memory.
    OnHost,
    /// It is on DLPack's `kind` of device, which is no CUDA GPU.
    Device { kind: i32 },
    /// Its elements are `found`, and not `wanted`.
    Type { found: String, wanted: String },
    /// Its `strides` are not those of `shape` in row-major order.
    Strides {
        shape: Vec<usize>,
        strides: Vec<i64>,
    },
    /// Its numbers describe no memory.
    Malformed,
    /// Its owner has forbidden writing.
    ReadOnly,
    /// A buffer of `len` elements cannot have this `shape`.
    Shape { shape: Vec<usize>, len: usize },
    /// The consumer's `number` is no stream's.
    Stream { number: isize },
}

impl TensorError {
    #[track_caller]
    pub(crate) fn error(self) -> Error {
        Error::new(ErrorKind::Tensor(self))
    }
}

impl fmt::Display for TensorError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Version { major, minor } => write!(
                f,
                "the tensor is of DLPack {major}.{minor}, and only version 1 can be read\n\
                 Pass `max_version=(1, 1)` to `__dlpack__`."
            ),
            Self::OnHost => f.write_str(
                "the tensor is in the host's memory\nMove it to the GPU first, as with `.cuda()`.",
            ),
            Self::Device { kind } => write!(
                f,
                "the tensor is on a device of DLPack's kind {kind}, which is no CUDA GPU\n\
                 Move it to one first, as with `.cuda()`."
            ),
            Self::Type { found, wanted } => write!(
                f,
                "the tensor has elements of {found}, where {wanted} is wanted\n\
                 Convert it first, as with `.to(..)`."
            ),
            Self::Strides { shape, strides } => write!(
                f,
                "the tensor of shape {shape:?} has the strides {strides:?}, so it is not row-major without gaps\n\
                 Copy it first, as with `.contiguous()`."
            ),
            Self::Malformed => f.write_str(
                "the tensor has a null pointer, a negative size or more elements than memory can hold\n\
                 Check that the capsule's name fits the `Form`, and that nobody has taken it before.",
            ),
            Self::ReadOnly => f.write_str(
                "the tensor's owner has marked it read-only\nWrite to a copy, from `Stream::duplicate`.",
            ),
            Self::Shape { shape, len } => write!(
                f,
                "a buffer of {len} elements cannot have the shape {shape:?}\n\
                 Give sides whose product is {len}."
            ),
            Self::Stream { number } => write!(
                f,
                "DLPack has no stream {number}\n\
                 Pass a stream's handle, 1 for the default stream, 2 for the thread's, or -1 for no wait."
            ),
        }
    }
}
