use crate::kernels::saxpy::Saxpy;
use fatbin::{Contract, Limits, Result, Shape, Stream, View, ViewMut, require, size};

// SAFETY: the kernel touches x[i] and y[i] only for i < n, one thread each, and checks alignment itself.
unsafe impl Contract for Saxpy<'_> {
    fn shape(&self, _on: &Limits) -> Result<Shape> {
        require!(self.x.len() >= self.n);
        require!(self.y.len() >= self.n);
        Shape::linear(size!(self.n.div_ceil(4))?)
    }
}

/// Sets `y` to `a * x + y`, rounded once. The two must be of one length.
#[track_caller]
pub fn saxpy(stream: &Stream, a: f32, x: View<'_, f32>, y: ViewMut<'_, f32>) -> Result<()> {
    require!(x.len() == y.len());
    stream.launch(Saxpy {
        n: x.len(),
        a,
        x,
        y,
    })
}
