//! The two kernels, and their contracts.

use fatbin::{Contract, Limits, Result, Shape, Tunable, require, size};
pub use {product::*, transpose::*};

fatbin::include_kernels!("kernels");

// SAFETY: the tiles cover the matrices exactly, and one thread writes each element of `c`.
unsafe impl<const TILE: i32, const DEPTH: i32, const EACH: i32> Contract
    for Product<'_, TILE, DEPTH, EACH>
where
    (): ProductInstance<TILE, DEPTH, EACH>,
{
    fn shape(&self, on: &Limits) -> Result<Shape> {
        let elements = size!(self.n * self.n)?;
        require!(elements <= i32::MAX && self.n % TILE == 0);
        require!(self.a.len() >= elements && self.b.len() >= elements && self.c.len() >= elements);
        let tiles = Shape::covering((self.n, self.n), (TILE as u32, TILE as u32))?;
        Ok(tiles.with_block(on.declared_block()?))
    }
}

impl<const TILE: i32, const DEPTH: i32, const EACH: i32> Tunable for Product<'_, TILE, DEPTH, EACH> where
    (): ProductInstance<TILE, DEPTH, EACH>
{
}

pub const HEIGHTS: [u32; 4] = [8, 2, 4, 16];

// SAFETY: the tiles cover the matrices exactly, and with any height one thread writes each element.
unsafe impl<const TILE: i32, const PAD: i32> Contract for Transpose<'_, TILE, PAD>
where
    (): TransposeInstance<TILE, PAD>,
{
    fn shape(&self, on: &Limits) -> Result<Shape> {
        let elements = size!(self.n * self.n)?;
        require!(elements <= i32::MAX && self.n % TILE == 0);
        require!(self.from.len() >= elements && self.to.len() >= elements);
        let tiles = Shape::covering((self.n, self.n), (TILE as u32, TILE as u32))?;
        Ok(tiles.with_block((TILE as u32, on.choose(HEIGHTS))))
    }
}

impl<const TILE: i32, const PAD: i32> Tunable for Transpose<'_, TILE, PAD> where
    (): TransposeInstance<TILE, PAD>
{
}
