//! What a [`Library`](crate::Library)'s launch shim and this crate tell each other.

use fatbin_arch::Image;
use std::ffi::{c_char, c_int, c_void};

/// A file of a library that has device code.
#[derive(Debug)]
pub struct Source {
    /// Its path in the package.
    pub name: &'static str,
    /// What it was built for, in the shim's order.
    pub images: &'static [Image],
    /// The symbol of each kernel that some of those lack, and the images that have its body.
    pub gaps: &'static [(&'static str, &'static [Image])],
}

/// Takes a notice, and returns whether that reaches the program, or whether entering is forbidden.
pub type Observer = unsafe extern "C" fn(*const Notice) -> bool;

/// The twin of `Notice` in the shim's `protocol.h`.
#[derive(Debug)]
#[repr(C)]
pub struct Notice {
    pub(super) happening: Happening,
    pub(super) status: c_int,
    /// Never null: the two default streams have their explicit handles.
    pub(super) stream: fatbin_sys::cuda::CUstream,
    pub(super) call: *const c_char,
    pub(super) device: extern "C" fn() -> c_int,
    /// Null for a kernel that no shim has registered.
    pub(super) symbol: *const c_char,
    /// The kernel's `Library` or null, and indices into its sources and their images.
    pub(super) library: *const c_void,
    pub(super) source: c_int,
    pub(super) image: c_int,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
#[allow(dead_code, reason = "the shim makes them")]
pub(super) enum Happening {
    /// Work is about to be queued on the stream.
    Entering,
    /// That is over, whether or not it succeeded.
    Left,
    Launched,
    /// The kernel is part of a graph that was launched.
    Replayed,
    Failed,
    /// The kernel has no body in the image, and was not launched.
    Refused,
    /// The CUDA runtime could not answer a question about the kernel.
    Unanswered,
    /// A graph capture is about to begin.
    Capturing,
    /// It has ended, or failed to begin.
    Captured,
}
