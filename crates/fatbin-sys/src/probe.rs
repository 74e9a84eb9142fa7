//! Questions about the GPUs that need no context.

use crate::cuda::{self, CUdevice, CUdevice_attribute, Driver};
use crate::{Code, OpenError};
use fatbin_arch::{Capability, CudaVersion};

/// The driver and the GPUs that it shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Survey {
    /// The newest CUDA release that the driver supports.
    pub driver: CudaVersion,
    /// At least one GPU, in the driver's order.
    pub gpus: Vec<GpuSummary>,
}

/// What a build needs to know of a GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GpuSummary {
    /// The product name.
    pub name: String,
    /// Its compute capability.
    pub capability: Capability,
}

impl std::fmt::Display for GpuSummary {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} (compute capability {})", self.name, self.capability)
    }
}

/// Lists the GPUs. It creates no context, so it takes none of their memory.
pub fn probe() -> Result<Survey, OpenError> {
    let driver = crate::driver()?;
    let survey = || {
        let gpus = (0..driver.device_count()?).map(|index| driver.summary(driver.device(index)?));
        Ok(Survey {
            driver: driver.version()?,
            gpus: gpus.collect::<Result<_, _>>()?,
        })
    };
    survey().map_err(OpenError::from_code)
}

/// Safe forms of the calls that only ask.
impl Driver {
    /// The newest CUDA release that the driver supports.
    pub fn version(&self) -> Result<CudaVersion, Code> {
        let mut number = 0;
        // SAFETY: writes one integer.
        Code::check(unsafe { self.cuDriverGetVersion(&mut number) })?;
        Ok(CudaVersion::from_driver_number(number.unsigned_abs()))
    }

    /// How many GPUs this process can see.
    pub fn device_count(&self) -> Result<usize, Code> {
        let mut count = 0;
        // SAFETY: writes one integer.
        Code::check(unsafe { self.cuDeviceGetCount(&mut count) })?;
        Ok(count.unsigned_abs() as usize)
    }

    /// The handle of the GPU at `index`.
    pub fn device(&self, index: usize) -> Result<CUdevice, Code> {
        let index = i32::try_from(index).map_err(|_| Code(cuda::CUDA_ERROR_INVALID_DEVICE))?;
        let mut device = 0;
        // SAFETY: writes one integer.
        Code::check(unsafe { self.cuDeviceGet(&mut device, index) })?;
        Ok(device)
    }

    /// One numeric fact about a GPU. None that we ask for is negative.
    pub fn attribute(&self, device: CUdevice, attribute: CUdevice_attribute) -> Result<u32, Code> {
        let mut value = 0;
        // SAFETY: writes one integer, and the driver checks the other arguments.
        Code::check(unsafe { self.cuDeviceGetAttribute(&mut value, attribute, device) })?;
        Ok(value.unsigned_abs())
    }

    /// A GPU's name and capability.
    pub fn summary(&self, device: CUdevice) -> Result<GpuSummary, Code> {
        let mut name = [0_u8; 256];
        // SAFETY: writes at most the given number of bytes.
        Code::check(unsafe { self.cuDeviceGetName(name.as_mut_ptr().cast(), 256, device) })?;
        let name = name.split(|&byte| byte == 0).next().unwrap_or_default();
        Ok(GpuSummary {
            name: String::from_utf8_lossy(name).into_owned(),
            capability: Capability::new(
                self.attribute(device, cuda::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
                self.attribute(device, cuda::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
            ),
        })
    }
}
