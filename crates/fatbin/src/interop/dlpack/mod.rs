//! Trades tensors with PyTorch, CuPy, JAX and others through [DLPack](https://dmlc.github.io/dlpack/latest/),
//! with no copy.
//!
//! The one who takes a tensor names a stream, and the one who gives it makes that stream wait for
//! the data. So pass [`stream_number`] to Python's `__dlpack__` before [`Tensor::import`], and the
//! argument of your own `__dlpack__` to [`export`]. `examples/python` has the few lines of pyo3.

mod abi;
mod export;
mod import;

pub use abi::Element;
pub use export::export;
pub use import::Tensor;

use crate::driver::LEGACY;
use crate::{Gpu, Stream};
use std::ffi::{CStr, c_void};
use std::ptr::NonNull;

/// DLPack's two structs for a tensor with its owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// `DLManagedTensorVersioned`, for those who give a `max_version` of 1 or more.
    Versioned,
    /// `DLManagedTensor`, from before DLPack 1.0.
    Unversioned,
}

impl Form {
    /// The name of a Python capsule that holds one.
    pub const fn capsule_name(self) -> &'static CStr {
        match self {
            Self::Versioned => c"dltensor_versioned",
            Self::Unversioned => c"dltensor",
        }
    }

    /// The name to give that capsule once the tensor is imported.
    pub const fn used_capsule_name(self) -> &'static CStr {
        match self {
            Self::Versioned => c"used_dltensor_versioned",
            Self::Unversioned => c"used_dltensor",
        }
    }

    /// Gives a tensor back to its owner, as a capsule that nobody has taken must when it ends.
    ///
    /// # Safety
    ///
    /// `managed` must point to this form of struct, which nobody uses afterwards.
    pub unsafe fn delete(self, managed: NonNull<c_void>) {
        // SAFETY: the caller promises it, and every version has its deleter in this place.
        unsafe {
            let deleter = match self {
                Self::Versioned => (*managed.cast::<abi::Versioned>().as_ptr()).deleter,
                Self::Unversioned => (*managed.cast::<abi::Unversioned>().as_ptr()).deleter,
            };
            if let Some(deleter) = deleter {
                deleter(managed.as_ptr());
            }
        }
    }
}

/// The `stream` argument of `__dlpack__` that means `stream`.
#[track_caller]
pub fn stream_number(stream: &Stream) -> isize {
    // The protocol forbids 0.
    stream.as_raw().addr().max(LEGACY.addr()).cast_signed()
}

/// What `__dlpack_device__` returns for memory of `gpu`.
pub fn device(gpu: &Gpu) -> (i32, i32) {
    (abi::CUDA, gpu.index() as i32)
}
