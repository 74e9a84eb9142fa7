//! How many blocks of a kernel one multiprocessor holds at once, and what limits that.
//!
//! The numbers are those of NVIDIA's `cuda_occupancy.h` and `cuda::arch_traits`.

use crate::Capability;

/// The threads in a warp.
pub const WARP: u32 = 32;
/// The most threads in a block, on every GPU.
pub const BLOCK_THREADS: u32 = 1024;

const REGISTERS: u32 = 64 << 10;
/// A warp's registers are allocated in multiples of this.
const REGISTER_UNIT: u32 = 256;
/// Every GPU can give a block this much shared memory without being asked.
pub const DEFAULT_SHARED_BYTES: u64 = 48 << 10;

/// What each multiprocessor of one capability has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Multiprocessor {
    capability: Capability,
    /// The most threads that it holds.
    pub threads: u32,
    blocks: u32,
    shared_bytes: u64,
}

/// What a kernel takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// For each thread.
    pub registers: u32,
    /// Its own static shared memory for each block.
    pub shared_bytes: u64,
    /// The hardware barriers of each block.
    pub barriers: u32,
}

/// What a multiprocessor can run out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names say it")]
pub enum Resource {
    Threads,
    Blocks,
    Registers,
    SharedMemory,
    Barriers,
}

/// The blocks that a multiprocessor holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// How many.
    pub blocks: u32,
    /// The first resource, in the order of their declaration, that has no room for another.
    pub limit: Resource,
}

/// The shared memory that the system takes from each block.
pub const fn reserved_shared_bytes(capability: Capability) -> u64 {
    if capability.major() >= 8 { 1024 } else { 0 }
}

impl Multiprocessor {
    /// `None` for a capability whose numbers we do not have.
    pub const fn of(capability: Capability) -> Option<Self> {
        let (threads, blocks, shared_kib) = match capability.number() {
            50 | 60 => (2048, 32, 64),
            52 | 61 | 70 => (2048, 32, 96),
            75 => (1024, 16, 64),
            80 => (2048, 32, 164),
            86 | 88 => (1536, 16, 100),
            87 => (1536, 16, 164),
            89 | 120 | 121 => (1536, 24, 100),
            90 | 100 | 103 => (2048, 32, 228),
            101 | 110 => (1536, 24, 228),
            107 => (1024, 16, 228),
            _ => return None,
        };
        Some(Self {
            capability,
            threads,
            blocks,
            shared_bytes: shared_kib << 10,
        })
    }

    /// The most shared memory that one block can have, static and dynamic together.
    pub const fn block_shared_bytes(&self) -> u64 {
        match self.capability.major() {
            ..7 => DEFAULT_SHARED_BYTES,
            _ => self.shared_bytes - reserved_shared_bytes(self.capability),
        }
    }

    /// The most threads in a block that the registers allow.
    pub fn block_threads(&self, needs: Needs) -> u32 {
        BLOCK_THREADS.min(warps_by_registers(needs, 4).saturating_mul(WARP))
    }

    /// For blocks of `threads`, each with `dynamic_bytes` of dynamic shared memory.
    pub fn occupancy(&self, needs: Needs, threads: u32, dynamic_bytes: u64) -> Occupancy {
        let (major, warps) = (self.capability.major(), threads.div_ceil(WARP).max(1));
        let by_threads = match threads {
            ..=BLOCK_THREADS => self.threads / WARP / warps,
            _ => 0,
        };
        let partitions = if self.capability.number() == 60 { 2 } else { 4 };
        let by_registers = match threads <= self.block_threads(needs) {
            true => warps_by_registers(needs, partitions) / warps,
            false => 0,
        };
        let own_bytes = needs.shared_bytes.saturating_add(dynamic_bytes);
        let by_shared = if own_bytes > self.block_shared_bytes() {
            0
        } else {
            let unit = if major >= 8 { 128 } else { 256 };
            let taken = (own_bytes + reserved_shared_bytes(self.capability)).next_multiple_of(unit);
            let blocks = self.shared_bytes.checked_div(taken);
            blocks.map_or(u32::MAX, |blocks| blocks as u32)
        };
        let barriers = self.blocks * if self.blocks == 24 { 1 } else { 2 };
        let by_barriers = barriers.checked_div(needs.barriers).filter(|_| major >= 9);
        let mut least = Occupancy {
            blocks: by_threads,
            limit: Resource::Threads,
        };
        for (blocks, limit) in [
            (self.blocks, Resource::Blocks),
            (by_registers, Resource::Registers),
            (by_shared, Resource::SharedMemory),
            (by_barriers.unwrap_or(u32::MAX), Resource::Barriers),
        ] {
            if blocks < least.blocks {
                least = Occupancy { blocks, limit };
            }
        }
        least
    }

    /// The largest block of at most `most_threads` that keeps most threads resident.
    pub fn best_block(&self, needs: Needs, dynamic_bytes: u64, most_threads: u32) -> u32 {
        let most = most_threads.min(BLOCK_THREADS);
        let blocks = (1..=most.div_ceil(WARP)).map(|warps| most.min(warps * WARP));
        let resident =
            |&threads: &u32| threads * self.occupancy(needs, threads, dynamic_bytes).blocks;
        blocks.max_by_key(resident).unwrap_or(most)
    }
}

/// Each partition of a multiprocessor has its share of the registers, and holds whole warps.
fn warps_by_registers(needs: Needs, partitions: u32) -> u32 {
    let of_warp =
        (u64::from(needs.registers) * u64::from(WARP)).next_multiple_of(REGISTER_UNIT.into());
    let warps = u64::from(REGISTERS / partitions).checked_div(of_warp);
    warps.map_or(u32::MAX, |warps| warps as u32 * partitions)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_resource_can_be_the_limit() {
        let hopper = Multiprocessor::of(Capability::new(9, 0)).unwrap();
        let limit = |registers, barriers, threads, dynamic_bytes| {
            let needs = Needs {
                registers,
                shared_bytes: 400,
                barriers,
            };
            let Occupancy { blocks, limit } = hopper.occupancy(needs, threads, dynamic_bytes);
            (blocks, limit)
        };
        assert_eq!(limit(32, 1, 256, 0), (8, Resource::Threads));
        assert_eq!(limit(32, 1, 32, 0), (32, Resource::Blocks));
        assert_eq!(limit(33, 1, 256, 0), (6, Resource::Registers));
        assert_eq!(limit(32, 1, 256, 76 << 10), (2, Resource::SharedMemory));
        assert_eq!(limit(32, 6, 32, 0), (10, Resource::Barriers));
        assert_eq!(limit(72, 1, 1024, 0), (0, Resource::Registers));
        assert_eq!(limit(u32::MAX, 1, u32::MAX, u64::MAX).0, 0);
    }
}
