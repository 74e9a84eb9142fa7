//! Takes NVTX ranges as a profiler does, and logs them among the calls.

use crate::machine;
use std::ffi::{CStr, c_char, c_void};

#[repr(C)]
struct Callbacks {
    size: usize,
    table: unsafe extern "C" fn(u32, *mut *const *mut *const c_void, *mut u32) -> i32,
}

unsafe extern "C" fn push(name: *const c_char) -> i32 {
    // SAFETY: NVTX gives a name that ends in NUL.
    let name = unsafe { CStr::from_ptr(name) };
    machine::log(&format!("push {}", name.to_string_lossy()));
    0
}

extern "C" fn pop() -> i32 {
    machine::log("pop");
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn InitializeInjectionNvtx2(
    export: extern "C" fn(u32) -> *const Callbacks,
) -> i32 {
    let (mut table, mut size) = (std::ptr::null(), 0);
    // SAFETY: the numbers are those of `nvtxTypes.h`, and the table has at least `size` entries.
    unsafe {
        assert!(((*export(1)).table)(1, &mut table, &mut size) == 1 && size > 11);
        **table.add(9) = push as _;
        **table.add(11) = pop as _;
    }
    1
}
