//! The whole archive is linked, so a test of this crate links every launcher.

use std::ffi::c_void;

fatbin::include_kernels!("candle");

unsafe extern "C" {
    /// Quantises `rows` rows of `columns` floats into blocks of 32 values in 36 bytes.
    pub fn launch_mmvq_gguf_quantize_q8_1_f32(
        x: *const f32,
        blocks: *mut u8,
        columns: i32,
        padded_columns: i32,
        rows: i32,
        stream: *mut c_void,
    );
}

#[test]
fn the_launchers_link_and_the_program_starts() {
    assert!(!std::hint::black_box(launch_mmvq_gguf_quantize_q8_1_f32 as *const ()).is_null());
    assert!(!LIBRARY.images().is_empty());
}
