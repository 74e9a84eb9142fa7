//! Opening and choosing a GPU, and what can be asked of it.

mod choose;

pub use choose::Requirement;

use crate::driver::Context;
use crate::error::Locate;
use crate::memory::Staging;
use crate::queue::inbox::Awaited;
use crate::queue::{later, tape};
use crate::{DeviceData, DeviceInfo, DynamicKernel, GraphError, Kernel, Limits, Pinned, Result};
use fatbin_arch::{Capability, CudaVersion, Image};
use std::fmt;

/// An open GPU. It is cheap to clone, and can be shared between threads.
///
/// It uses the GPU's primary context, as the CUDA runtime and most libraries do, so memory and
/// streams can be passed to them. Calls make that context current on the calling thread, and put
/// back one that another library had made current. The context stays open until the process ends.
#[derive(Clone)]
pub struct Gpu {
    pub(crate) context: &'static Context,
}

impl Gpu {
    /// Opens the GPU at `index`, among those that `CUDA_VISIBLE_DEVICES` leaves.
    ///
    /// To pick one by its capability or size, see [`Gpu::choose`].
    #[track_caller]
    pub fn open(index: usize) -> Result<Self> {
        Context::open(index)
            .map(|context| Self { context })
            .at_caller()
    }

    /// The index that it was opened with.
    pub fn index(&self) -> usize {
        self.context.index
    }

    /// The product name.
    pub fn name(&self) -> &str {
        &self.context.summary.name
    }

    /// Its compute capability.
    pub fn capability(&self) -> Capability {
        self.context.summary.capability
    }

    /// The newest CUDA release that the driver supports.
    pub fn driver_version(&self) -> CudaVersion {
        self.context.driver_version
    }

    /// Everything that the driver tells about it.
    #[track_caller]
    pub fn info(&self) -> Result<DeviceInfo> {
        self.context.info().at_caller()
    }

    /// How many bytes of its memory no process is using, with those that [`trim`](Self::trim) would free.
    #[track_caller]
    pub fn free_memory(&self) -> Result<usize> {
        self.context.memory().map(|(free, _)| free).at_caller()
    }

    /// Loads one kernel now, rather than at its first launch, and tells which image it is from.
    ///
    /// An error means that it cannot run here, which is the time to fall back on another.
    #[track_caller]
    pub fn load<K: Kernel>(&self) -> Result<Image> {
        Ok(K::info().function(self.context).at_caller()?.label.image)
    }

    /// What this GPU and the kernel `K` allow a launch.
    #[track_caller]
    pub fn limits<K: Kernel>(&self) -> Result<&'static Limits> {
        Ok(&K::info().function(self.context).at_caller()?.limits)
    }

    /// Waits for all work on this GPU, on every stream, and prints what kernels `printf`ed.
    #[track_caller]
    pub fn synchronize(&self) -> Result<()> {
        self.wait_until_idle().at_caller()?;
        later::retry(self.context);
        Awaited::Gpu(self.context.index).collect().at_caller()
    }

    pub(crate) fn wait_until_idle(&self) -> Result<()> {
        match tape::is_recording() {
            true => Err(GraphError::Wait.error()),
            false => self.context.synchronize(),
        }
    }

    /// Waits for all work on this GPU, gives the memory of dropped buffers back to the system, and
    /// tells how many bytes that was.
    ///
    /// Until then it is kept for later buffers, which makes allocating quick. Other processes cannot have it.
    #[track_caller]
    pub fn trim(&self) -> Result<usize> {
        self.synchronize()?;
        // That may have queued frees which were put off.
        self.wait_until_idle().at_caller()?;
        Staging::free_spare();
        let pool = self.context.pool().at_caller()?;
        pool.map_or(Ok(0), |pool| pool.trim()).at_caller()
    }

    /// Allocates `len` elements of page-locked host memory, with every bit zero.
    #[track_caller]
    pub fn pinned<T: DeviceData>(&self, len: usize) -> Result<Pinned<T>> {
        Pinned::zeroed(self.context, len).at_caller()
    }
}

impl DynamicKernel {
    /// Loads it on `gpu` now, rather than at its first launch, and tells which image it is from.
    #[track_caller]
    pub fn load(&self, gpu: &Gpu) -> Result<Image> {
        Ok(self.function(gpu.context).at_caller()?.label.image)
    }

    /// What `gpu` and this kernel allow a launch.
    #[track_caller]
    pub fn limits(&self, gpu: &Gpu) -> Result<&Limits> {
        Ok(&self.function(gpu.context).at_caller()?.limits)
    }
}

/// Prints as `NVIDIA H100 (compute capability 9.0)`.
impl fmt::Display for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.context.summary.to_string())
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GPU {}: {self}", self.index())
    }
}
