//! Opens the driver, once for the process.

use crate::cuda::{Driver, Driver12_4};
use crate::{Code, OpenError};
use std::error::Error;
use std::sync::OnceLock;

pub(crate) const LIBRARY: &str = if cfg!(windows) {
    "nvcuda.dll"
} else {
    "libcuda.so.1"
};

/// The initialised driver, which has at least one GPU.
pub fn driver() -> Result<&'static Driver, OpenError> {
    static READY: OnceLock<Result<&Driver, OpenError>> = OnceLock::new();
    let initialise = || {
        let driver = library()?;
        // SAFETY: takes no pointers, and the flags must be zero.
        Code::check(unsafe { driver.cuInit(0) }).map_err(OpenError::from_code)?;
        match driver.device_count().map_err(OpenError::from_code)? {
            0 => Err(OpenError::no_device()),
            _ => Ok(driver),
        }
    };
    READY.get_or_init(initialise).clone()
}

/// The entry points that came with CUDA 12.4, if the driver is that new.
pub fn driver_12_4() -> Option<&'static Driver12_4> {
    static NEWER: OnceLock<Option<Driver12_4>> = OnceLock::new();
    // SAFETY: as in `library`.
    let open = || unsafe { Driver12_4::new(LIBRARY) }.ok();
    NEWER.get_or_init(open).as_ref()
}

/// The driver before `cuInit`, when it can only describe error codes.
pub(crate) fn library() -> Result<&'static Driver, OpenError> {
    static OPENED: OnceLock<Result<Driver, OpenError>> = OnceLock::new();
    let open = || {
        // SAFETY: the library of this name is NVIDIA's driver, whose initialisers ask nothing of us.
        let library =
            unsafe { libloading::Library::new(LIBRARY) }.map_err(|error| OpenError::NoLibrary {
                reason: loader_message(&error),
            })?;
        // SAFETY: the signatures come from its header, and it never changes an exported one.
        unsafe { Driver::from_library(library) }.map_err(|error| OpenError::TooOld {
            reason: loader_message(&error),
        })
    };
    OPENED.get_or_init(open).as_ref().map_err(Clone::clone)
}

/// The system loader's own words, which name the file or symbol that it missed.
fn loader_message(error: &libloading::Error) -> String {
    error.source().unwrap_or(error).to_string()
}
