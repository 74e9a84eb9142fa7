use crate::kernels::transpose::Transpose;
use fatbin::{Contract, Limits, Result, Shape, Stream, View, ViewMut, require, size};

/// The same numbers as in `cuda/transpose.cu`.
const TILE: u32 = 64;
const BLOCK: (u32, u32) = (32, 8);

// SAFETY: with this block, one thread reads each of the rows * columns elements of `from`, one
// writes each of those of `to`, and all stay within the tile in shared memory.
unsafe impl Contract for Transpose<'_> {
    fn shape(&self, _on: &Limits) -> Result<Shape> {
        require!(self.from.len() >= self.rows * self.columns);
        require!(self.to.len() >= self.rows * self.columns);
        let tiles = size!(self.rows.div_ceil(TILE) * self.columns.div_ceil(TILE))?;
        Ok(Shape::covering(tiles, 1)?.with_block(BLOCK).may_be_empty())
    }
}

/// Writes the transpose of the matrix `from`, of `rows` by `columns`, to `to`. Both are stored row by row.
#[track_caller]
pub fn transpose(
    stream: &Stream,
    (rows, columns): (usize, usize),
    from: View<'_, f32>,
    to: ViewMut<'_, f32>,
) -> Result<()> {
    require!(from.len() == rows * columns && to.len() == from.len());
    stream.launch(Transpose {
        rows,
        columns,
        from,
        to,
    })
}
