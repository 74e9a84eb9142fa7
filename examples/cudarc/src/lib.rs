//! Typed launches on data that cudarc holds, as candle, mistral.rs and burn do.

use cudarc::driver::CudaSlice;
use fatbin::{Contract, Limits, Result, Shape, require};
pub use kernels::collatz::Collatz;

mod kernels {
    fatbin::include_kernels!("kernels");
}

// SAFETY: the kernel touches numbers[i] and steps[i] only for i < n, one thread each.
unsafe impl Contract for Collatz<'_> {
    fn shape(&self, _on: &Limits) -> Result<Shape> {
        require!(self.numbers.len() >= self.n && self.steps.len() >= self.n);
        Shape::linear(self.n)
    }
}

/// Counts the Collatz steps of each number, up to `limit`. Nothing is copied.
pub fn collatz(
    stream: &fatbin::cudarc::Stream,
    limit: u32,
    numbers: &CudaSlice<u32>,
    steps: &mut CudaSlice<u32>,
) -> Result<()> {
    stream.lend(|slices| {
        let (numbers, steps) = (slices.view(numbers)?, slices.view_mut(steps)?);
        stream.launch(Collatz {
            n: numbers.len(),
            limit,
            numbers,
            steps,
        })
    })
}
