//! Captures, in which each launch, copy or fill becomes a node and is not done.

use crate::machine;
use fatbin_sys::cuda::*;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The newest node of each stream that is being captured, if it has one.
static OPEN: Mutex<BTreeMap<usize, Vec<usize>>> = Mutex::new(BTreeMap::new());

thread_local! {
    pub static MODE: Cell<CUstreamCaptureMode> = const { Cell::new(CU_STREAM_CAPTURE_MODE_GLOBAL) };
}

pub fn allow_wait() -> Result<(), CUresult> {
    let is_relaxed = MODE.get() == CU_STREAM_CAPTURE_MODE_RELAXED;
    match is_relaxed || machine::number("FAKE_CUDA_CAPTURING_ELSEWHERE", 0) == 0 {
        true => Ok(()),
        false => Err(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED),
    }
}

pub fn begin(stream: usize) {
    OPEN.lock().unwrap().insert(stream, Vec::new());
}

pub fn end(stream: usize) {
    OPEN.lock().unwrap().remove(&stream);
}

pub fn is_open(stream: usize) -> bool {
    OPEN.lock().unwrap().contains_key(&stream)
}

pub fn any_open() -> bool {
    !OPEN.lock().unwrap().is_empty()
}

/// Whether the work went into a graph.
pub fn take_work(stream: usize) -> bool {
    static NEXT: AtomicUsize = AtomicUsize::new(8);
    let mut open = OPEN.lock().unwrap();
    let tail = open.get_mut(&stream);
    tail.map(|tail| *tail = vec![NEXT.fetch_add(8, Relaxed)])
        .is_some()
}

/// It stays valid until the stream gets more work.
pub fn tail(stream: usize) -> (*const usize, usize) {
    let tail = &OPEN.lock().unwrap()[&stream];
    (tail.as_ptr(), tail.len())
}
