//! Safe functions over the kernels in `cuda/`.

mod kernels {
    fatbin::include_kernels!("kernels");
}

pub use kernels::saxpy::Saxpy;

// The build has checked the kernel's parameters. What its body does is for you to promise.
// SAFETY: it touches x[i] and y[i] only for i < n, one thread each.
unsafe impl fatbin::Contract for Saxpy<'_> {
    fn shape(&self, _on: &fatbin::Limits) -> fatbin::Result<fatbin::Shape> {
        fatbin::require!(self.x.len() >= self.n);
        fatbin::require!(self.y.len() >= self.n);
        // Arithmetic in `require!` and `size!` cannot wrap, in release builds too.
        fatbin::Shape::linear(fatbin::size!(self.n)?)
    }
}

/// Computes `a * x + y` on the GPU. It is an error if `x` is shorter than `y`.
pub fn saxpy(stream: &fatbin::Stream, a: f32, x: &[f32], y: &[f32]) -> fatbin::Result<Vec<f32>> {
    let x = stream.upload(x)?;
    let mut y = stream.upload(y)?;
    stream.launch(Saxpy {
        n: y.len(),
        a,
        x: x.view(),
        y: y.view_mut(),
    })?;
    stream.download(&y)
}
