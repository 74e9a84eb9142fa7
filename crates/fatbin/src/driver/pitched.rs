//! Copies and fills of rows with gaps between them. Each acts in the current context.

use super::{RawStream, Status, status};
use fatbin_sys::cuda;
use std::{mem, ptr};

/// One side of a copy.
#[derive(Clone, Copy)]
pub(crate) struct Side {
    /// That of a pointer to the host has been exposed.
    pub address: u64,
    pub is_host: bool,
    /// The bytes from one row to the next.
    pub pitch: usize,
    /// The rows from one plane to the next.
    pub rows: usize,
}

/// What the driver can fill memory with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pattern {
    One(u8),
    Two(u16),
    Four(u32),
}

impl Side {
    fn kind(self) -> cuda::CUmemorytype {
        match self.is_host {
            true => cuda::CU_MEMORYTYPE_HOST,
            false => cuda::CU_MEMORYTYPE_DEVICE,
        }
    }
}

impl RawStream {
    /// Copies `depth` planes of `height` rows of `bytes`.
    ///
    /// # Safety
    ///
    /// As for [`Self::fill_zero`].
    pub unsafe fn copy_rows(&self, from: Side, to: Side, size: [usize; 3]) -> Status {
        let [bytes, height, depth] = size;
        let host = |side: Side| ptr::with_exposed_provenance_mut(side.address as usize);
        // SAFETY: the description is plain data, whose other fields must be zero. The caller
        // promises the rest.
        unsafe {
            match (from.is_host, to.is_host, height == 1 && depth == 1) {
                (true, _, true) => return self.upload(host(from), to.address, bytes),
                (_, true, true) => return self.download(from.address, host(to), bytes),
                (_, _, true) => return self.copy(from.address, to.address, bytes),
                (_, _, false) => {}
            }
            let copy = cuda::CUDA_MEMCPY3D {
                srcMemoryType: from.kind(),
                srcHost: host(from),
                srcDevice: from.address,
                srcPitch: from.pitch,
                srcHeight: from.rows,
                dstMemoryType: to.kind(),
                dstHost: host(to),
                dstDevice: to.address,
                dstPitch: to.pitch,
                dstHeight: to.rows,
                WidthInBytes: bytes,
                Height: height,
                Depth: depth,
                ..mem::zeroed()
            };
            status!(self.context, cuMemcpy3DAsync_v2(&copy, self.handle()))
        }
    }

    /// Repeats `pattern` `count` times in each of `rows`, which are `pitch` bytes apart.
    ///
    /// # Safety
    ///
    /// As for [`Self::fill_zero`].
    pub unsafe fn fill_rows(
        &self,
        to: u64,
        pattern: Pattern,
        [count, rows]: [usize; 2],
        pitch: usize,
    ) -> Status {
        use Pattern::{Four, One, Two};
        let (context, on) = (self.context, self.handle());
        // SAFETY: the caller promises it.
        unsafe {
            match (pattern, rows) {
                (One(it), 1) => status!(context, cuMemsetD8Async(to, it, count, on)),
                (Two(it), 1) => status!(context, cuMemsetD16Async(to, it, count, on)),
                (Four(it), 1) => status!(context, cuMemsetD32Async(to, it, count, on)),
                (One(it), _) => status!(context, cuMemsetD2D8Async(to, pitch, it, count, rows, on)),
                (Two(it), _) => {
                    status!(context, cuMemsetD2D16Async(to, pitch, it, count, rows, on))
                }
                (Four(it), _) => {
                    status!(context, cuMemsetD2D32Async(to, pitch, it, count, rows, on))
                }
            }
        }
    }
}
