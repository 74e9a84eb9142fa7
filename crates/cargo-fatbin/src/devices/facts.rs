//! What is shown about a GPU. One list gives both the text and the JSON.

use crate::output::{bytes, join};
use fatbin::DeviceInfo;
use serde::Serialize;
use serde_json::Value;
use std::fmt::Display;

pub struct Fact {
    pub key: &'static str,
    pub label: &'static str,
    pub value: Value,
    pub text: String,
}

/// A value for JSON, and the same for a reader.
struct Shown(Value, String);

fn shown(value: impl Serialize, text: impl Display) -> Shown {
    Shown(serde_json::json!(value), text.to_string())
}

fn words(value: impl Display) -> Shown {
    shown(value.to_string(), value)
}

fn number(value: u32) -> Shown {
    shown(value, value)
}

fn known(value: Option<u32>) -> Shown {
    value.map_or_else(|| shown((), "unknown for this generation"), number)
}

fn size(value: u32) -> Shown {
    shown(value, bytes(value.into()))
}

fn clock(kilohertz: u32) -> Shown {
    shown(kilohertz, format_args!("{} MHz", kilohertz / 1000))
}

fn extent(values: &[u32]) -> Shown {
    shown(values, join(values, " x "))
}

fn flag(value: bool) -> Shown {
    shown(value, if value { "yes" } else { "no" })
}

#[rustfmt::skip]
pub fn of(gpu: &DeviceInfo) -> Vec<Fact> {
    let cores = gpu.cores_per_multiprocessor();
    let textures = &gpu.textures;
    let (memory, peak) = (gpu.memory_bytes, gpu.peak_bandwidth());
    let peers = if gpu.peers.is_empty() { "none".to_owned() } else { join(&gpu.peers, ", ") };
    let facts = [
        ("capability", "Compute capability", words(gpu.capability)),
        ("generation", "Generation", words(gpu.capability.generation().unwrap_or("unknown"))),
        ("uuid", "UUID", words(&gpu.uuid)),
        ("pci", "PCI address", words(gpu.pci)),
        ("compute_mode", "Compute mode", words(format_args!("{:?}", gpu.compute_mode))),
        ("multiprocessors", "Multiprocessors (SMs)", number(gpu.multiprocessors)),
        ("cores_per_multiprocessor", "Cores per SM", known(cores)),
        ("cores", "Cores", known(cores.map(|cores| cores * gpu.multiprocessors))),
        ("clock_khz", "Peak clock", clock(gpu.clock_khz)),
        ("memory_bytes", "Memory that CUDA can use", shown(memory, format_args!("{} MiB", memory >> 20))),
        ("memory_clock_khz", "Memory clock", clock(gpu.memory_clock_khz)),
        ("memory_bus_bits", "Memory bus, in bits", number(gpu.memory_bus_bits)),
        ("peak_bytes_per_second", "Theoretical bandwidth", shown(peak, super::rate(peak))),
        ("ecc", "Error correction", flag(gpu.ecc)),
        ("l2_bytes", "L2 cache", size(gpu.l2_bytes)),
        ("constant_bytes", "Constant memory", size(gpu.constant_bytes)),
        ("shared_bytes_per_block", "Shared memory per block", size(gpu.shared_bytes_per_block)),
        ("shared_bytes_per_block_opt_in", "Shared memory per block, opted in", size(gpu.shared_bytes_per_block_opt_in)),
        ("shared_bytes_per_multiprocessor", "Shared memory per SM", size(gpu.shared_bytes_per_multiprocessor)),
        ("registers_per_block", "Registers per block", number(gpu.registers_per_block)),
        ("registers_per_multiprocessor", "Registers per SM", number(gpu.registers_per_multiprocessor)),
        ("warp_size", "Threads per warp", number(gpu.warp_size)),
        ("max_threads_per_block", "Most threads per block", number(gpu.max_threads_per_block)),
        ("max_threads_per_multiprocessor", "Most threads per SM", number(gpu.max_threads_per_multiprocessor)),
        ("max_blocks_per_multiprocessor", "Most blocks per SM", number(gpu.max_blocks_per_multiprocessor)),
        ("max_block", "Largest block", extent(&gpu.max_block)),
        ("max_grid", "Largest grid", extent(&gpu.max_grid)),
        ("max_texture_1d", "Largest 1D texture", number(textures.max_1d)),
        ("max_texture_2d", "Largest 2D texture", extent(&textures.max_2d)),
        ("max_texture_3d", "Largest 3D texture", extent(&textures.max_3d)),
        ("max_texture_1d_layered", "Largest 1D texture x layers", extent(&textures.max_1d_layered)),
        ("max_texture_2d_layered", "Largest 2D texture x layers", extent(&textures.max_2d_layered)),
        ("texture_alignment_bytes", "Texture alignment", size(textures.alignment_bytes)),
        ("surface_alignment_bytes", "Surface alignment", size(textures.surface_alignment_bytes)),
        ("max_pitch_bytes", "Largest pitch, in bytes", number(gpu.max_pitch_bytes)),
        ("copy_engines", "Copy engines", number(gpu.copy_engines)),
        ("concurrent_kernels", "Concurrent kernels", flag(gpu.concurrent_kernels)),
        ("kernel_time_limit", "Time limit on kernels", flag(gpu.kernel_time_limit)),
        ("integrated", "Shares the host's memory", flag(gpu.integrated)),
        ("maps_host_memory", "Maps pinned host memory", flag(gpu.maps_host_memory)),
        ("unified_addressing", "Unified addressing", flag(gpu.unified_addressing)),
        ("managed_memory", "Managed memory", flag(gpu.managed_memory)),
        ("compute_preemption", "Compute preemption", flag(gpu.compute_preemption)),
        ("cooperative_launch", "Cooperative launches", flag(gpu.cooperative_launch)),
        ("cluster_launch", "Cluster launches", flag(gpu.cluster_launch)),
        ("tcc_driver", "TCC driver (Windows)", flag(gpu.tcc_driver)),
        ("peers", "Direct access to GPUs", shown(&gpu.peers, peers)),
    ];
    facts.map(|(key, label, Shown(value, text))| Fact { key, label, value, text }).into()
}
