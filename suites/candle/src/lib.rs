//! The driver-loaded kernels of candle-kernels 0.11, bound from their unmodified sources.
#![deny(missing_docs, warnings)]

fatbin::include_kernels!("kernels");

use fatbin::{Buffer, Contract, Limits, Result, Shape, Stream, View};
use unary::{Upowf, UpowfInstance};

// SAFETY: without `info`, the kernel reads inp[i] and writes out[i] only for i < numel, one thread
// each. Its 32-bit index and stride cannot wrap, since `numel` is at most 2^30.
unsafe impl<T: UpowfInstance> Contract for Upowf<'_, T> {
    fn shape(&self, _: &Limits) -> Result<Shape> {
        fatbin::require!(self.info.is_null() && self.numel <= 1 << 30);
        fatbin::require!(self.inp.len() >= self.numel && self.out.len() >= self.numel);
        Shape::linear(self.numel)
    }
}

/// Raises each of `x` to the power `exponent`, in any precision of the family in `build.rs`.
pub fn powf<T: UpowfInstance>(stream: &Stream, x: &Buffer<T>, exponent: T) -> Result<Buffer<T>> {
    let mut out = stream.zeros(x.len())?;
    stream.launch(Upowf {
        numel: x.len(),
        num_dims: 0,
        info: View::null(),
        param: exponent,
        inp: x.view(),
        out: out.view_mut(),
    })?;
    Ok(out)
}
