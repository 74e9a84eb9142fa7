//! How much of a multiprocessor a kernel can fill.

use crate::binary::Resources;
use fatbin_arch::Capability;
use fatbin_arch::occupancy::{BLOCK_THREADS, Multiprocessor, Resource, WARP};
use serde::Serialize;

/// The launch that occupancy is worked out for. A file does not say how it will be launched.
#[derive(clap::Args, Clone, Copy, Debug)]
pub struct Launch {
    /// Give occupancy for blocks of this many threads [default: the kernel's declared block, or its best]
    #[arg(long, value_name = "THREADS", conflicts_with = "images",
        value_parser = clap::value_parser!(u32).range(1..=i64::from(BLOCK_THREADS)))]
    block: Option<u32>,
    /// Give occupancy for this much dynamic shared memory in each block
    #[arg(
        long,
        value_name = "BYTES",
        conflicts_with = "images",
        default_value_t = 0
    )]
    shared: u64,
}

#[derive(Serialize)]
pub struct Occupancy {
    pub block_threads: u32,
    dynamic_shared_bytes: u64,
    blocks_per_multiprocessor: u32,
    /// Of the warps that a multiprocessor can hold.
    pub percent: f64,
    /// `None` if it is full.
    pub limited_by: Option<&'static str>,
}

impl Launch {
    /// `None` for a GPU whose numbers we do not have.
    pub fn occupancy(self, kernel: &Resources, gpu: Capability) -> Option<Occupancy> {
        let (each, needs) = (Multiprocessor::of(gpu)?, kernel.needs);
        let declared = kernel.required_threads.or(kernel.most_threads);
        let given = self.block.or(declared);
        let threads = given.unwrap_or_else(|| each.best_block(needs, self.shared, BLOCK_THREADS));
        let is_allowed = kernel.required_threads.is_none_or(|only| threads == only)
            && kernel.most_threads.is_none_or(|most| threads <= most);
        let mut found = each.occupancy(needs, threads, self.shared);
        if given.is_none() && found.limit == Resource::Threads {
            // No other size does better, so name what holds back a size that could fill it.
            found.limit = each.occupancy(needs, each.threads / 2, self.shared).limit;
        }
        let (blocks, limit) = match found.limit {
            _ if !is_allowed => (0, "declared block"),
            Resource::Threads => (found.blocks, "block size"),
            Resource::Blocks => (found.blocks, "block count"),
            Resource::Registers => (found.blocks, "registers"),
            Resource::SharedMemory => (found.blocks, "shared memory"),
            Resource::Barriers => (found.blocks, "barriers"),
        };
        let resident = blocks * threads.div_ceil(WARP) * WARP;
        Some(Occupancy {
            block_threads: threads,
            dynamic_shared_bytes: self.shared,
            blocks_per_multiprocessor: blocks,
            percent: 100.0 * f64::from(resident) / f64::from(each.threads),
            limited_by: (resident < each.threads).then_some(limit),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use fatbin_arch::occupancy::Needs;

    #[test]
    fn the_best_block_is_never_limited_by_its_size() {
        let found = |gpu, registers, block, shared| {
            let kernel = Resources {
                needs: Needs {
                    registers,
                    ..Needs::default()
                },
                shared_bytes: 0,
                stack_bytes: None,
                spills: None,
                constant_bytes: 0,
                most_threads: None,
                required_threads: None,
            };
            let it = Launch { block, shared }.occupancy(&kernel, Capability::from_number(gpu));
            it.map(|it| (it.block_threads, it.limited_by.unwrap()))
        };
        assert_eq!(found(90, 38, None, 0), Some((768, "registers")));
        assert_eq!(found(86, 16, None, 60_000), Some((1024, "shared memory")));
        assert_eq!(found(86, 16, Some(1024), 0), Some((1024, "block size")));
    }
}
