//! The one error type. [`message`] has its wording.

mod graph;
mod in_flight;
mod layout;
mod message;
mod shape;
#[cfg(feature = "dlpack")]
mod tensor;
mod unverified;
mod violation;

pub use graph::GraphError;
pub use in_flight::InFlight;
pub use layout::LayoutError;
pub use shape::ShapeError;
#[cfg(feature = "dlpack")]
pub use tensor::TensorError;
pub use unverified::{CuptiUnavailable, Unverified};
pub use violation::{Violation, ViolationKind};

use crate::Mismatch;
use fatbin_arch::{Image, container::Malformed};
use fatbin_sys::{Code, GpuSummary, OpenError, cuda};
use std::cell::Cell;
use std::fmt;
use std::panic::Location;

/// The result of every fallible call here.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, for which kernel, and where the failing call is in your code.
///
/// `Debug` prints the same as `Display`, so that `?` in `main` and `unwrap` in tests read well.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    kernel: Option<&'static str>,
    location: &'static Location<'static>,
}

/// The causes of an [`Error`].
#[derive(Clone, Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum ErrorKind {
    /// There is no usable driver or GPU.
    Unavailable(OpenError),
    /// None of `gpus` has the index, or meets the requirement, that `wanted` describes.
    NoSuchGpu { wanted: String, gpus: Vec<String> },
    /// The driver function `call` failed.
    Driver { call: &'static str, code: Code },
    /// An allocation of `bytes` failed while the GPU had `free` of `total` bytes.
    OutOfMemory {
        bytes: u128,
        free: usize,
        total: usize,
    },
    /// The host has no room for `bytes` of ordinary or `pinned` memory.
    OutOfHostMemory { bytes: u128, pinned: bool },
    /// A kernel crashed, and the GPU is lost to this process.
    Fault { code: Code, in_flight: InFlight },
    /// A kernel that was built with `FATBIN_DEBUG=bounds` made a bad access. The GPU is still usable.
    Violation(Violation),
    /// No image of `source` runs on this GPU with this driver.
    Incompatible {
        source: &'static str,
        mismatch: Mismatch,
    },
    /// `gpu` runs the image `chosen`, and only `images` have the kernel's body.
    NotInImage {
        gpu: GpuSummary,
        chosen: Image,
        images: &'static [Image],
    },
    /// `source` was built for documentation, without nvcc.
    Placeholder { source: &'static str },
    /// The bytes given as `source` are no fatbinary.
    Malformed {
        source: &'static str,
        problem: Malformed,
    },
    /// The image of `source` that this GPU runs has no kernel or variable called `name`.
    NoSymbol {
        source: &'static str,
        name: &'static str,
    },
    /// The [`require!`](crate::require) at `written_at` does not hold, for the reasons in `values`.
    Requirement {
        condition: &'static str,
        values: Vec<String>,
        written_at: &'static Location<'static>,
    },
    /// A check at `written_at` failed with a `message` of its author's, and met these `values`.
    Rejected {
        message: String,
        values: Vec<String>,
        written_at: &'static Location<'static>,
    },
    /// The launch's shape is invalid, or more than the GPU or the kernel allows.
    Shape(ShapeError),
    /// The range `start..end` is not within a view of `len` elements.
    OutOfRange { start: u128, end: u128, len: usize },
    /// The two sides of a copy differ in length.
    LengthMismatch { from: usize, to: usize },
    /// `bytes` at `address` do not fit the size or alignment of the type `to`.
    BadCast {
        address: u64,
        bytes: usize,
        to: &'static str,
    },
    /// Memory cannot be taken as these rows, this texture or this tensor.
    Layout(LayoutError),
    /// A launch was given a value for `variable`, which is of `source` and not of the kernel's file.
    OtherFile {
        variable: &'static str,
        source: &'static str,
    },
    /// Memory of the GPU numbered `owner` was used on the one numbered `user`.
    WrongGpu { owner: usize, user: usize },
    /// A [mock](crate::View::mock) view was given to work on a GPU.
    Mock,
    /// A mock view of so many `bytes` has no room among the addresses.
    MockTooLarge { bytes: u128 },
    /// A tensor cannot be traded through DLPack.
    #[cfg(feature = "dlpack")]
    Tensor(TensorError),
    /// Another library's stream or memory is not in the primary context of its GPU.
    ForeignContext,
    /// The CUDA runtime in `library` reported `code`: from this call, or from an `earlier` one.
    Launcher {
        library: &'static str,
        code: i32,
        earlier: bool,
    },
    /// Two `candidates` of a [`Tuner`](crate::Tuner) left these `values` in an `element` of an
    /// `output`, at a `byte` of it if it has several numbers. Floats were `allowed` to be so far apart.
    Disagreement {
        output: String,
        element: usize,
        byte: Option<usize>,
        candidates: [String; 2],
        values: [String; 2],
        allowed: Option<f64>,
    },
    /// Work cannot be recorded, or a graph cannot be replayed.
    Graph(GraphError),
    /// [`Gpu::verify`](crate::Gpu::verify) cannot confirm that the kernels ran.
    Unverified(Unverified),
}

impl Error {
    /// The error of a contract that refuses its arguments in its own words.
    ///
    /// For a condition on sizes, give [`require!`](crate::require) the message.
    #[cold]
    #[track_caller]
    pub fn rejected(message: impl fmt::Display) -> Self {
        Self::rejected_with(message, Vec::new())
    }

    #[track_caller]
    pub(crate) fn rejected_with(message: impl fmt::Display, values: Vec<String>) -> Self {
        Self::new(ErrorKind::Rejected {
            message: message.to_string(),
            values,
            written_at: Location::caller(),
        })
    }

    #[track_caller]
    pub(crate) fn no_host_room<T>(len: usize, pinned: bool) -> Self {
        let bytes = len as u128 * size_of::<T>() as u128;
        Self::new(ErrorKind::OutOfHostMemory { bytes, pinned })
    }

    #[cold]
    #[track_caller]
    pub(crate) fn new(kind: ErrorKind) -> Self {
        Self(Box::new(Details {
            kind,
            kernel: None,
            location: Location::caller(),
        }))
    }

    pub(crate) fn of_kernel(mut self, name: &'static str) -> Self {
        self.0.kernel = Some(name);
        self
    }

    /// The cause, for programs to match on.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// The kernel that was being loaded or launched.
    pub fn kernel(&self) -> Option<&'static str> {
        self.0.kernel
    }

    /// The call that failed.
    pub fn location(&self) -> &'static Location<'static> {
        self.0.location
    }

    /// The driver's error code, if the driver reported this.
    pub fn code(&self) -> Option<Code> {
        match *self.kind() {
            ErrorKind::Driver { code, .. }
            | ErrorKind::Fault { code, .. }
            | ErrorKind::Unavailable(OpenError::Failed(code)) => Some(code),
            ErrorKind::OutOfMemory { .. } => Some(Code(cuda::CUDA_ERROR_OUT_OF_MEMORY)),
            ErrorKind::Incompatible { ref mismatch, .. } => mismatch.code(),
            _ => None,
        }
    }

    /// Whether the GPU will run nothing more for this process.
    pub(crate) fn stops_all_work(&self) -> bool {
        self.code().is_some_and(|code| {
            code.is_fault()
                || matches!(
                    code.0,
                    cuda::CUDA_ERROR_DEINITIALIZED | cuda::CUDA_ERROR_CONTEXT_IS_DESTROYED
                )
        })
    }
}

thread_local! {
    static IS_QUIET: Cell<bool> = const { Cell::new(false) };
}

/// Runs `work`, which does not panic. Nobody will read its errors, so they can do without details.
pub(crate) fn quietly<T>(work: impl FnOnce() -> T) -> T {
    let before = IS_QUIET.replace(true);
    let value = work();
    IS_QUIET.set(before);
    value
}

pub(crate) fn is_quiet() -> bool {
    IS_QUIET.get()
}

/// Adds to an error what only the outermost call knows.
pub(crate) trait Locate: Sized {
    /// Blames the caller of the `#[track_caller]` function that calls this.
    #[track_caller]
    #[inline]
    fn at_caller(self) -> Self {
        self.at(Location::caller())
    }

    fn at(self, location: &'static Location<'static>) -> Self;

    fn for_kernel(self, name: &'static str) -> Self;
}

impl<T> Locate for Result<T> {
    #[inline]
    fn at(mut self, location: &'static Location<'static>) -> Self {
        if let Err(error) = &mut self {
            error.0.location = location;
        }
        self
    }

    #[inline]
    fn for_kernel(mut self, name: &'static str) -> Self {
        if let Err(error) = &mut self {
            error.0.kernel = Some(name);
        }
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let described = self.kind().to_string();
        writeln!(f, "{described}")?;
        if described.contains("`cargo fatbin") {
            writeln!(f, "{}.", fatbin_sys::HOW_TO_INSTALL)?;
        }
        f.write_str("  ")?;
        if let Some(kernel) = self.kernel() {
            write!(f, "for kernel `{kernel}`, ")?;
        }
        write!(f, "at {}", self.location())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn advice_that_names_the_command_line_says_how_to_install_it() {
        let said =
            |cause| Error::new(ErrorKind::Unverified(Unverified::NoCupti(cause))).to_string();
        assert!(said(CuptiUnavailable::NotFound).contains("cargo install"));
        assert!(!said(CuptiUnavailable::Held).contains("cargo install"));
    }
}
