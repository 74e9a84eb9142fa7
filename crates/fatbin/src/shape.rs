use crate::{Dim, Error, ErrorKind, Extent, Integer, Result, ShapeError};

/// How many blocks of how many threads a launch has.
///
/// A launch checks it against the [`Limits`](crate::Limits), and the kernel sees exactly this
/// `gridDim` and `blockDim`: the grid counts blocks even with `__block_size__`, where that of C++
/// counts clusters. Compute its sizes with [`size!`](crate::size), since Rust's `*` can wrap.
///
/// ```
/// use fatbin::{Dim, Shape};
///
/// let image = Shape::covering((1920, 1080), (16, 16))?;
/// assert_eq!(image.grid(), Dim { x: 120, y: 68, z: 1 });
/// # Ok::<(), fatbin::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Shape {
    pub(crate) grid: Dim,
    pub(crate) block: Dim,
    pub(crate) shared_bytes: usize,
    pub(crate) cooperative: bool,
    pub(crate) cluster: Option<Dim>,
    pub(crate) may_be_empty: bool,
}

impl Shape {
    /// The threads in a block of [`Shape::linear`].
    pub const LINEAR_BLOCK: u32 = 256;

    /// A `grid` of blocks, each of `block` threads.
    #[inline]
    pub fn new(grid: impl Into<Dim>, block: impl Into<Dim>) -> Self {
        Self {
            grid: grid.into(),
            block: block.into(),
            shared_bytes: 0,
            cooperative: false,
            cluster: None,
            may_be_empty: false,
        }
    }

    /// One thread for each of `n` elements, in blocks of [`LINEAR_BLOCK`](Self::LINEAR_BLOCK).
    ///
    /// The last block may have threads beyond `n`. The block is a power of two, so if `n` fits in an
    /// `int`, so does every `blockIdx.x * blockDim.x + threadIdx.x`.
    #[inline]
    #[track_caller]
    pub fn linear(n: impl Integer) -> Result<Self> {
        Self::covering(n, Self::LINEAR_BLOCK)
    }

    /// The fewest blocks of `block` threads that give each of `elements` a thread.
    #[inline]
    #[track_caller]
    pub fn covering(elements: impl Extent, block: impl Into<Dim>) -> Result<Self> {
        let (elements, block) = (elements.axes(), block.into());
        let blocks = |axis: usize| {
            let (elements, threads) = (elements[axis], u64::from(block.axes()[axis]));
            if threads == 0 {
                return Err(ShapeError::EmptyBlock { block });
            }
            let count = u64::try_from(elements)
                .ok()
                .map(|count| count.div_ceil(threads));
            count
                .and_then(|count| count.try_into().ok())
                .ok_or(ShapeError::Uncoverable { elements, block })
        };
        match (|| Ok((blocks(0)?, blocks(1)?, blocks(2)?)))() {
            Ok::<(u32, u32, u32), _>(grid) => Ok(Self::new(grid, block)),
            Err(error) => Err(Error::new(ErrorKind::Shape(error))),
        }
    }

    /// The same grid with another block, for a kernel whose threads each take several elements.
    #[inline]
    pub fn with_block(self, block: impl Into<Dim>) -> Self {
        Self {
            block: block.into(),
            ..self
        }
    }

    /// Gives each block this much `extern __shared__` memory. Above 48 KB the launch opts in by itself.
    #[inline]
    pub fn shared_bytes(self, shared_bytes: usize) -> Self {
        Self {
            shared_bytes,
            ..self
        }
    }

    /// Runs all blocks at once, so that the kernel can synchronise its whole grid.
    ///
    /// There can be at most [`Limits::resident_blocks`](crate::Limits::resident_blocks) of them.
    #[inline]
    pub fn cooperative(self) -> Self {
        Self {
            cooperative: true,
            ..self
        }
    }

    /// Groups the blocks into clusters of this size, which must divide the grid.
    /// It needs compute capability 9.0.
    #[inline]
    pub fn cluster(self, blocks: impl Into<Dim>) -> Self {
        Self {
            cluster: Some(blocks.into()),
            ..self
        }
    }

    /// States that a grid of no blocks is meant, and is no product that wrapped to 0.
    ///
    /// Without this, such a grid is an error unless the launch can see that there is nothing to do:
    /// the kernel's `ViewMut` arguments are all empty, or it gets no memory at all. A contract's
    /// shape may also be empty if an integer argument is 0, the others multiply to less than
    /// 65,536, and no argument is a struct.
    #[inline]
    pub fn may_be_empty(self) -> Self {
        Self {
            may_be_empty: true,
            ..self
        }
    }

    /// The blocks in the grid.
    pub fn grid(&self) -> Dim {
        self.grid
    }

    /// The threads in a block.
    pub fn block(&self) -> Dim {
        self.block
    }

    /// Whether there are no blocks, so that a launch does nothing.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.grid.x == 0 || self.grid.y == 0 || self.grid.z == 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_linear_shape_covers_n_and_an_int_index_cannot_wrap() {
        for n in [0, 1, 255, 256, 257, i32::MAX] {
            let shape = Shape::linear(n).unwrap();
            let threads = shape.grid().volume() * shape.block().volume();
            assert!((n as u128..n as u128 + 256).contains(&threads));
            assert!(threads <= 1 << 31);
            assert_eq!(shape.is_empty(), n == 0);
        }
    }

    #[test]
    fn impossible_extents_are_errors() {
        let message = |shape: Result<Shape>| shape.unwrap_err().to_string();
        assert!(message(Shape::linear(-1)).contains("-1 elements"));
        assert!(message(Shape::linear(u64::MAX)).contains("more blocks than a grid can have"));
        assert!(message(Shape::covering((4, 4), (4, 0))).contains("4 x 0 x 1"));
    }
}
