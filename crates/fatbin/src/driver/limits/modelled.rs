//! Limits that are worked out from NVIDIA's tables, where there is no driver to ask.

use super::{Limits, Source};
use crate::Dim;
use crate::driver::Handle;
use crate::image::DeclaredKernel;
use fatbin_arch::Capability;
use fatbin_arch::occupancy::{BLOCK_THREADS, DEFAULT_SHARED_BYTES, Multiprocessor};
use std::ptr;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, OnceLock};

impl Limits {
    pub(crate) fn modelled(
        capability: Capability,
        (each, multiprocessors): (Multiprocessor, u32),
        kernel: DeclaredKernel,
    ) -> Self {
        let DeclaredKernel { block, needs, .. } = kernel;
        let bound = block.bound.map_or(u128::MAX, |bound| bound.volume());
        let beside_static = |bytes: u64| bytes.saturating_sub(needs.shared_bytes) as usize;
        Self {
            source: Source::Model(each, needs),
            declared_block: block,
            function: Handle(ptr::null_mut()),
            max_threads: bound.min(each.block_threads(needs).into()) as u32,
            max_block: Dim::from((BLOCK_THREADS, BLOCK_THREADS, 64)),
            max_grid: Dim::from((i32::MAX.unsigned_abs(), 65_535, 65_535)),
            multiprocessors,
            registers: needs.registers,
            local_bytes: kernel.stack_bytes as usize,
            static_shared_bytes: needs.shared_bytes as usize,
            max_shared_bytes: beside_static(each.block_shared_bytes()),
            default_shared_bytes: beside_static(DEFAULT_SHARED_BYTES),
            declared_cluster: kernel.cluster,
            has_cooperative: true,
            has_clusters: capability.major() >= 9,
            large_shared_allowed: AtomicBool::new(false),
            large_cluster_allowed: AtomicBool::new(false),
            best_block: OnceLock::new(),
            residents: Mutex::default(),
        }
    }
}
