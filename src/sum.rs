use crate::kernels::sum::BlockSums;
use fatbin::{Buffer, Contract, Limits, Result, Shape, Stream, View, require};

/// Whole warps, as the kernel needs.
const BLOCK: u32 = 512;

// SAFETY: the kernel reads x[i] only for i < n, and each block writes its own element of `sums`.
unsafe impl Contract for BlockSums<'_> {
    fn shape(&self, _on: &Limits) -> Result<Shape> {
        require!(self.x.len() >= self.n);
        Ok(Shape::covering(self.sums.len(), 1)?.with_block(BLOCK))
    }
}

/// Adds up `x`, and waits for the result. On one GPU, the same input always gives the same bits.
#[track_caller]
pub fn sum(stream: &Stream, x: View<'_, f32>) -> Result<f32> {
    Ok(stream.download(Summer::new(stream)?.sum(stream, x)?)?[0])
}

/// The scratch memory of a sum, to add up many arrays without allocating or waiting.
#[derive(Debug)]
pub struct Summer {
    of_blocks: Buffer<f32>,
    total: Buffer<f32>,
}

impl Summer {
    /// Allocates on the GPU of `stream`.
    #[track_caller]
    pub fn new(stream: &Stream) -> Result<Self> {
        // The kernel loops, so it needs only as many blocks as run at once.
        let blocks = stream
            .gpu()
            .limits::<BlockSums>()?
            .resident_blocks(BLOCK, 0)?;
        Ok(Self {
            of_blocks: stream.zeros(blocks as usize)?,
            total: stream.zeros(1)?,
        })
    }

    /// Adds up `x`. The result is one element, which stays on the GPU.
    #[track_caller]
    pub fn sum(&mut self, stream: &Stream, x: View<'_, f32>) -> Result<View<'_, f32>> {
        stream.launch(BlockSums {
            n: x.len(),
            x,
            sums: self.of_blocks.view_mut(),
        })?;
        let x = self.of_blocks.view();
        stream.launch(BlockSums {
            n: x.len(),
            x,
            sums: self.total.view_mut(),
        })?;
        Ok(self.total.view())
    }
}
