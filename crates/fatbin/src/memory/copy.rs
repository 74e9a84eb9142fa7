//! Copies and fills. None of them waits.

use super::loan;
use crate::driver::{Priority, RawStream, Status, Timing};
use crate::order::Access::{self, Read, Write};
use crate::queue::{Queue, Region, Submit, Work};
use crate::{DeviceData, Error, ErrorKind, GraphError, Result, View, ViewMut};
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
            loan::lend(queue, || Ok(()))?;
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

fn submit(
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
