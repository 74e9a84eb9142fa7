//! Launchers for the tests, declared by hand as a crate without bindgen would.

use std::ffi::c_void;

/// Built for the planned GPUs.
pub mod careless {
    fatbin::include_kernels!("careless");
}

/// The same source, built for a GPU that is not the one in use.
pub mod misbuilt {
    fatbin::include_kernels!("misbuilt");
}

/// A kernel whose body is only in an image for another GPU.
pub mod hollow {
    fatbin::include_kernels!("hollow");
}

/// Two files with linked device code.
pub mod linked {
    fatbin::include_kernels!("linked");
}

unsafe extern "C" {
    /// Writes `value` to the first `threads` elements.
    pub fn fill(out: *mut i32, value: i32, threads: i32, stream: *mut c_void);
    /// The same, in [`misbuilt`].
    pub fn fill_on_orin(out: *mut i32, value: i32, threads: i32, stream: *mut c_void);
    /// Like [`fill`], in [`hollow`].
    pub fn fill_if_orin(out: *mut i32, value: i32, threads: i32, stream: *mut c_void);
    /// Doubles `count` values, from a kernel that a kernel launches.
    pub fn double_all(values: *mut i32, count: i32, stream: *mut c_void);
}
