//! Bounds checks on a real GPU.

mod right;
mod seeded;
mod waits;

use fatbin::{Error, ErrorKind, Gpu, Result, Stream, Violation};

fn open() -> Result<(Gpu, Stream)> {
    let gpu = Gpu::open(0)?;
    let stream = gpu.stream()?;
    Ok((gpu, stream))
}

#[track_caller]
fn violation(error: &Error) -> &Violation {
    match error.kind() {
        ErrorKind::Violation(violation) => violation,
        _ => panic!("another kind of error: {error}"),
    }
}
