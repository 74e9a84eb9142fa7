//! The kernel, compiled for the GPU by rustc.
#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]

use core::arch::nvptx::{_block_dim_x, _block_idx_x, _thread_idx_x};

/// Writes `a * x[i] + b` to `y[i]`, one thread for each element of `x`.
///
/// # Safety
///
/// `y` must have room for as many elements as `x` has.
#[expect(improper_ctypes_definitions, reason = "a slice arrives as its address and length")]
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn affine(a: f32, b: f32, x: &[f32], y: *mut f32) {
    // SAFETY: these only read the thread's position.
    let i = unsafe { _block_idx_x() as usize * _block_dim_x() as usize + _thread_idx_x() as usize };
    if let Some(x) = x.get(i) {
        // SAFETY: i is within x, and y is as long.
        unsafe { y.add(i).write(a * x + b) };
    }
}
