//! The Rust forms of CUDA's own types, as generated bindings use them.

mod float;
mod pointer;
mod untyped;
mod vector;

pub use float::{Bf16, F8E4M3, F8E5M2, F16};
pub use pointer::DevicePtr;
pub use untyped::{Bits32, Word};
pub use vector::*;

use std::fmt;

/// A C++ `bool` in a buffer or a struct. A kernel can store any byte there, which Rust's `bool`
/// would not survive.
///
/// ```
/// use fatbin::types::Bool;
///
/// assert!(Bool::from(true).get());
/// ```
#[derive(Clone, Copy, Default, Eq)]
#[repr(transparent)]
pub struct Bool(u8);

impl Bool {
    /// `false`.
    pub const FALSE: Self = Self(0);
    /// `true`.
    pub const TRUE: Self = Self(1);

    /// Whether the byte is other than zero.
    pub const fn get(self) -> bool {
        self.0 != 0
    }
}

impl From<bool> for Bool {
    fn from(value: bool) -> Self {
        Self(value.into())
    }
}

impl From<Bool> for bool {
    fn from(value: Bool) -> Self {
        value.get()
    }
}

impl PartialEq for Bool {
    fn eq(&self, other: &Self) -> bool {
        self.get() == other.get()
    }
}

impl fmt::Debug for Bool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.get().fmt(f)
    }
}

// SAFETY: it is one byte, of any value.
crate::__plain_data!(unsafe Bool);
