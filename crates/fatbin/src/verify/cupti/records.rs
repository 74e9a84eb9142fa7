//! Receives the GPU's records, on whichever thread CUPTI chooses.

use super::locate;
use super::sums::{self, Done};
use crate::driver::{Handle, lock};
use fatbin_sys::cuda::CUcontext;
use fatbin_sys::cupti::*;
use std::alloc::{self, Layout};
use std::collections::BTreeSet;
use std::ffi::CStr;
use std::ptr;
use std::sync::Mutex;
use std::time::Duration;

/// CUPTI wants its buffers aligned to 8 bytes. This one holds about 1,200 records.
const BUFFER: Layout = Layout::new::<[u64; 1 << 15]>();
/// CUPTI clears each buffer within a launch. Used ones are kept, since touching fresh pages is slow.
static SPARE: Mutex<Vec<Handle<u8>>> = Mutex::new(Vec::new());
/// Another client's buffers would come to our callback too, and are not ours to free.
static LENT: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
const MOST_SPARE: usize = 16;

/// Gives CUPTI an empty buffer. If there is no memory, CUPTI counts the records as dropped.
///
/// # Safety
///
/// The three pointers must be writable.
pub(super) unsafe extern "C" fn lend(
    buffer: *mut *mut u8,
    size: *mut usize,
    most_records: *mut usize,
) {
    let spare = lock(&SPARE).pop();
    // SAFETY: the layout is not empty, and CUPTI passes its own variables.
    unsafe {
        *buffer = spare.map_or_else(|| alloc::alloc(BUFFER), |spare| spare.0);
        *size = if (*buffer).is_null() {
            0
        } else {
            BUFFER.size()
        };
        *most_records = 0;
        lock(&LENT).insert((*buffer).addr());
    }
}

/// # Safety
///
/// If `buffer` is from [`lend`], it must have records in its first `used` bytes.
pub(super) unsafe extern "C" fn take_back(
    _: CUcontext,
    _: u32,
    buffer: *mut u8,
    _: usize,
    used: usize,
) {
    let is_ours = lock(&LENT).remove(&buffer.addr()) && !buffer.is_null();
    let (Ok(library), true) = (locate::library(), is_ours) else {
        return;
    };
    let mut record = ptr::null_mut();
    // SAFETY: records differ in size between versions, so CUPTI steps through them itself. Each
    // that it gives is whole, and the buffer is ours again.
    unsafe {
        // No lock of ours is held across a call of CUPTI, which may hold its own across this callback.
        while library
            .api
            .cuptiActivityGetNextRecord(buffer, used, &mut record)
            == CUPTI_SUCCESS
        {
            read(record);
        }
        match lock(&SPARE) {
            mut spare if spare.len() < MOST_SPARE => spare.push(Handle(buffer)),
            _ => alloc::dealloc(buffer, BUFFER),
        }
    }
}

/// # Safety
///
/// `record` must point to a whole record of CUPTI's.
unsafe fn read(record: *const CUpti_Activity) {
    let add = |correlation, start: u64, end: u64, done: Done<'_>| {
        let nanoseconds = end.checked_sub(start).filter(|_| start != 0);
        sums::add(correlation, done, nanoseconds.map(Duration::from_nanos));
    };
    // SAFETY: the kind tells the type, and every version of that type begins as these do.
    unsafe {
        match (*record).kind {
            CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL => {
                let it = &*record.cast::<CUpti_ActivityKernel4>();
                let symbol = (!it.name.is_null()).then(|| CStr::from_ptr(it.name));
                let symbol = symbol.unwrap_or(c"(unnamed)").to_string_lossy();
                add(it.correlationId, it.start, it.end, Done::Kernel(&symbol));
            }
            CUPTI_ACTIVITY_KIND_MEMCPY => {
                let it = &*record.cast::<CUpti_ActivityMemcpy>();
                let name = copy_name(it.copyKind.into());
                add(it.correlationId, it.start, it.end, Done::Copy(name));
            }
            CUPTI_ACTIVITY_KIND_MEMSET => {
                let (it, name) = (&*record.cast::<CUpti_ActivityMemset>(), "[CUDA memset]");
                add(it.correlationId, it.start, it.end, Done::Copy(name));
            }
            _ => {}
        }
    }
}

fn copy_name(kind: CUpti_ActivityMemcpyKind) -> &'static str {
    match kind {
        CUPTI_ACTIVITY_MEMCPY_KIND_HTOD => "[CUDA memcpy HtoD]",
        CUPTI_ACTIVITY_MEMCPY_KIND_DTOH => "[CUDA memcpy DtoH]",
        CUPTI_ACTIVITY_MEMCPY_KIND_DTOD => "[CUDA memcpy DtoD]",
        _ => "[CUDA memcpy]",
    }
}
