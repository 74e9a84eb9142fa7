mod modelled;

use super::{Context, Handle, call, lock};
use crate::error::Locate;
use crate::image::DeclaredBlock;
use crate::{Dim, Error, ErrorKind, Result, Shape, ShapeError};
use fatbin_arch::occupancy::{BLOCK_THREADS, Multiprocessor, Needs};
use fatbin_sys::cuda::*;
use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock};

/// The largest cluster that needs no opting in.
const PORTABLE_CLUSTER: u128 = 8;
/// How many answers about occupancy are kept, so that a contract's question costs no driver call.
const REMEMBERED: usize = 16;

/// What one GPU allows one kernel. A [`Contract`](crate::Contract) is given it.
pub struct Limits {
    source: Source,
    pub(crate) declared_block: DeclaredBlock,
    function: Handle<CUfunc_st>,
    max_threads: u32,
    max_block: Dim,
    max_grid: Dim,
    multiprocessors: u32,
    registers: u32,
    local_bytes: usize,
    static_shared_bytes: usize,
    max_shared_bytes: usize,
    /// The dynamic shared memory that needs no opting in.
    default_shared_bytes: usize,
    declared_cluster: Option<Dim>,
    has_cooperative: bool,
    has_clusters: bool,
    large_shared_allowed: AtomicBool,
    large_cluster_allowed: AtomicBool,
    best_block: OnceLock<u32>,
    residents: Mutex<Vec<((u32, usize), u32)>>,
}

/// Who answers the questions that depend on a shape.
#[derive(Clone, Copy)]
enum Source {
    Driver(&'static Context),
    Model(Multiprocessor, Needs),
}

impl Limits {
    pub(super) fn query(context: &'static Context, function: CUfunction) -> Result<Self> {
        let of_gpu = |attribute| context.attribute(attribute);
        let of_kernel = |attribute| function_attribute(context, function, attribute);
        // Each x, y and z are consecutive attributes.
        let dim = |get: &dyn Fn(u32) -> Result<u32>, x| {
            Ok(Dim::from((get(x)?, get(x + 1)?, get(x + 2)?)))
        };
        let static_shared_bytes = of_kernel(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)? as usize;
        let default_shared_bytes =
            of_kernel(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)? as usize;
        let opt_in = of_gpu(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)? as usize;
        let has_clusters = of_gpu(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH)? != 0;
        let declared_cluster =
            has_clusters.then(|| dim(&of_kernel, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH));
        Ok(Self {
            source: Source::Driver(context),
            declared_block: DeclaredBlock::default(),
            function: Handle(function),
            max_threads: of_kernel(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            max_block: dim(&of_gpu, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?,
            max_grid: dim(&of_gpu, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X)?,
            multiprocessors: of_gpu(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
            registers: of_kernel(CU_FUNC_ATTRIBUTE_NUM_REGS)?,
            local_bytes: of_kernel(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)? as usize,
            static_shared_bytes,
            max_shared_bytes: opt_in
                .saturating_sub(static_shared_bytes)
                .max(default_shared_bytes),
            default_shared_bytes,
            declared_cluster: declared_cluster
                .transpose()?
                .filter(|cluster| cluster.volume() > 0),
            has_cooperative: of_gpu(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH)? != 0,
            has_clusters,
            large_shared_allowed: AtomicBool::new(false),
            large_cluster_allowed: AtomicBool::new(false),
            best_block: OnceLock::new(),
            residents: Mutex::default(),
        })
    }

    /// The most threads in a block, given the kernel's registers, `__launch_bounds__` and
    /// `__block_size__`.
    pub fn max_threads_per_block(&self) -> u32 {
        self.required_threads().unwrap_or(self.max_threads)
    }

    fn required_threads(&self) -> Option<u32> {
        self.declared_block.required?.volume().try_into().ok()
    }

    /// The block that the kernel's source declares, in the image that this GPU runs: that of
    /// `__block_size__` or `.reqntid`, or else the threads of `__launch_bounds__` along x.
    ///
    /// It is an error if the kernel declares none.
    #[inline]
    #[track_caller]
    pub fn declared_block(&self) -> Result<Dim> {
        match self.declared_block.required.or(self.declared_block.bound) {
            Some(block) => Ok(block),
            None => Err(Error::new(ErrorKind::Shape(ShapeError::NoDeclaredBlock))),
        }
    }

    /// The largest x, y and z of a block.
    pub fn max_block(&self) -> Dim {
        self.max_block
    }

    /// The largest x, y and z of a grid.
    pub fn max_grid(&self) -> Dim {
        self.max_grid
    }

    /// The most dynamic shared memory of a block, beside the kernel's static shared memory.
    pub fn max_shared_bytes(&self) -> usize {
        self.max_shared_bytes
    }

    /// The registers of each thread.
    pub fn registers(&self) -> u32 {
        self.registers
    }

    /// The local memory of each thread. It holds spilled registers, and arrays whose index is not
    /// known at compile time.
    pub fn local_bytes(&self) -> usize {
        self.local_bytes
    }

    /// The GPU's multiprocessors.
    pub fn multiprocessors(&self) -> u32 {
        self.multiprocessors
    }

    /// The block size that keeps most threads resident, with no dynamic shared memory; or the
    /// threads in the block that the kernel requires.
    ///
    /// It need not be a power of two, so an `int` index can wrap in the last block of a huge grid.
    #[track_caller]
    pub fn best_block(&self) -> Result<u32> {
        if let Some(block) = self.required_threads().or(self.best_block.get().copied()) {
            return Ok(block);
        }
        let context = match self.source {
            Source::Driver(context) => context,
            Source::Model(each, needs) => return Ok(each.best_block(needs, 0, self.max_threads)),
        };
        let _bound = context.bind().at_caller()?;
        let (mut grid, mut block) = (0, 0);
        // SAFETY: the function is loaded, and two integers are written.
        unsafe {
            call!(
                context,
                cuOccupancyMaxPotentialBlockSize(&mut grid, &mut block, self.handle(), None, 0, 0)
            )
        }
        .at_caller()?;
        Ok(*self.best_block.get_or_init(|| block.unsigned_abs()))
    }

    /// How many blocks the whole GPU runs at once, if each has `block` threads and `shared_bytes`
    /// of dynamic shared memory. It is the grid for a kernel that loops, or a cooperative one.
    #[track_caller]
    pub fn resident_blocks(&self, block: impl Into<Dim>, shared_bytes: usize) -> Result<u32> {
        let block = block.into();
        self.admit_block(block, shared_bytes).at_caller()?;
        let question = (block.volume() as u32, shared_bytes);
        let context = match self.source {
            Source::Driver(context) => context,
            Source::Model(each, needs) => {
                let occupancy = each.occupancy(needs, question.0, shared_bytes as u64);
                return Ok(occupancy.blocks * self.multiprocessors);
            }
        };
        let mut residents = lock(&self.residents);
        if let Some(&(_, blocks)) = residents.iter().find(|(asked, _)| *asked == question) {
            return Ok(blocks);
        }
        let _bound = context.bind().at_caller()?;
        let (threads, mut each) = (question.0.cast_signed(), 0);
        // SAFETY: the function is loaded, and one integer is written.
        unsafe {
            call!(
                context,
                cuOccupancyMaxActiveBlocksPerMultiprocessor(
                    &mut each,
                    self.handle(),
                    threads,
                    shared_bytes
                )
            )
        }
        .at_caller()?;
        let blocks = each.unsigned_abs() * self.multiprocessors;
        residents.truncate(REMEMBERED - 1);
        residents.insert(0, (question, blocks));
        Ok(blocks)
    }

    #[inline]
    pub(super) fn handle(&self) -> CUfunction {
        self.function.0
    }

    /// `context` must be the one that loaded the kernel.
    pub(crate) fn attribute(
        &self,
        context: &Context,
        attribute: CUfunction_attribute,
    ) -> Result<u32> {
        function_attribute(context, self.handle(), attribute)
    }

    /// Checks a shape that has blocks, opts the kernel in to what it needs, and leaves the grid
    /// as the driver counts it.
    #[inline(always)]
    pub(crate) fn admit(&self, shape: &mut Shape) -> Result<()> {
        self.admit_block(shape.block, shape.shared_bytes)?;
        if !fits(shape.grid, self.max_grid) {
            return refuse(ShapeError::Grid {
                grid: shape.grid,
                limit: self.max_grid,
            });
        }
        if shape.cooperative {
            self.admit_cooperative(*shape)?;
        }
        if let Some(cluster) = shape.cluster.or(self.declared_cluster) {
            self.admit_cluster(cluster, shape.grid)?;
            if self.declared_block.grid_counts_clusters {
                let Dim { x, y, z } = shape.grid;
                shape.grid = (x / cluster.x, y / cluster.y, z / cluster.z).into();
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn admit_block(&self, block: Dim, bytes: usize) -> Result<()> {
        if let Some(required) = self.declared_block.required
            && block != required
        {
            return refuse(ShapeError::RequiredBlock { block, required });
        }
        match block.volume() {
            0 => return refuse(ShapeError::EmptyBlock { block }),
            threads if threads > self.max_threads.into() => return self.refuse_threads(block),
            _ if !fits(block, self.max_block) => {
                return refuse(ShapeError::Block {
                    block,
                    limit: self.max_block,
                });
            }
            _ => {}
        }
        let (limit, static_bytes) = (self.max_shared_bytes, self.static_shared_bytes);
        if bytes <= self.default_shared_bytes {
            Ok(())
        } else if bytes <= limit {
            // Asking for the most, once, keeps threads that want different sizes from racing.
            self.opt_in(
                &self.large_shared_allowed,
                CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                limit as i32,
            )
        } else {
            refuse(ShapeError::SharedMemory {
                bytes,
                limit,
                static_bytes,
            })
        }
    }

    #[cold]
    fn refuse_threads(&self, block: Dim) -> Result<()> {
        let gpu_limit = match self.source {
            Source::Driver(context) => {
                context.attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?
            }
            Source::Model(..) => BLOCK_THREADS,
        };
        refuse(ShapeError::Threads {
            block,
            limit: self.max_threads,
            gpu_limit,
        })
    }

    fn admit_cluster(&self, cluster: Dim, grid: Dim) -> Result<()> {
        let divides = |axis: usize| grid.axes()[axis].is_multiple_of(cluster.axes()[axis]);
        if !self.has_clusters {
            refuse(ShapeError::Unsupported {
                feature: "clusters, which need compute capability 9.0",
            })
        } else if let Some(declared) = self
            .declared_cluster
            .filter(|&declared| declared != cluster)
        {
            refuse(ShapeError::DeclaredCluster { cluster, declared })
        } else if !(0..3).all(divides) {
            refuse(ShapeError::Cluster { cluster, grid })
        } else if cluster.volume() > PORTABLE_CLUSTER {
            self.opt_in(
                &self.large_cluster_allowed,
                CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
                1,
            )
        } else {
            Ok(())
        }
    }

    fn admit_cooperative(&self, shape: Shape) -> Result<()> {
        if !self.has_cooperative {
            return refuse(ShapeError::Unsupported {
                feature: "cooperative launches",
            });
        }
        let limit = self.resident_blocks(shape.block, shape.shared_bytes)?;
        match shape.grid.volume() > limit.into() {
            true => refuse(ShapeError::Cooperative {
                grid: shape.grid,
                limit,
            }),
            false => Ok(()),
        }
    }

    fn opt_in(&self, done: &AtomicBool, attribute: CUfunction_attribute, value: i32) -> Result<()> {
        if let (false, Source::Driver(context)) = (done.load(Ordering::Acquire), self.source) {
            let _bound = context.bind()?;
            // SAFETY: the function is loaded.
            unsafe { call!(context, cuFuncSetAttribute(self.handle(), attribute, value)) }?;
            done.store(true, Ordering::Release);
        }
        Ok(())
    }
}

fn function_attribute(
    context: &Context,
    function: CUfunction,
    attribute: CUfunction_attribute,
) -> Result<u32> {
    let mut value = 0;
    // SAFETY: the function is loaded, and one integer is written.
    unsafe { call!(context, cuFuncGetAttribute(&mut value, attribute, function)) }?;
    Ok(value.unsigned_abs())
}

#[inline]
fn fits(size: Dim, limit: Dim) -> bool {
    size.x <= limit.x && size.y <= limit.y && size.z <= limit.z
}

#[cold]
fn refuse(error: ShapeError) -> Result<()> {
    Err(Error::new(ErrorKind::Shape(error)))
}

impl fmt::Debug for Limits {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Limits")
            .field("max_threads_per_block", &self.max_threads)
            .field("max_block", &self.max_block)
            .field("max_grid", &self.max_grid)
            .field("max_shared_bytes", &self.max_shared_bytes)
            .field("registers", &self.registers)
            .field("local_bytes", &self.local_bytes)
            .field("multiprocessors", &self.multiprocessors)
            .finish_non_exhaustive()
    }
}
