//! The source of from_rust.ptx, which rustc 1.95 wrote for `nvptx64-nvidia-cuda` with
//! `-O -C target-cpu=sm_75 -C symbol-mangling-version=v0 --crate-type=rlib --emit=asm`.
#![no_std]
#![feature(abi_ptx)]

#[unsafe(no_mangle)]
pub extern "ptx-kernel" fn scale_last(input: &[f32], factor: f32, shift: i32, output: &mut [f32]) {
    if let (Some(x), Some(y)) = (input.last(), output.last_mut()) {
        *y = x * factor + shift as f32;
    }
}

pub mod ops {
    #[repr(C)]
    pub struct Target {
        pub whole: u32,
        pub part: f32,
        pub output: *mut f64,
    }

    #[inline(never)]
    pub unsafe extern "ptx-kernel" fn mangled(target: Target, extra: f64, small: u8) {
        unsafe { *target.output = target.whole as f64 + target.part as f64 + extra + small as f64 }
    }
}
