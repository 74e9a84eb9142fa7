//! Runs a kernel that is written in Rust.

use fatbin::{Gpu, Result, Shape, Stream, View, ViewMut, require, types::Word};
use kernels::affine::Affine;

mod kernels {
    fatbin::include_kernels!("kernels");
}

/// PTX keeps a parameter's size, but not its name or what it points to. This restores them.
fn affine(stream: &Stream, a: f32, b: f32, x: View<'_, f32>, y: ViewMut<'_, f32>) -> Result<()> {
    require!(y.len() >= x.len());
    let shape = Shape::linear(x.len())?;
    let kernel = Affine {
        arg0: a,
        arg1: b,
        arg2: Word::slice(x),
        arg3: y.into(),
    };
    // SAFETY: the kernel reads the slice x, and writes y[i] for i < x.len().
    unsafe { stream.launch_unchecked(shape, kernel) }
}

fn main() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let stream = gpu.stream()?;
    let numbers: Vec<f32> = (0..10_007_u16).map(f32::from).collect();
    let (x, mut y) = (stream.upload(&numbers)?, stream.zeros(numbers.len())?);
    let ((), report) = gpu.verify(|| affine(&stream, 0.5, 3.0, x.view(), y.view_mut()))?;
    report.assert_ran::<Affine>();
    let y = stream.download(&y)?;
    assert_eq!(y, Vec::from_iter(numbers.iter().map(|x| 0.5 * x + 3.0)));
    println!("{report}\n0.5 * 10 + 3 = {}", y[10]);
    Ok(())
}

#[cfg(all(test, feature = "gpu"))]
mod gpu {
    #[test]
    fn gives_the_right_answer() {
        super::main().unwrap();
    }
}
