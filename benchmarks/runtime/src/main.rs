//! Measures the cost of a launch, and the bandwidth of the reference kernels. It needs a GPU with
//! 6 GiB free, and CUPTI.
//!
//! `cargo run --release -p runtime-benchmark`
//!
//! The sides of each comparison take turns, so that a drifting clock affects all alike.

mod bandwidth;
mod launch;

use std::time::Duration;

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

fn main() -> Result<()> {
    if cfg!(debug_assertions) {
        return Err("an unoptimised build measures nothing: add --release".into());
    }
    let gpu = fatbin::Gpu::open(0)?;
    println!("{gpu}, driver for CUDA {}\n", gpu.driver_version());
    bandwidth::run(&gpu)?;
    println!();
    launch::run(&gpu)
}

fn median(mut samples: Vec<Duration>) -> Duration {
    samples.sort();
    samples[samples.len() / 2]
}
