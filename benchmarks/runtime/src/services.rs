//! The host's time to allocate, to record a graph, and to mark a range.

use crate::Result;
use crate::turns::{self, Side, take_turns};
use fatbin::Gpu;
use std::hint::black_box;
use std::time::{Duration, Instant};

pub fn run(gpu: &Gpu) -> Result<()> {
    let stream = gpu.stream()?;
    let allocate = |is_trimmed| -> Side<'_> {
        let stream = &stream;
        Box::new(move || {
            match is_trimmed {
                true => drop(gpu.trim()?),
                false => gpu.synchronize()?,
            }
            time(|| stream.zeros::<u8>(1 << 20))
        })
    };
    println!("Allocating and zeroing 1 MiB after a wait (median of 101)");
    for (name, is_trimmed) in [("from the pool", false), ("after a trim", true)] {
        // These cannot take turns, since each leaves the pool as the other must not find it.
        turns::print(&take_turns(101, vec![(name, allocate(is_trimmed))])?, 1);
    }

    let (x, mut y) = (stream.zeros(1024)?, stream.zeros(1024)?);
    for kernels in [100, 5000] {
        let mut work = |it: &fatbin::Stream| {
            (0..kernels).try_for_each(|_| fatbin_kernels::saxpy(it, 1.0, x.view(), y.view_mut()))
        };
        let ((), mut graph) = gpu.graph(&mut work)?;
        println!("Recording {kernels} kernels, for each (median of 5)");
        let new = (0..5).map(|_| time(|| gpu.graph(&mut work)));
        let new = turns::median(new.collect::<Result<_>>()?);
        let updated = (0..5).map(|_| time(|| graph.update(&mut work)));
        let updated = turns::median(updated.collect::<Result<_>>()?);
        turns::print(&[("a new graph", new), ("an update", updated)], kernels);
    }

    const RANGES: u32 = 10_000_000;
    let start = Instant::now();
    (0..RANGES).for_each(|it| _ = fatbin::range(format_args!("step {it}"), || black_box(it)));
    let nanoseconds = start.elapsed().as_secs_f64() * 1e9 / f64::from(RANGES);
    println!("A range with no profiler: {nanoseconds:.1} ns");
    Ok(())
}

/// The result is dropped after the clock has stopped.
fn time<T>(work: impl FnOnce() -> fatbin::Result<T>) -> Result<Duration> {
    let start = Instant::now();
    let _value = work()?;
    Ok(start.elapsed())
}
