//! Copies and fills. None of them waits.

use super::{Geometry, loan};
use crate::driver::{Priority, RawStream, Side, Status, Timing};
use crate::order::Access::{self, Read, Write};
use crate::queue::{Allocation, Kept, Queue, Region, Submit, Work};
use crate::{
    DeviceData, Error, ErrorKind, GraphError, LayoutError, Pitched, Result, View, ViewMut,
};
use std::sync::Arc;

pub(crate) fn fill_zero<T: DeviceData>(queue: &Arc<Queue>, to: ViewMut<'_, T>) -> Result<()> {
    let to = to.region();
    // SAFETY: the region is ordered.
    submit(queue, &[(to, Write)], |raw| unsafe {
        raw.fill_zero(to.address, to.bytes)
    })
}

pub(crate) fn within<T>(queue: &Arc<Queue>, from: View<'_, T>, to: ViewMut<'_, T>) -> Result<()> {
    same_length(from.len(), to.len())?;
    let (from, to) = (from.region(), to.region());
    // SAFETY: both regions are ordered and of one size, and their borrows keep them apart.
    submit(queue, &[(from, Read), (to, Write)], |raw| unsafe {
        raw.copy(from.address, to.address, to.bytes)
    })
}

/// The source is read in the name of a stream of its own GPU, which takes turns with `queue`. So a
/// buffer only ever has to do with streams of one GPU.
pub(crate) fn across<T>(queue: &Arc<Queue>, from: View<'_, T>, to: ViewMut<'_, T>) -> Result<()> {
    queue.refuse_if_recording(GraphError::Transfer)?;
    same_length(from.len(), to.len())?;
    let Some(peer) = from.region().usage.map(|usage| usage.context) else {
        // The driver finds out where other libraries' memory is.
        return within(queue, from, to);
    };
    let (from, to) = (from.region(), to.region());
    let agent = Queue::new(RawStream::create(peer, Priority::Normal)?);
    let copy = || {
        let mut reading = Submit::begin(&agent, Work::Copy)?;
        reading.uses(from, Read)?;
        queue.wait(&agent.mark(Timing::Untimed)?)?;
        // SAFETY: both regions are ordered and of one size, and their borrows keep them apart.
        submit(queue, &[(to, Write)], |raw| unsafe {
            raw.copy_from(peer, from.address, to.address, to.bytes)
        })?;
        let copied = queue.mark(Timing::Untimed);
        if copied.and_then(|mark| agent.wait(&mark)).is_err() {
            loan::lend(queue, to, || Ok(()))?;
        }
        reading.end();
        Ok(())
    };
    let copied = copy();
    agent.retire();
    copied
}

/// # Safety
///
/// `from` must stay allocated and unwritten until the stream has done the copy.
pub(crate) unsafe fn upload<T>(queue: &Arc<Queue>, from: &[T], to: ViewMut<'_, T>) -> Result<()> {
    queue.refuse_if_recording(GraphError::Transfer)?;
    same_length(from.len(), to.len())?;
    let (from, to) = (from.as_ptr().cast(), to.region());
    // SAFETY: the region is ordered and of the slice's size; the caller keeps the slice.
    submit(queue, &[(to, Write)], |raw| unsafe {
        raw.upload(from, to.address, to.bytes)
    })
}

/// # Safety
///
/// `to` must have room for `len` elements, and be left alone until the stream has done the copy.
pub(crate) unsafe fn download<T>(
    queue: &Arc<Queue>,
    from: View<'_, T>,
    to: *mut T,
    len: usize,
) -> Result<()> {
    queue.refuse_if_recording(GraphError::Transfer)?;
    same_length(from.len(), len)?;
    let from = from.region();
    // SAFETY: the region is ordered and of the target's size; the caller keeps the target.
    submit(queue, &[(from, Read)], |raw| unsafe {
        raw.download(from.address, to.cast(), from.bytes)
    })
}

/// Starts to copy `from` into `to`, which is of its size.
///
/// # Safety
///
/// `from` must stay allocated until the stream has done the copy, and no other use of `to` may be
/// queued during this call.
pub(crate) unsafe fn send(queue: &Arc<Queue>, from: &[u8], to: Region<'_>) -> Result<()> {
    // SAFETY: the caller promises it.
    unsafe { upload(queue, from, ViewMut::new(View::new(to, to.bytes))) }
}

/// Records a copy of `value` into `to`, which is of its size, from GPU memory that the graph keeps.
///
/// # Safety
///
/// No other use of `to` may be recorded during this call.
pub(crate) unsafe fn record_value(
    queue: &Arc<Queue>,
    value: Arc<[u8]>,
    to: Region<'_>,
) -> Result<()> {
    let (home, bytes) = (queue.running(), value.len());
    let kept = Allocation::new(home, bytes)?;
    let from = kept.usage.whole();
    // SAFETY: the memory is at home there and of the value's size, and the wait keeps the value.
    let set = |raw: &RawStream| unsafe { raw.upload(value.as_ptr().cast(), from.address, bytes) };
    Submit::begin(home, Work::Allocation)?.issue(set)?;
    loan::wait_owning(home, value)?;
    // SAFETY: nothing writes the new memory again, and the caller promises the rest.
    submit(queue, &[(from, Read), (to, Write)], |raw| unsafe {
        raw.copy(from.address, to.address, bytes)
    })?;
    queue.keep(|| Kept::Value(kept));
    Ok(())
}

/// One side of a copy of rows, which is borrowed for `'a`.
pub(crate) struct Rows<'a> {
    /// The host's memory has no usage.
    region: Region<'a>,
    is_host: bool,
    geometry: Geometry,
}

macro_rules! sides {
    ($($memory:ty, $is_host:literal, |$it:ident| $region:expr;)*) => {$(
        impl<'a, T> From<Pitched<$memory>> for Rows<'a> {
            fn from(Pitched { memory: $it, geometry }: Pitched<$memory>) -> Self {
                Self { region: $region, is_host: $is_host, geometry }
            }
        }
    )*};
}
sides! {
    View<'a, T>, false, |it| it.region();
    ViewMut<'a, T>, false, |it| it.region();
    &'a [T], true, |it| on_host(it.as_ptr().expose_provenance());
    &'a mut [T], true, |it| on_host(it.as_mut_ptr().expose_provenance());
}

fn on_host(address: usize) -> Region<'static> {
    Region {
        address: address as u64,
        bytes: 0,
        usage: None,
    }
}

/// # Safety
///
/// Both sides must hold `T`s, and `to` be an exclusive borrow. A side on the host must stay
/// borrowed until the stream has done the copy.
pub(crate) unsafe fn rows<T>(queue: &Arc<Queue>, from: Rows<'_>, to: Rows<'_>) -> Result<()> {
    let in_bytes = Geometry::in_bytes([from.geometry, to.geometry], size_of::<T>());
    let in_bytes = in_bytes.map_err(LayoutError::error)?;
    let sides = [(&from, in_bytes[0], Read), (&to, in_bytes[1], Write)];
    let on_gpu = sides.iter().filter(|(it, ..)| !it.is_host);
    let uses = on_gpu.map(|&(it, geometry, access)| (spanned(it.region, geometry), access));
    let [from, to] = sides.map(|(it, geometry, _)| Side {
        is_host: it.is_host,
        ..side(it.region.address, geometry)
    });
    // SAFETY: the regions are ordered, and their borrows keep them apart. The caller keeps the rest.
    submit(queue, &Vec::from_iter(uses), |raw| unsafe {
        raw.copy_rows(from, to, in_bytes[0].size)
    })
}

/// The part of `region` that rows span.
pub(super) fn spanned(region: Region<'_>, in_bytes: Geometry) -> Region<'_> {
    let bytes = in_bytes.span();
    Region { bytes, ..region }
}

pub(super) fn side(address: u64, Geometry { pitch, rows, .. }: Geometry) -> Side {
    Side {
        address,
        is_host: false,
        pitch,
        rows,
    }
}

pub(super) fn submit(
    queue: &Arc<Queue>,
    uses: &[(Region<'_>, Access)],
    call: impl FnMut(&RawStream) -> Status,
) -> Result<()> {
    let mut submit = Submit::begin(queue, Work::Copy)?;
    for &(region, access) in uses {
        submit.uses(region, access)?;
    }
    match uses.iter().all(|(region, _)| region.bytes == 0) {
        true => Ok(()),
        false => submit.issue(call),
    }
}

#[track_caller]
pub(crate) fn same_length(from: usize, to: usize) -> Result<()> {
    match from == to {
        true => Ok(()),
        false => Err(Error::new(ErrorKind::LengthMismatch { from, to })),
    }
}
