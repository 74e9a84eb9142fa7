use crate::{cuda, library};
use std::ffi::{CStr, c_char};
use std::{fmt, ptr};

/// A driver call's result other than success. Prints its number, name and meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code(pub cuda::CUresult);

type Describe = unsafe extern "C" fn(cuda::CUresult, *mut *const c_char) -> cuda::CUresult;

impl Code {
    /// Turns what a driver call returned into a `Result`.
    #[inline]
    pub fn check(result: cuda::CUresult) -> Result<(), Self> {
        match result {
            cuda::CUDA_SUCCESS => Ok(()),
            failure => Err(Self(failure)),
        }
    }

    /// The driver's name for it, such as `CUDA_ERROR_OUT_OF_MEMORY`.
    pub fn name(self) -> Option<&'static str> {
        self.describe(library::load().ok()?.cuGetErrorName)
    }

    /// The driver's description of it, such as `out of memory`.
    pub fn meaning(self) -> Option<&'static str> {
        self.describe(library::load().ok()?.cuGetErrorString)
    }

    /// Whether a kernel failed in a way that ends all use of its GPU by this process.
    pub fn is_fault(self) -> bool {
        matches!(
            self.0,
            cuda::CUDA_ERROR_CONTAINED
                | cuda::CUDA_ERROR_ILLEGAL_ADDRESS
                | cuda::CUDA_ERROR_LAUNCH_TIMEOUT
                | cuda::CUDA_ERROR_ASSERT
                | cuda::CUDA_ERROR_HARDWARE_STACK_ERROR
                ..=cuda::CUDA_ERROR_LAUNCH_FAILED
                    | cuda::CUDA_ERROR_TENSOR_MEMORY_LEAK
                    | cuda::CUDA_ERROR_MPS_CLIENT_TERMINATED
                    | cuda::CUDA_ERROR_EXTERNAL_DEVICE
        )
    }

    fn describe(self, describe: Describe) -> Option<&'static str> {
        let mut text = ptr::null();
        // SAFETY: both entry points write one pointer, or nothing (the stub, an unknown code).
        unsafe { describe(self.0, &mut text) };
        // SAFETY: the text is a constant of the driver, which is never unloaded.
        (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_str().ok())?
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "error {}", self.0)?;
        match (self.name(), self.meaning()) {
            (Some(name), Some(meaning)) => write!(f, " ({name}: {meaning})"),
            _ => Ok(()),
        }
    }
}

impl std::error::Error for Code {}
