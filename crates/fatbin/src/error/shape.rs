use crate::Dim;
use std::fmt;

/// Why a [`Shape`](crate::Shape) cannot be launched. The driver would only say "invalid value".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum ShapeError {
    /// The number of `elements` is negative, or too large for a grid of this `block`.
    Uncoverable { elements: i128, block: Dim },
    /// The `block` has no threads.
    EmptyBlock { block: Dim },
    /// The `grid` has no blocks although the kernel has memory to write, so a size may have wrapped.
    EmptyGrid { grid: Dim },
    /// The `block` is not the one that is `required` by the kernel's `__block_size__` or `.reqntid`.
    RequiredBlock { block: Dim, required: Dim },
    /// A contract asked for the block of a kernel that declares none.
    NoDeclaredBlock,
    /// The `block` has more threads than this kernel's `limit`, which is at most the `gpu_limit`.
    Threads {
        block: Dim,
        limit: u32,
        gpu_limit: u32,
    },
    /// The `block` exceeds the `limit` in some dimension.
    Block { block: Dim, limit: Dim },
    /// The `grid` exceeds the `limit` in some dimension.
    Grid { grid: Dim, limit: Dim },
    /// `bytes` of dynamic shared memory exceed the `limit` that the kernel's `static_bytes` leave.
    SharedMemory {
        bytes: usize,
        limit: usize,
        static_bytes: usize,
    },
    /// A cooperative `grid` has more blocks than the `limit` that can run at once.
    Cooperative { grid: Dim, limit: u32 },
    /// The `cluster` does not divide the `grid`.
    Cluster { cluster: Dim, grid: Dim },
    /// The `cluster` is not the one that the kernel has `declared`.
    DeclaredCluster { cluster: Dim, declared: Dim },
    /// The GPU does not support the `feature`.
    Unsupported { feature: &'static str },
}

impl fmt::Display for ShapeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Uncoverable {
                elements: elements @ ..0,
                ..
            } => write!(
                f,
                "cannot launch over {elements} elements\nA size is negative: look for an overflow where it is computed."
            ),
            Self::Uncoverable { elements, block } => write!(
                f,
                "{elements} elements in blocks of {block} need more blocks than a grid can have\n{STRIDE}"
            ),
            Self::EmptyBlock { block } => {
                write!(
                    f,
                    "a block of {block} has no threads\nMake every dimension at least 1."
                )
            }
            Self::EmptyGrid { grid } => write!(
                f,
                "a grid of {grid} has no blocks, although the kernel may have memory to write\n\
                 A product that overflows can wrap to 0: compute sizes with `size!`. If there is \
                 really nothing to do, say so with `Shape::may_be_empty`."
            ),
            Self::NoDeclaredBlock => f.write_str(
                "the contract asks for the kernel's declared block, and it declares none\n\
                 Write __launch_bounds__(THREADS) on the kernel, or choose a block in the contract.",
            ),
            Self::RequiredBlock { block, required } => write!(
                f,
                "the shape has blocks of {block}, and the kernel requires {required}\n\
                 Give the shape the block of the kernel's __block_size__ or .reqntid."
            ),
            Self::Threads {
                block,
                limit,
                gpu_limit,
            } => {
                write!(
                    f,
                    "a block of {block} has {} threads, and the limit is {limit}",
                    block.volume()
                )?;
                if limit < gpu_limit {
                    write!(
                        f,
                        "\nThe GPU allows {gpu_limit}, but this kernel's registers or __launch_bounds__ do not."
                    )?;
                }
                f.write_str("\nUse smaller blocks, and more of them.")
            }
            Self::Block { block, limit } => write!(
                f,
                "a block of {block} exceeds this GPU's limit of {limit}\nPut the longest dimension in x."
            ),
            Self::Grid { grid, limit } => {
                write!(
                    f,
                    "a grid of {grid} blocks exceeds this GPU's limit of {limit}\n{STRIDE}"
                )
            }
            Self::SharedMemory {
                bytes,
                limit,
                static_bytes,
            } => write!(
                f,
                "a block asks for {bytes} bytes of dynamic shared memory, and the limit is {limit}\n\
                 That is this GPU's {} less the kernel's {static_bytes} static bytes. Use smaller tiles.",
                limit + static_bytes
            ),
            Self::Cooperative { grid, limit } => write!(
                f,
                "a cooperative grid of {grid} has {} blocks, and only {limit} can run at once\n\
                 Size the grid with `Limits::resident_blocks`.",
                grid.volume()
            ),
            Self::Cluster { cluster, grid } => write!(
                f,
                "clusters of {cluster} do not divide a grid of {grid}\nRound the grid up to whole clusters."
            ),
            Self::DeclaredCluster { cluster, declared } => write!(
                f,
                "the shape has clusters of {cluster}, and the kernel declares {declared}\n\
                 Leave the cluster out of the shape."
            ),
            Self::Unsupported { feature } => write!(
                f,
                "this GPU does not support {feature}\n`cargo fatbin devices` lists what it does."
            ),
        }
    }
}

const STRIDE: &str =
    "Put the longest dimension in x, or let each thread loop over several elements.";
