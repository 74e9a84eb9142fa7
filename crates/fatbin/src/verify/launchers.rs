//! What a scope notes about the checked calls of C++ launchers.

use super::log::Origin;
use super::scope::with_log;
use crate::Library;
use crate::context::lock;
use crate::stream::Queue;
use std::ptr;
use std::sync::{Arc, Mutex};

/// Their kernels may run again outside a checked call, as in a graph.
static WITH_HOLLOW_KERNELS: Mutex<Vec<&'static Library>> = Mutex::new(Vec::new());

pub(super) fn with_hollow_kernels() -> Vec<&'static Library> {
    lock(&WITH_HOLLOW_KERNELS).clone()
}

/// How far the scope's log had come when a call began.
#[derive(Clone, Copy, Default)]
pub(crate) struct Before {
    refusals: usize,
    traces: usize,
}

pub(crate) fn before_call(library: &'static Library) -> Before {
    if library.has_hollow_kernels() {
        let mut known = lock(&WITH_HOLLOW_KERNELS);
        if !known.iter().any(|&it| ptr::eq(it, library)) {
            known.push(library);
        }
    }
    with_log(|log| Before {
        refusals: log.refusals.len(),
        traces: log.traces.len(),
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
        log.stream(queue).library_calls += u64::from(!captured && !failed);
        if failed {
            log.refusals.truncate(before.refusals);
        }
        let traces = log.traces.get_mut(before.traces..).unwrap_or_default();
        // A launcher that runs a graph may have captured its other launches into it.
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
