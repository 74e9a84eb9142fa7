//! Facts about GPUs, and choosing one by them. Asking creates no context.

mod choose;
mod info;

pub use choose::Requirement;
pub use info::{ComputeMode, DeviceInfo, PciAddress, TextureLimits};

use crate::context::failed;
use crate::error::Locate;
use crate::{Error, ErrorKind, Result};

/// Describes every GPU that this process can see. With none, the error says why.
#[track_caller]
pub fn devices() -> Result<Vec<DeviceInfo>> {
    let query = || {
        let driver =
            fatbin_sys::driver().map_err(|cause| Error::new(ErrorKind::Unavailable(cause)))?;
        let count = driver.device_count().map_err(failed("cuDeviceGetCount"))?;
        (0..count)
            .map(|index| DeviceInfo::query(driver, index))
            .collect::<Result<_>>()
    };
    query().at_caller()
}
