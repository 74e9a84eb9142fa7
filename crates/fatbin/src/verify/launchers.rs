//! What a scope notes about C++ launchers: their checked calls, and what their shims tell.

use super::log::Origin;
use super::scope::with_log;
use crate::abi::{Happening, Notice};
use crate::stream::Queue;
use crate::{Error, Library};
use fatbin_sys::cuda;
use std::sync::Arc;

/// How far the scope's log had come when a call began.
#[derive(Clone, Copy, Default)]
pub(crate) struct Before {
    refusals: usize,
    traces: usize,
    seen: u64,
}

pub(crate) fn before_call() -> Before {
    with_log(|log| Before {
        refusals: log.refusals.len(),
        traces: log.traces.len(),
        seen: log.seen_in_all,
    })
    .unwrap_or_default()
}

/// If the call failed, its caller has been told, so its refused launches no longer fail the scope.
pub(crate) fn note_call(
    library: &'static Library,
    queue: &Arc<Queue>,
    captured: bool,
    failed: bool,
    before: Before,
) {
    with_log(|log| {
        let (counts, is_dark) = (!captured && !failed, log.seen_in_all == before.seen);
        let touched = log.stream(queue);
        touched.library_calls += u64::from(counts);
        touched.unconfirmed_calls += u64::from(counts && is_dark);
        if failed {
            log.refusals.truncate(before.refusals);
        }
        let traces = log.traces.get_mut(before.traces..).unwrap_or_default();
        // A launcher that runs a graph may have captured other libraries' launches into it.
        if captured
            || traces
                .iter()
                .any(|trace| matches!(trace.origin, Origin::Graph))
        {
            return;
        }
        for trace in traces
            .iter_mut()
            .filter(|trace| matches!(trace.origin, Origin::Foreign))
        {
            trace.origin = Origin::Launcher(library);
        }
    });
}

/// A launch that the CUDA runtime accepted.
pub(crate) fn note_seen(notice: &Notice) {
    let (Ok(driver), Some(gpu)) = (fatbin_sys::driver(), notice.gpu()) else {
        return;
    };
    let mut status = cuda::CU_STREAM_CAPTURE_STATUS_NONE;
    // SAFETY: the launcher has just used the stream, and one integer is written.
    let result = unsafe { driver.cuStreamIsCapturing(notice.stream, &mut status) };
    // A failure is a crash, which the scope's wait reports.
    let captured = result == cuda::CUDA_SUCCESS && status != cuda::CU_STREAM_CAPTURE_STATUS_NONE;
    let replayed = notice.happening == Happening::Replayed;
    with_log(|log| log.see(gpu, notice.kernel(), replayed, captured));
}

pub(crate) fn note_refusal(error: Error) {
    with_log(|log| log.refusals.push(error));
}
