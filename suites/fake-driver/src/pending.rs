//! Work on memory, done as late as a real driver may do it: when a wait succeeds.
//!
//! All streams share one list, so any wait finishes everything.

use crate::entry::free;
use fatbin_sys::cuda::CUDA_MEMCPY3D;
use std::ffi::c_void;
use std::sync::Mutex;

pub enum Work {
    Copy {
        from: *const u8,
        to: *mut u8,
        bytes: usize,
    },
    CopyRows(CUDA_MEMCPY3D),
    Fill {
        to: *mut u8,
        value: u8,
        bytes: usize,
    },
    Free(*mut c_void),
}

// SAFETY: the memory is lent to the driver, which may use it on any thread.
unsafe impl Send for Work {}

static PENDING: Mutex<Vec<Work>> = Mutex::new(Vec::new());

/// # Safety
///
/// The memory must be valid for this work until a wait has succeeded.
pub unsafe fn add(work: Work) {
    PENDING.lock().unwrap().push(work);
}

pub fn finish() {
    crate::streams::finish();
    for work in PENDING.lock().unwrap().drain(..) {
        // SAFETY: whoever added it promised that.
        unsafe {
            match work {
                Work::Copy { from, to, bytes } => to.copy_from(from, bytes),
                Work::CopyRows(it) => {
                    for (y, z) in
                        (0..it.Height * it.Depth).map(|at| (at % it.Height, at / it.Height))
                    {
                        // The runtime gives each side's address in both of its fields.
                        let from = it.srcHost.byte_add((z * it.srcHeight + y) * it.srcPitch);
                        let to = it.dstHost.byte_add((z * it.dstHeight + y) * it.dstPitch);
                        to.copy_from(from, it.WidthInBytes);
                    }
                }
                Work::Fill { to, value, bytes } => to.write_bytes(value, bytes),
                Work::Free(memory) => free(memory),
            }
        }
    }
}
