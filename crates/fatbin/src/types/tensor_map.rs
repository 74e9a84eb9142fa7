//! Tensor maps over borrowed memory, for the tensor memory accelerator (TMA).

use super::Scalar;
use crate::driver::Tiled;
use crate::error::Locate;
use crate::kernel::census::{Entry, Known, Probe};
use crate::kernel::{Arg, Params, Views};
use crate::memory::Element;
use crate::order::Access;
use crate::queue::Submit;
use crate::{LayoutError, Result, Stream, View, ViewMut, Void};
use fatbin_sys::cuda::*;
use std::fmt;

const MOST_AXES: usize = 5;
/// The unit moves this many bytes at a time.
const CHUNK: u64 = 16;

/// What a kernel's `CUtensorMap` takes. It borrows and orders its memory as a view does: shared from
/// [`new`](Self::new), and exclusive from [`new_mut`](Self::new_mut). It needs compute capability 9.0.
///
/// ```no_run
/// use fatbin::types::{Swizzle, TensorMap, Tiling};
///
/// # let stream = fatbin::Gpu::open(0)?.stream()?;
/// let mut matrix = stream.zeros::<f32>(1000 * 600)?;
/// let tiling = Tiling { size: [1000, 600], strides: [1, 1000], tile: [32, 8], swizzle: Swizzle::None };
/// let map = TensorMap::new_mut(&stream, &mut matrix, tiling)?;
/// assert!(map.is_writable() && map.tile() == [32, 8]);
/// # Ok::<(), fatbin::Error>(())
/// ```
///
/// C++ has one type for loads and stores. So a [`Contract`](crate::Contract) must require that a map
/// which the kernel stores through [`is_writable`](Self::is_writable). It must also check
/// [`tile`](Self::tile), [`element_bytes`](Self::element_bytes) and [`swizzle`](Self::swizzle), which
/// decide how much shared memory a copy touches. Beyond the tensor's size, loads give zeros and stores
/// do nothing.
pub struct TensorMap<'a> {
    words: [u64; 16],
    /// It stands for an exclusive borrow if `access` is for writing.
    memory: View<'a, Void>,
    access: Access,
    rank: usize,
    size: [usize; MOST_AXES],
    tile: [u32; MOST_AXES],
    /// A raw one has none.
    element: Option<Element>,
    swizzle: Swizzle,
}

/// How a tensor of one to five axes lies in memory, and is cut into tiles. All is counted in elements,
/// and the innermost axis comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tiling<const N: usize> {
    /// The elements along each axis.
    pub size: [usize; N],
    /// From one element to the next along each axis. The first is 1, and the others are multiples of 16 bytes.
    pub strides: [usize; N],
    /// What one instruction copies: up to 256 along each axis, and a multiple of 16 bytes along the first.
    pub tile: [u32; N],
    /// How a tile lies in shared memory.
    pub swizzle: Swizzle,
}

/// Within how many bytes of shared memory the 16-byte parts of a tile's rows are permuted. A row of
/// the tile can be no longer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the type describes them")]
pub enum Swizzle {
    #[default]
    None,
    Bytes32,
    Bytes64,
    Bytes128,
}

impl<const N: usize> Tiling<N> {
    /// Checks it for `len` elements at `address`, and tells how many of them it spans.
    fn describe<T: Scalar>(
        self,
        address: u64,
        len: usize,
        access: Access,
    ) -> Result<(Tiled<N>, usize), LayoutError> {
        const {
            assert!(
                N >= 1 && N <= MOST_AXES,
                "a tensor map has one to five axes"
            )
        };
        let (within, bytes) = (LayoutError::within, size_of::<T>() as u64);
        let (swizzle, longest_row) = match self.swizzle {
            Swizzle::None => (CU_TENSOR_MAP_SWIZZLE_NONE, 256 * bytes),
            Swizzle::Bytes32 => (CU_TENSOR_MAP_SWIZZLE_32B, 32),
            Swizzle::Bytes64 => (CU_TENSOR_MAP_SWIZZLE_64B, 64),
            Swizzle::Bytes128 => (CU_TENSOR_MAP_SWIZZLE_128B, 128),
        };
        within("a tensor's first stride", self.strides[0] as i128, 1, 1)?;
        for axis in 0..N {
            within("a tensor's size", self.size[axis] as i128, 1, 1 << 32)?;
            within("a tile's size", self.tile[axis].into(), 1, 256)?;
        }
        for &stride in &self.strides[1..] {
            let (what, stride) = (
                "a tensor's stride, in bytes,",
                stride as i128 * i128::from(bytes),
            );
            LayoutError::aligned(
                what,
                within(what, stride, 0, (1 << 40) - CHUNK)? as u64,
                CHUNK,
            )?;
        }
        let (what, row) = ("a tile's row, in bytes,", u64::from(self.tile[0]) * bytes);
        within(what, row.into(), CHUNK, longest_row)?;
        LayoutError::aligned(what, row, CHUNK)?;
        LayoutError::aligned("a tensor's address", address, CHUNK)?;

        let bytes_of_row = self.size[0] as u64 * bytes;
        if access == Access::Write && !bytes_of_row.is_multiple_of(CHUNK) {
            return Err(LayoutError::RaggedRows {
                bytes: bytes_of_row,
            });
        }
        let mut axes: [_; N] = std::array::from_fn(|axis| (self.strides[axis], self.size[axis]));
        axes.sort_unstable();
        let mut span = 1;
        for (stride, size) in axes {
            if access == Access::Write && size > 1 && (stride as u128) < span {
                let strides = self.strides.into();
                return Err(LayoutError::Overlap { strides });
            }
            span += stride as u128 * (size as u128 - 1);
        }
        LayoutError::covered(span, len)?;
        let tiled = Tiled {
            element: T::FORMAT,
            address,
            size: self.size.map(|it| it as u64),
            strides: self.strides.map(|it| it as u64 * bytes),
            tile: self.tile,
            swizzle,
        };
        Ok((tiled, span as usize))
    }
}

impl<'a> TensorMap<'a> {
    /// A map to load from `tensor` with, on the GPU of `stream`.
    #[track_caller]
    pub fn new<T: Scalar, const N: usize>(
        stream: &Stream,
        tensor: impl Into<View<'a, T>>,
        tiling: Tiling<N>,
    ) -> Result<Self> {
        Self::encode(stream, tensor.into(), Access::Read, tiling).at_caller()
    }

    /// A map to store with too. No two of its elements may have one address, and its rows must be a
    /// multiple of 16 bytes long, since a store writes that many at a time.
    #[track_caller]
    pub fn new_mut<T: Scalar, const N: usize>(
        stream: &Stream,
        tensor: impl Into<ViewMut<'a, T>>,
        tiling: Tiling<N>,
    ) -> Result<Self> {
        Self::encode(stream, tensor.into().into(), Access::Write, tiling).at_caller()
    }

    fn encode<T: Scalar, const N: usize>(
        stream: &Stream,
        tensor: View<'a, T>,
        access: Access,
        tiling: Tiling<N>,
    ) -> Result<Self> {
        let context = stream.queue.context();
        let found = context.summary.capability;
        if found.major() < 9 {
            return Err(LayoutError::NoTensorMaps { found }.error());
        }
        tensor.region().require_gpu(context)?;
        let described = tiling.describe::<T>(tensor.address(), tensor.len(), access);
        let (tiled, span) = described.map_err(LayoutError::error)?;
        let words = tiled.encode(context)?;
        Ok(Self::of(words, tensor.slice(..span)?, access, tiling))
    }

    /// A map with no memory, to test a contract as with [`View::mock`]. It is writable if `tiling` allows that.
    #[track_caller]
    pub fn mock<T: Scalar, const N: usize>(tiling: Tiling<N>) -> Result<Self> {
        let describe = |access| Ok((access, tiling.describe::<T>(0, usize::MAX, access)?.1));
        let described = describe(Access::Write).or_else(|_| describe(Access::Read));
        let (access, span) = described.map_err(LayoutError::error).at_caller()?;
        Ok(Self::of([0; 16], View::<T>::mock(span)?, access, tiling))
    }

    fn of<T: Scalar, const N: usize>(
        words: [u64; 16],
        tensor: View<'a, T>,
        access: Access,
        tiling: Tiling<N>,
    ) -> Self {
        Self {
            words,
            memory: tensor.untyped(),
            access,
            rank: N,
            size: std::array::from_fn(|axis| tiling.size.get(axis).copied().unwrap_or(0)),
            tile: std::array::from_fn(|axis| tiling.tile.get(axis).copied().unwrap_or(0)),
            element: Some(Element::of::<T>()),
            swizzle: tiling.swizzle,
        }
    }

    /// A map that another library encoded. It counts as writable, and has no axes.
    ///
    /// # Safety
    ///
    /// It must be what the kernels that are given it expect. Its memory must be as
    /// [`View::from_raw`] asks, or as [`ViewMut::from_raw`] does if they store through it.
    pub unsafe fn from_raw(words: [u64; 16]) -> Self {
        Self {
            words,
            // SAFETY: it covers no memory. Like any raw view, it must be vouched for in a graph.
            memory: unsafe { View::from_raw(CHUNK, 0) },
            access: Access::Write,
            rank: 0,
            size: [0; MOST_AXES],
            tile: [0; MOST_AXES],
            element: None,
            swizzle: Swizzle::None,
        }
    }

    /// Lends it on for loads.
    pub fn view(&self) -> TensorMap<'_> {
        let access = Access::Read;
        TensorMap { access, ..*self }
    }

    /// Lends it on with the rights that it has, so that it can be used again afterwards.
    pub fn view_mut(&mut self) -> TensorMap<'_> {
        TensorMap { ..*self }
    }

    /// Whether a kernel may store through it.
    pub fn is_writable(&self) -> bool {
        self.access == Access::Write
    }

    /// The tensor's elements along each of its axes.
    pub fn size(&self) -> &[usize] {
        &self.size[..self.rank]
    }

    /// A tile's elements along each axis.
    pub fn tile(&self) -> &[u32] {
        &self.tile[..self.rank]
    }

    /// The size of an element.
    pub fn element_bytes(&self) -> usize {
        match self.element {
            Some(element) => element.bytes,
            None => 0,
        }
    }

    /// How a tile lies in shared memory.
    pub fn swizzle(&self) -> Swizzle {
        self.swizzle
    }

    /// Its `CUtensorMap`, for a launcher or for GPU memory, in work that is queued on `stream`.
    ///
    /// That work is ordered like our own, if it is queued before the map's borrow ends.
    #[track_caller]
    pub fn raw_on(self, stream: &Stream) -> Result<[u64; 16]> {
        Submit::lend(&stream.queue, [(self.memory.region(), self.access)]).at_caller()?;
        Ok(self.words)
    }
}

// SAFETY: it writes the map, and claims all the memory that the map describes, with its rights.
unsafe impl Arg for TensorMap<'_> {
    const SIZE: usize = size_of::<CUtensorMap>();

    #[inline]
    fn write(&self, params: &mut Params<'_>, offset: usize) {
        params.copy(offset, &self.words);
        params.uses(self.memory.region(), self.access);
    }

    fn views(&self, views: &mut Views) {
        if self.access == Access::Write {
            views.add_output(self.memory.region(), self.element);
        }
    }
}

impl Known for Probe<'_, TensorMap<'_>> {
    fn entry(&self) -> Entry {
        match (self.0.rank, self.0.access) {
            (0, _) => Entry::Unknown,
            (_, Access::Read) => Entry::Input(self.0.memory.len()),
            (_, Access::Write) => Entry::Output(self.0.memory.len()),
        }
    }
}

impl fmt::Debug for TensorMap<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (size, tile, address) = (self.size(), self.tile(), self.memory.address());
        write!(
            f,
            "TensorMap({size:?} in tiles of {tile:?} at {address:#x})"
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VOLUME: Tiling<3> = Tiling {
        size: [12, 5, 2],
        strides: [1, 16, 80],
        tile: [16, 4, 1],
        swizzle: Swizzle::None,
    };
    const SPAN: usize = 80 + 4 * 16 + 12;

    fn outcome(address: u64, access: Access, change: impl FnOnce(&mut Tiling<3>)) -> String {
        let mut tiling = VOLUME;
        change(&mut tiling);
        match tiling.describe::<f32>(address, SPAN, access) {
            Ok((_, span)) => span.to_string(),
            Err(cause) => cause.to_string().lines().next().unwrap().to_owned(),
        }
    }

    #[test]
    fn a_tensor_stays_within_its_memory() {
        let read = |change: fn(&mut Tiling<3>)| outcome(16, Access::Read, change);
        assert_eq!(read(|_| {}), SPAN.to_string());
        assert!(read(|it| it.size[0] = 13).contains("span 157 elements, and the memory has 156"));
        assert!(read(|it| (it.size, it.strides[2]) = ([1 << 32; 3], 1 << 37)).contains("span 590"));
        assert_eq!(read(|it| it.size[1] = 0), "a tensor's size is 0");
        assert!(read(|it| it.strides[1] = usize::MAX).starts_with("a tensor's stride, in bytes"));
    }

    #[test]
    fn what_the_unit_cannot_copy_is_refused() {
        let read = |change: fn(&mut Tiling<3>)| outcome(16, Access::Read, change);
        assert_eq!(read(|it| it.strides[0] = 2), "a tensor's first stride is 2");
        assert!(read(|it| it.strides[1] = 13).ends_with("is 52, which is no multiple of 16"));
        assert_eq!(read(|it| it.tile[2] = 257), "a tile's size is 257");
        assert!(read(|it| it.tile[0] = 6).ends_with("is 24, which is no multiple of 16"));
        assert_eq!(
            read(|it| it.swizzle = Swizzle::Bytes32),
            "a tile's row, in bytes, is 64"
        );
        assert!(outcome(8, Access::Read, |_| {}).starts_with("a tensor's address is 8"));
    }

    #[test]
    fn only_rows_that_are_read_may_end_within_16_bytes() {
        let with = |access| outcome(16, access, |it| it.size[0] = 11);
        assert_eq!(with(Access::Read), (SPAN - 1).to_string());
        assert!(with(Access::Write).starts_with("a writable tensor has rows of 44 bytes"));
    }

    #[test]
    fn only_elements_that_are_read_may_share_an_address() {
        for strides in [[1, 8, 80], [1, 16, 0], [1, 16, 64]] {
            let with = |access| outcome(16, access, |it| it.strides = strides);
            assert!(with(Access::Read).parse::<usize>().is_ok());
            assert!(with(Access::Write).starts_with("the strides"));
        }
        assert_eq!(
            outcome(16, Access::Write, |it| it.strides = [1, 24, 12]),
            "120"
        );
    }
}
