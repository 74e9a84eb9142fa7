//! Initialises the driver, once for the process.

use crate::cuda::Driver;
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
