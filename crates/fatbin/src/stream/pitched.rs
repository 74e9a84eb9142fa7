//! Images and volumes, whose rows have gaps between them.

use super::copy::with_room;
use crate::error::Locate;
use crate::memory::{Geometry, copy, loan, zero_padding_of};
use crate::{Buffer, DeviceData, Extent, LayoutError, Pitched, Result, Stream, View, ViewMut};

impl Stream {
    /// Allocates `(width, height)` or `(width, height, depth)` elements with every bit zero. Each row
    /// starts at a multiple of 512 bytes, which suits kernels, textures and tensor maps.
    #[track_caller]
    pub fn zeros_pitched<T: DeviceData>(&self, size: impl Extent) -> Result<Pitched<Buffer<T>>> {
        let geometry = Geometry::padded(size.axes(), size_of::<T>());
        let geometry = geometry.map_err(LayoutError::error).at_caller()?;
        let memory = self.zeros(geometry.offset([0, 0, geometry.size[2]]))?;
        Ok(Pitched { memory, geometry })
    }

    /// Copies the rows of `from` into those of `to`, which has the same size, and leaves the gaps as
    /// they are. It waits for the copy, as [`upload_into`](Self::upload_into) does.
    #[track_caller]
    pub fn upload_pitched<'a, T: DeviceData>(
        &self,
        mut from: Pitched<&[T]>,
        to: impl Into<Pitched<ViewMut<'a, T>>>,
    ) -> Result<()> {
        let mut cleaned: Vec<T>;
        let mut memory = from.memory;
        if T::HAS_PADDING {
            cleaned = with_room(from.geometry.dense().span())?;
            let rows = from.geometry.each_row();
            rows.for_each(|row| cleaned.extend_from_slice(&memory[row]));
            zero_padding_of(&mut cleaned);
            (memory, from.geometry) = (&cleaned, from.geometry.dense());
        }
        let (from, to) = (Pitched { memory, ..from }, to.into());
        // SAFETY: the slice stays borrowed until the copy has ended.
        loan::lend(&self.queue, to.memory.region(), || unsafe {
            copy::rows::<T>(&self.queue, from.into(), to.into())
        })
    }

    /// Copies the rows of `from` into those of `to`, which has the same size, and leaves the gaps as
    /// they are. It waits for the copy, as [`download_into`](Self::download_into) does.
    #[track_caller]
    pub fn download_pitched<'a, T: DeviceData>(
        &self,
        from: impl Into<Pitched<View<'a, T>>>,
        to: Pitched<&mut [T]>,
    ) -> Result<()> {
        let from = from.into();
        // SAFETY: the slice stays borrowed until the copy has ended.
        loan::lend(&self.queue, from.memory.region(), || unsafe {
            copy::rows::<T>(&self.queue, from.into(), to.into())
        })
    }

    /// Copies between two images or volumes of the same size on this GPU. It does not wait.
    #[track_caller]
    pub fn copy_pitched<'a, 'b, T: DeviceData>(
        &self,
        from: impl Into<Pitched<View<'a, T>>>,
        to: impl Into<Pitched<ViewMut<'b, T>>>,
    ) -> Result<()> {
        // SAFETY: neither side is the host's.
        unsafe { copy::rows::<T>(&self.queue, from.into().into(), to.into().into()) }.at_caller()
    }
}
