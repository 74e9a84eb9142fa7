//! One contract and one wrapper for each kernel, whatever the precision.

use crate::kernels::decoder::{Attend, Embed, Finish, HEAD, Instance, Normalize, Project, WARP};
use fatbin::{Buffer, Contract, Limits, Result, Shape, Stream, require, size};

// SAFETY: one thread touches element i of each row for i < width, and one writes the cursor.
unsafe impl<T: Instance> Contract for Embed<'_, T> {
    fn shape(&self, on: &Limits) -> Result<Shape> {
        require!(self.token_row.len() >= self.width && self.position_row.len() >= self.width);
        require!(self.x.len() >= self.width && !self.cursor.is_empty());
        Shape::covering(self.width, on.declared_block()?)
    }
}

// SAFETY: one block of whole warps touches elements below `width`, each from one thread.
unsafe impl<T: Instance> Contract for Normalize<'_, T> {
    fn shape(&self, on: &Limits) -> Result<Shape> {
        require!(self.x.len() >= self.width && self.gain.len() >= self.width);
        require!(self.out.len() >= self.width);
        Ok(Shape::new(1, on.declared_block()?))
    }
}

// SAFETY: a whole warp reads one row and `x`, and its first thread has that row's output.
unsafe impl<T: Instance> Contract for Project<'_, T> {
    fn shape(&self, on: &Limits) -> Result<Shape> {
        require!(self.matrix.len() >= self.rows * self.columns);
        require!(self.x.len() >= self.columns && self.out.len() >= self.rows);
        Shape::covering(size!(self.rows * WARP)?, on.declared_block()?)
    }
}

// SAFETY: a block touches only its head's columns, with a barrier after it writes them. Whatever
// the cursor holds, the kernel keeps to `context` rows and scores.
unsafe impl<T: Instance> Contract for Attend<'_, T> {
    fn shape(&self, on: &Limits) -> Result<Shape> {
        require!(self.width % HEAD == 0 && self.context > 0 && !self.cursor.is_empty());
        require!(self.qkv.len() >= 3 * self.width && self.out.len() >= self.width);
        require!(self.keys.len() >= self.context * self.width);
        require!(self.values.len() >= self.context * self.width);
        let scores = size!(self.context * size_of::<f32>())?;
        Ok(Shape::covering(self.width, on.declared_block()?)?.shared_bytes(scores))
    }
}

pub fn normalize<T: Instance>(
    stream: &Stream,
    x: &Buffer<T>,
    gain: &Buffer<T>,
    out: &mut Buffer<T>,
) -> Result<()> {
    stream.launch(Normalize {
        width: x.len(),
        x: x.view(),
        gain: gain.view(),
        out: out.view_mut(),
    })
}

pub fn project<T: Instance>(
    stream: &Stream,
    matrix: &Buffer<T>,
    x: &Buffer<T>,
    finish: Finish,
    out: &mut Buffer<T>,
) -> Result<()> {
    stream.launch(Project {
        rows: out.len(),
        columns: x.len(),
        finish,
        matrix: matrix.view(),
        x: x.view(),
        out: out.view_mut(),
    })
}
