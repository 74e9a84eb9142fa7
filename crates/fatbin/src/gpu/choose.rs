use crate::error::Locate;
use crate::{ComputeMode, DeviceInfo, Error, ErrorKind, Gpu, Result};
use fatbin_arch::Capability;
use std::cmp::Reverse;
use std::fmt;

/// What a program needs of a GPU. The default accepts any that allows computing.
///
/// ```no_run
/// use fatbin::{Gpu, Requirement, arch::Capability};
///
/// let gpu = Gpu::choose(Requirement::default().capability(Capability::new(8, 0)).memory(16 << 30))?;
/// # Ok::<(), fatbin::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Requirement {
    capability: Option<Capability>,
    memory: Option<usize>,
}

impl Requirement {
    /// At least this compute capability.
    pub fn capability(self, least: Capability) -> Self {
        Self {
            capability: Some(least),
            ..self
        }
    }

    /// At least this many bytes of memory, free or not.
    pub fn memory(self, least_bytes: usize) -> Self {
        Self {
            memory: Some(least_bytes),
            ..self
        }
    }

    /// Whether `gpu` will do.
    pub fn is_met_by(&self, gpu: &DeviceInfo) -> bool {
        gpu.compute_mode != ComputeMode::Prohibited
            && self.capability.is_none_or(|least| gpu.capability >= least)
            && self.memory.is_none_or(|least| gpu.memory_bytes >= least)
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("that allows computing")?;
        if let Some(least) = self.capability {
            write!(f, ", of compute capability {least} or more")?;
        }
        if let Some(least) = self.memory {
            write!(f, ", with {} MiB or more", least.div_ceil(1 << 20))?;
        }
        Ok(())
    }
}

impl Gpu {
    /// Opens the GPU with the most multiprocessors among those that meet `requirement`.
    /// Of equals, it takes the first.
    #[track_caller]
    pub fn choose(requirement: Requirement) -> Result<Self> {
        let gpus = crate::devices()?;
        let fit = gpus.iter().filter(|gpu| requirement.is_met_by(gpu));
        match fit.min_by_key(|gpu| Reverse(gpu.multiprocessors)) {
            Some(best) => Self::open(best.index).at_caller(),
            None => Err(Error::new(ErrorKind::NoSuchGpu {
                wanted: requirement.to_string(),
                gpus: gpus.iter().map(DeviceInfo::to_string).collect(),
            })),
        }
    }
}
