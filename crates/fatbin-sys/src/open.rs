//! Initialises the driver, once for the process.

use crate::cuda::{Driver, Driver12_4};
use crate::{Code, OpenError, library};
use std::sync::OnceLock;

/// The initialised driver, which has at least one GPU.
pub fn driver() -> Result<&'static Driver, OpenError> {
    static READY: OnceLock<Result<&Driver, OpenError>> = OnceLock::new();
    let initialise = || {
        let driver = library::load().map_err(OpenError::from_loader)?;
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
    let open = || unsafe { Driver12_4::new(library::NAME) }.ok();
    NEWER.get_or_init(open).as_ref()
}
