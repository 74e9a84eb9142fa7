//! The runtime on a real GPU.
//!
//! The tests in `memory`, `launches` and `ordering`, and those at the top of `graphs`, make no
//! failing driver call and need no CUPTI, so they can run under compute-sanitizer.
#![cfg(unix)]

mod cublas;
mod described;
mod failures;
mod futures;
mod graphs;
mod launchers;
mod launches;
mod memory;
mod models;
mod ordering;
mod pitched;
mod services;
mod shapes;
mod variables;
mod witnesses;

use fatbin::{Buffer, Gpu, Result, Stream, View, ViewMut};
use runtime_suite::kernels::probes::AddLate;
use runtime_suite::kernels::saxpy::Saxpy;

/// About a millisecond: ample time for unordered work to overtake.
const LATE: i64 = 2_000_000;

fn open() -> Result<(Gpu, Stream)> {
    let gpu = Gpu::open(0)?;
    let stream = gpu.stream()?;
    Ok((gpu, stream))
}

fn add_late<'a>(amount: i32, from: View<'a, i32>, to: ViewMut<'a, i32>) -> AddLate<'a> {
    AddLate {
        n: to.len() as i32,
        cycles: LATE,
        amount,
        from,
        to,
    }
}

/// Adds `x` to `y`.
fn saxpy<'a>(x: &'a Buffer<f32>, y: &'a mut Buffer<f32>) -> Saxpy<'a> {
    Saxpy {
        n: x.len() as i32,
        a: 1.0,
        x: x.view(),
        y: y.view_mut(),
    }
}

/// Runs `test` in a process of its own, for what would disturb the other tests, and gives its output.
fn alone(test: impl FnOnce() -> Result<()>) -> Option<String> {
    fake_driver::rerun(|_| {}, || test().unwrap())
}
