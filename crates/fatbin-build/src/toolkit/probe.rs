//! Asking the build machine which GPUs it has.

use crate::config::{Environment, Platform};
use fatbin_arch::CudaVersion;
use fatbin_sys::{GpuSummary, Survey};

/// What a build finds when it looks for GPUs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Probe {
    /// There is at least one.
    Gpus {
        /// Those that are visible.
        gpus: Vec<GpuSummary>,
        /// The newest CUDA that the driver supports.
        driver: CudaVersion,
    },
    /// There is none to build for, for this reason.
    NoGpu(String),
}

impl Probe {
    /// Asks the driver.
    pub fn run(environment: &Environment) -> Self {
        if let Some(target) = Platform::of(environment).foreign_target() {
            return Self::NoGpu(format!("the program is for {target}, not for this machine"));
        }
        // The driver reads this one; reading it here too makes cargo watch it.
        environment.setting("CUDA_VISIBLE_DEVICES");
        match fatbin_sys::probe() {
            Ok(Survey { gpus, driver }) => Self::Gpus { gpus, driver },
            Err(error) => Self::NoGpu(error.summary().to_string()),
        }
    }
}
