//! Receives the GPU's records, on whichever thread CUPTI chooses, and keeps them for the open scopes.

use super::{Result, call, locate};
use crate::Unverified;
use crate::context::{Handle, lock};
use fatbin_sys::cuda::CUcontext;
use fatbin_sys::cupti::*;
use std::alloc::{self, Layout};
use std::collections::{BTreeSet, VecDeque};
use std::ffi::CStr;
use std::ptr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// CUPTI wants its buffers aligned to 8 bytes. This one holds about 1,200 records.
const BUFFER: Layout = Layout::new::<[u64; 1 << 15]>();
/// CUPTI clears each buffer within a launch. Used ones are kept, since touching fresh pages is slow.
static SPARE: Mutex<Vec<Handle<u8>>> = Mutex::new(Vec::new());
/// Another client's buffers would come to our callback too, and are not ours to free.
static LENT: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
const MOST_SPARE: usize = 16;

/// One thing that the GPU did.
#[derive(Clone)]
pub(in crate::verify) struct Record {
    pub correlation: u32,
    pub work: Work,
    /// There is none if the work had not finished when the record was delivered.
    pub duration: Option<Duration>,
}

#[derive(Clone)]
pub(in crate::verify) enum Work {
    Kernel(Arc<str>),
    Copy(&'static str),
}

/// A point in the stream of records.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Position {
    records: usize,
    dropped: u64,
}

struct Store {
    is_wanted: bool,
    /// How many came before the first of `records`.
    forgotten: usize,
    records: VecDeque<Record>,
    dropped: u64,
    symbols: BTreeSet<Arc<str>>,
}

static STORE: Mutex<Store> = Mutex::new(Store {
    is_wanted: false,
    forgotten: 0,
    records: VecDeque::new(),
    dropped: 0,
    symbols: BTreeSet::new(),
});

pub(super) fn keep_from_now() -> Position {
    let mut store = lock(&STORE);
    store.is_wanted = true;
    Position {
        records: store.forgotten + store.records.len(),
        dropped: store.dropped,
    }
}

/// Forgets what came before the `oldest` open scope. With none open, nothing is kept.
pub(super) fn forget_before(oldest: Option<Position>) {
    let mut store = lock(&STORE);
    let count = oldest.map_or(store.records.len(), |oldest| {
        oldest.records - store.forgotten
    });
    store.records.drain(..count);
    store.forgotten += count;
    if oldest.is_none() {
        store.is_wanted = false;
        store.records.shrink_to_fit();
        store.symbols.clear();
    }
}

/// A lost record could be anyone's, so it fails every scope that was open.
pub(super) fn since(start: Position) -> std::result::Result<Vec<Record>, Unverified> {
    let store = lock(&STORE);
    match store.dropped - start.dropped {
        0 => Ok(store
            .records
            .range(start.records - store.forgotten..)
            .cloned()
            .collect()),
        records => Err(Unverified::Dropped { records }),
    }
}

pub(super) fn count_dropped(cupti: &Cupti) -> Result<()> {
    let mut dropped = 0;
    // SAFETY: writes one integer. No context means the queue of the whole process.
    unsafe {
        call!(
            cupti,
            cuptiActivityGetNumDroppedRecords(ptr::null_mut(), 0, &mut dropped)
        )
    }?;
    lock(&STORE).dropped += dropped as u64;
    Ok(())
}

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
            let mut store = lock(&STORE);
            let record = store.is_wanted.then(|| store.read(record)).flatten();
            store.records.extend(record);
        }
        match lock(&SPARE) {
            mut spare if spare.len() < MOST_SPARE => spare.push(Handle(buffer)),
            _ => alloc::dealloc(buffer, BUFFER),
        }
    }
}

impl Store {
    /// # Safety
    ///
    /// `record` must point to a whole record of CUPTI's.
    unsafe fn read(&mut self, record: *const CUpti_Activity) -> Option<Record> {
        // SAFETY: the kind tells the type, and every version of that type begins as these do.
        let (correlation, start, end, work) = unsafe {
            match (*record).kind {
                CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL => {
                    let kernel = &*record.cast::<CUpti_ActivityKernel4>();
                    let symbol = (!kernel.name.is_null()).then(|| CStr::from_ptr(kernel.name));
                    let symbol = self.intern(&symbol.unwrap_or(c"(unnamed)").to_string_lossy());
                    (
                        kernel.correlationId,
                        kernel.start,
                        kernel.end,
                        Work::Kernel(symbol),
                    )
                }
                CUPTI_ACTIVITY_KIND_MEMCPY => {
                    let copy = &*record.cast::<CUpti_ActivityMemcpy>();
                    (
                        copy.correlationId,
                        copy.start,
                        copy.end,
                        Work::Copy(copy_name(copy.copyKind.into())),
                    )
                }
                CUPTI_ACTIVITY_KIND_MEMSET => {
                    let fill = &*record.cast::<CUpti_ActivityMemset>();
                    (
                        fill.correlationId,
                        fill.start,
                        fill.end,
                        Work::Copy("[CUDA memset]"),
                    )
                }
                _ => return None,
            }
        };
        let duration = end
            .checked_sub(start)
            .filter(|_| start != 0)
            .map(Duration::from_nanos);
        Some(Record {
            correlation,
            work,
            duration,
        })
    }

    fn intern(&mut self, symbol: &str) -> Arc<str> {
        self.symbols.get(symbol).cloned().unwrap_or_else(|| {
            let symbol = Arc::<str>::from(symbol);
            self.symbols.insert(symbol.clone());
            symbol
        })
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
