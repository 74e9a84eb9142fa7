//! Facts about GPUs. Asking creates no context.

use super::failed;
use crate::error::Locate;
use crate::{Error, ErrorKind, Result};
use fatbin_arch::{Capability, CudaVersion};
use fatbin_sys::Code;
use fatbin_sys::cuda::*;
use std::fmt;

/// Describes every GPU that this process can see. With none, the error says why.
#[track_caller]
pub fn devices() -> Result<Vec<DeviceInfo>> {
    let driver = fatbin_sys::driver().map_err(|cause| Error::new(ErrorKind::Unavailable(cause)));
    let driver = driver.at_caller()?;
    let count = driver
        .device_count()
        .map_err(failed("cuDeviceGetCount"))
        .at_caller()?;
    let all: Result<_> = (0..count)
        .map(|index| DeviceInfo::query(driver, index))
        .collect();
    all.at_caller()
}

/// What the driver tells about a GPU: all that NVIDIA's `deviceQuery` sample prints.
///
/// Prints as one line, with its index, name, capability, memory and multiprocessors.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// What to pass to [`Gpu::open`](crate::Gpu::open).
    pub index: usize,
    /// The product name.
    pub name: String,
    /// Its compute capability.
    pub capability: Capability,
    /// The newest CUDA release that the driver supports.
    pub driver_version: CudaVersion,
    /// Its lasting name, as `nvidia-smi -L` prints it and `CUDA_VISIBLE_DEVICES` takes it.
    pub uuid: String,
    /// Where it is plugged in.
    pub pci: PciAddress,
    /// Who may use it.
    pub compute_mode: ComputeMode,
    /// The indices of the GPUs whose memory it can address directly.
    pub peers: Vec<usize>,
    /// All of its memory that CUDA can use.
    pub memory_bytes: usize,
    /// The limits of textures and surfaces.
    pub textures: TextureLimits,
    /// Streaming multiprocessors (SMs).
    pub multiprocessors: u32,
    /// The multiprocessors' peak clock.
    pub clock_khz: u32,
    /// The memory's peak clock.
    pub memory_clock_khz: u32,
    /// The width of the memory bus.
    pub memory_bus_bits: u32,
    /// The size of the L2 cache.
    pub l2_bytes: u32,
    /// Room for `__constant__` variables.
    pub constant_bytes: u32,
    /// Shared memory that a block gets without opting in.
    pub shared_bytes_per_block: u32,
    /// Shared memory that a block can get at most.
    pub shared_bytes_per_block_opt_in: u32,
    /// Shared memory of one multiprocessor.
    pub shared_bytes_per_multiprocessor: u32,
    /// 32-bit registers that a block can use.
    pub registers_per_block: u32,
    /// 32-bit registers of one multiprocessor.
    pub registers_per_multiprocessor: u32,
    /// Threads in a warp.
    pub warp_size: u32,
    /// The most threads in a block.
    pub max_threads_per_block: u32,
    /// The most threads resident on a multiprocessor.
    pub max_threads_per_multiprocessor: u32,
    /// The most blocks resident on a multiprocessor.
    pub max_blocks_per_multiprocessor: u32,
    /// The largest x, y and z of a block.
    pub max_block: [u32; 3],
    /// The largest x, y and z of a grid.
    pub max_grid: [u32; 3],
    /// The largest pitch of a copy.
    pub max_pitch_bytes: u32,
    /// Engines that copy while kernels run.
    pub copy_engines: u32,
    /// Whether kernels of several streams can run at once.
    pub concurrent_kernels: bool,
    /// Whether long kernels are stopped, as on a GPU that drives a display.
    pub kernel_time_limit: bool,
    /// Whether it shares the host's memory.
    pub integrated: bool,
    /// Whether kernels can address pinned host memory.
    pub maps_host_memory: bool,
    /// Whether memory error correction is on.
    pub ecc: bool,
    /// Whether it uses the compute-only driver of Windows.
    pub tcc_driver: bool,
    /// Whether it shares one address space with the host.
    pub unified_addressing: bool,
    /// Whether it supports managed memory.
    pub managed_memory: bool,
    /// Whether a running kernel can be preempted.
    pub compute_preemption: bool,
    /// Whether it supports cooperative launches.
    pub cooperative_launch: bool,
    /// Whether it supports clusters of blocks.
    pub cluster_launch: bool,
}

/// The largest textures, in elements, and their alignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextureLimits {
    /// The width of a 1D texture.
    pub max_1d: u32,
    /// The width and height of a 2D texture.
    pub max_2d: [u32; 2],
    /// The width, height and depth of a 3D texture.
    pub max_3d: [u32; 3],
    /// The width and layers of a layered 1D texture.
    pub max_1d_layered: [u32; 2],
    /// The width, height and layers of a layered 2D texture.
    pub max_2d_layered: [u32; 3],
    /// The alignment that a texture needs.
    pub alignment_bytes: u32,
    /// The alignment that a surface needs.
    pub surface_alignment_bytes: u32,
}

/// A place on the PCI bus. Prints as `nvidia-smi` does: `00000000:3B:00.0`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "these are the standard's own terms")]
pub struct PciAddress {
    pub domain: u32,
    pub bus: u32,
    pub device: u32,
}

/// Who may use a GPU. An administrator sets this with `nvidia-smi --compute-mode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ComputeMode {
    /// Any number of processes.
    Default,
    /// One process at a time.
    ExclusiveProcess,
    /// Nobody.
    Prohibited,
}

impl DeviceInfo {
    pub(super) fn query(driver: &Driver, index: usize) -> Result<Self> {
        let device = driver.device(index).map_err(failed("cuDeviceGet"))?;
        let get = |attribute| {
            driver
                .attribute(device, attribute)
                .map_err(failed("cuDeviceGetAttribute"))
        };
        let summary = driver.summary(device).map_err(failed("cuDeviceGetName"))?;
        let mut memory_bytes = 0;
        // SAFETY: writes one integer.
        Code::check(unsafe { driver.cuDeviceTotalMem_v2(&mut memory_bytes, device) })
            .map_err(failed("cuDeviceTotalMem"))?;
        Ok(Self {
            index,
            name: summary.name,
            capability: summary.capability,
            driver_version: driver.version().map_err(failed("cuDriverGetVersion"))?,
            uuid: uuid(driver, device).map_err(failed("cuDeviceGetUuid"))?,
            pci: PciAddress {
                domain: get(CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID)?,
                bus: get(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID)?,
                device: get(CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID)?,
            },
            compute_mode: match get(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)? {
                CU_COMPUTEMODE_DEFAULT => ComputeMode::Default,
                CU_COMPUTEMODE_PROHIBITED => ComputeMode::Prohibited,
                _ => ComputeMode::ExclusiveProcess,
            },
            peers: peers(driver, device).map_err(failed("cuDeviceCanAccessPeer"))?,
            memory_bytes,
            textures: TextureLimits {
                max_1d: get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH)?,
                max_2d: [
                    get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH)?,
                    get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT)?,
                ],
                max_3d: [
                    get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH)?,
                    get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT)?,
                    get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH)?,
                ],
                max_1d_layered: [
                    get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH)?,
                    get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_LAYERS)?,
                ],
                max_2d_layered: [
                    get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH)?,
                    get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_HEIGHT)?,
                    get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS)?,
                ],
                alignment_bytes: get(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT)?,
                surface_alignment_bytes: get(CU_DEVICE_ATTRIBUTE_SURFACE_ALIGNMENT)?,
            },
            multiprocessors: get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            clock_khz: get(CU_DEVICE_ATTRIBUTE_CLOCK_RATE)?,
            memory_clock_khz: get(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE)?,
            memory_bus_bits: get(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH)?,
            l2_bytes: get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)?,
            constant_bytes: get(CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY)?,
            shared_bytes_per_block: get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?,
            shared_bytes_per_block_opt_in: get(
                CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN,
            )?,
            shared_bytes_per_multiprocessor: get(
                CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
            )?,
            registers_per_block: get(CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK)?,
            registers_per_multiprocessor: get(
                CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR,
            )?,
            warp_size: get(CU_DEVICE_ATTRIBUTE_WARP_SIZE)?,
            max_threads_per_block: get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            max_threads_per_multiprocessor: get(
                CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR,
            )?,
            max_blocks_per_multiprocessor: get(CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR)?,
            max_block: [
                get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
                get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?,
                get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?,
            ],
            max_grid: [
                get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
                get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y)?,
                get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)?,
            ],
            max_pitch_bytes: get(CU_DEVICE_ATTRIBUTE_MAX_PITCH)?,
            copy_engines: get(CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT)?,
            concurrent_kernels: get(CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS)? != 0,
            kernel_time_limit: get(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT)? != 0,
            integrated: get(CU_DEVICE_ATTRIBUTE_INTEGRATED)? != 0,
            maps_host_memory: get(CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY)? != 0,
            ecc: get(CU_DEVICE_ATTRIBUTE_ECC_ENABLED)? != 0,
            tcc_driver: get(CU_DEVICE_ATTRIBUTE_TCC_DRIVER)? != 0,
            unified_addressing: get(CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING)? != 0,
            managed_memory: get(CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY)? != 0,
            compute_preemption: get(CU_DEVICE_ATTRIBUTE_COMPUTE_PREEMPTION_SUPPORTED)? != 0,
            cooperative_launch: get(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH)? != 0,
            cluster_launch: get(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH)? != 0,
        })
    }

    /// Single-precision cores in a multiprocessor. The driver does not tell, so this is `None`
    /// for a generation whose figure we do not have.
    pub fn cores_per_multiprocessor(&self) -> Option<u32> {
        match self.capability.number() {
            60 | 70..=80 => Some(64),
            50..=53 | 61 | 62 | 86..=90 | 100..=103 | 110 | 120 | 121 => Some(128),
            _ => None,
        }
    }

    /// The memory's theoretical bandwidth, in bytes a second.
    pub fn peak_bandwidth(&self) -> f64 {
        // Two transfers in each cycle.
        2.0 * f64::from(self.memory_clock_khz) * 1e3 * f64::from(self.memory_bus_bits) / 8.0
    }
}

fn uuid(driver: &Driver, device: CUdevice) -> Result<String, Code> {
    let mut uuid = CUuuid { bytes: [0; 16] };
    // SAFETY: writes one `CUuuid`.
    Code::check(unsafe { driver.cuDeviceGetUuid_v2(&mut uuid, device) })?;
    Ok(lasting_name(
        &driver.summary(device)?.name,
        uuid.bytes.map(|it| it as u8),
    ))
}

/// The driver names a slice of a GPU after the whole and its profile: "NVIDIA H200 MIG 1g.18gb".
fn lasting_name(product: &str, uuid: [u8; 16]) -> String {
    let hex = uuid.map(|byte| format!("{byte:02x}"));
    let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex[group].concat());
    let kind = if product.contains(" MIG ") {
        "MIG"
    } else {
        "GPU"
    };
    format!("{kind}-{}", groups.join("-"))
}

fn peers(driver: &Driver, device: CUdevice) -> Result<Vec<usize>, Code> {
    let mut peers = Vec::new();
    for index in 0..driver.device_count()? {
        let (other, mut reachable) = (driver.device(index)?, 0);
        if other != device {
            // SAFETY: writes one integer.
            Code::check(unsafe { driver.cuDeviceCanAccessPeer(&mut reachable, device, other) })?;
        }
        peers.extend((reachable != 0).then_some(index));
    }
    Ok(peers)
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            index,
            name,
            capability,
            multiprocessors,
            ..
        } = self;
        let mebibytes = self.memory_bytes >> 20;
        write!(
            f,
            "{index}: {name} (compute capability {capability}, {mebibytes} MiB, {multiprocessors} multiprocessors)"
        )
    }
}

impl fmt::Display for PciAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!(
            "{:08X}:{:02X}:{:02X}.0",
            self.domain, self.bus, self.device
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::lasting_name;

    #[test]
    fn a_slice_of_a_gpu_is_named_as_nvidia_smi_names_it() {
        let digits = "abababab-abab-abab-abab-abababababab";
        for (product, kind) in [("NVIDIA H200", "GPU"), ("NVIDIA H200 MIG 1g.18gb", "MIG")] {
            assert_eq!(
                lasting_name(product, [0xAB; 16]),
                format!("{kind}-{digits}")
            );
        }
    }
}
