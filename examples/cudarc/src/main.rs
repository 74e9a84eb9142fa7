//! cudarc allocates and copies; fatbin launches and verifies.

use cudarc::driver::CudaContext;
use example_cudarc::{Collatz, collatz};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // This comes first: without a driver it says what is missing, where cudarc would panic.
    let gpu = fatbin::Gpu::open(0)?;
    let theirs = CudaContext::new(0)?.new_stream()?;
    let numbers = theirs.clone_htod(&[1, 6, 27, 97])?;
    let mut steps = theirs.alloc_zeros(numbers.len())?;

    // SAFETY: the stream is never captured into a graph.
    let stream = unsafe { fatbin::cudarc::Stream::new(&theirs) }?;
    let ((), report) = gpu.verify(|| collatz(&stream, 1000, &numbers, &mut steps))?;
    report.assert_ran::<Collatz>();

    let steps = theirs.clone_dtoh(&steps)?;
    println!("steps: {steps:?}\n{report}");
    assert_eq!(steps, [0, 8, 111, 118]);
    Ok(())
}
