//! Contracts that are tested where there is no GPU.

use crate::driver::lock;
use crate::error::Locate;
use crate::kernel::KernelInfo;
use crate::kernel::census::{Origin, explains_empty_grid};
use crate::queue::Region;
use crate::{Contract, Error, ErrorKind, Kernel, Limits, Result, Shape, ShapeError, View, ViewMut};
use fatbin_arch::occupancy::Multiprocessor;
use fatbin_arch::{Capability, Image, ImageKind, select};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A kind of GPU, against whose limits a contract can be tested on any machine.
///
/// ```
/// # use fatbin::{Contract, GpuModel, Result, View, ViewMut};
/// # fn test<Saxpy: Contract>(saxpy: impl Fn(i32, View<'static, f32>, ViewMut<'static, f32>) -> Saxpy) -> Result<()> {
/// let shape = GpuModel::H100.dry_run(saxpy(1000, View::mock(1000)?, ViewMut::mock(1000)?))?;
/// assert_eq!(shape.grid().x, 4);
/// assert!(GpuModel::H100.dry_run(saxpy(1000, View::mock(999)?, ViewMut::mock(1000)?)).is_err());
/// # Ok(())
/// # }
/// ```
///
/// The kernel's registers, local and static shared memory and declared block are those of the
/// machine code that was built for the nearest target. They are exact if that is the one that this
/// GPU would run. PTX tells only the block, so the others are 0 if there is no machine code at all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "they are NVIDIA's product names")]
pub enum GpuModel {
    V100,
    T4,
    A100,
    A10,
    Rtx3090,
    L4,
    L40S,
    Rtx4090,
    /// The SXM part.
    H100,
    H200,
    B200,
    Rtx5090,
}

impl GpuModel {
    /// Each of them, oldest first.
    pub const ALL: &[Self] = &[
        Self::V100,
        Self::T4,
        Self::A100,
        Self::A10,
        Self::Rtx3090,
        Self::L4,
        Self::L40S,
        Self::Rtx4090,
        Self::H100,
        Self::H200,
        Self::B200,
        Self::Rtx5090,
    ];

    /// The number of its capability, and its multiprocessors.
    const fn numbers(self) -> (u32, u32) {
        match self {
            Self::V100 => (70, 80),
            Self::T4 => (75, 40),
            Self::A100 => (80, 108),
            Self::A10 => (86, 72),
            Self::Rtx3090 => (86, 82),
            Self::L4 => (89, 58),
            Self::L40S => (89, 142),
            Self::Rtx4090 => (89, 128),
            Self::H100 | Self::H200 => (90, 132),
            Self::B200 => (100, 148),
            Self::Rtx5090 => (120, 170),
        }
    }

    /// Its compute capability.
    pub const fn capability(self) -> Capability {
        Capability::from_number(self.numbers().0)
    }

    /// What [`Gpu::limits`](crate::Gpu::limits) would give on it.
    #[track_caller]
    pub fn limits<K: Kernel>(self) -> Result<&'static Limits> {
        self.limits_of(K::info()).at_caller()
    }

    /// Does what [`launch`](crate::Stream::launch) does before it queues a kernel: asks the
    /// contract, and checks its shape against the limits. The views can be [mocks](View::mock).
    #[track_caller]
    pub fn dry_run<K: Contract>(self, arguments: K) -> Result<Shape> {
        let run = || {
            let limits = self.limits_of(K::info())?;
            let shape = arguments.shape(limits)?;
            let explains = |entries: &[_]| explains_empty_grid(entries, Origin::Contract);
            if !shape.is_empty() {
                limits.admit(&mut { shape })?;
            } else if !shape.may_be_empty && !arguments.census(explains) {
                let grid = shape.grid;
                return Err(Error::new(ErrorKind::Shape(ShapeError::EmptyGrid { grid })));
            }
            Ok(shape)
        };
        run().for_kernel(K::info().name()).at_caller()
    }

    fn limits_of(self, kernel: &'static KernelInfo) -> Result<&'static Limits> {
        static KNOWN: Mutex<Vec<(GpuModel, &KernelInfo, &Limits)>> = Mutex::new(Vec::new());
        let mut known = lock(&KNOWN);
        let mut earlier = known.iter();
        if let Some(found) = earlier.find(|it| it.0 == self && std::ptr::eq(it.1, kernel)) {
            return Ok(found.2);
        }
        let (capability, module) = (self.capability(), kernel.module());
        let declared = module.read(self.nearest(kernel.images()))?;
        let mut symbols = kernel.symbols().iter();
        let declared = symbols.find_map(|symbol| declared.kernel(symbol));
        let each = Multiprocessor::of(capability).expect("every model's capability is known");
        let whole = (each, self.numbers().1);
        let limits = Limits::modelled(capability, whole, declared.unwrap_or_default());
        let limits = Box::leak(Box::new(limits));
        known.push((self, kernel, limits));
        Ok(limits)
    }

    /// A test must not depend on which GPU the machine that built it has, so any image will do.
    fn nearest(self, images: &[Image]) -> Option<Image> {
        let chosen = select(images.iter().copied(), self.capability());
        let wanted = chosen.map_or(self.capability(), |it| it.arch.capability());
        images.iter().copied().min_by_key(|image| {
            let distance = image.arch.capability().number().abs_diff(wanted.number());
            (
                image.kind != ImageKind::Sass,
                distance,
                Some(*image) != chosen,
            )
        })
    }
}

impl<T> View<'static, T> {
    /// A view of `len` elements with no memory behind it, for a [dry run](GpuModel::dry_run).
    /// It is aligned as a buffer is. Work on a GPU refuses it.
    #[track_caller]
    pub fn mock(len: usize) -> Result<Self> {
        static EARLIER: AtomicU64 = AtomicU64::new(0);
        let bytes = len as u128 * size_of::<T>() as u128;
        if bytes >= Region::MOCK_BYTES.into() {
            return Err(Error::new(ErrorKind::MockTooLarge { bytes }));
        }
        let place = EARLIER.fetch_add(Region::MOCK_BYTES, Relaxed);
        // SAFETY: a submit refuses these addresses, so nothing is ever read through the view.
        Ok(unsafe { Self::from_raw(Region::FIRST_MOCK | place, len) })
    }
}

impl<T> ViewMut<'static, T> {
    /// As [`View::mock`].
    #[track_caller]
    pub fn mock(len: usize) -> Result<Self> {
        // SAFETY: it has no memory to share.
        View::mock(len).map(|view| unsafe { Self::new(view) })
    }
}
