//! The Rust forms of CUDA's own types, as generated bindings use them.

/// Makes a type device data, and with the `bytemuck` feature lets it be cast from and to bytes.
macro_rules! plain_bytes {
    (unsafe $name:ty) => {
        $crate::__plain_data!(unsafe $name);

        // SAFETY: the caller vouches that every bit pattern is valid.
        #[cfg(feature = "bytemuck")]
        unsafe impl bytemuck::Zeroable for $name {}

        // SAFETY: the caller also vouches that it has no padding.
        #[cfg(feature = "bytemuck")]
        unsafe impl bytemuck::Pod for $name {}
    };
}

mod element;
mod float;
mod pointer;
mod tensor_map;
mod texture;
mod untyped;
mod vector;

pub use element::{Scalar, Texel};
pub use float::{Bf16, F8E4M3, F8E5M2, F16};
pub use pointer::DevicePtr;
pub use tensor_map::{Swizzle, TensorMap, Tiling};
pub use texture::{Edge, Sampling, Texture};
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
plain_bytes!(unsafe Bool);
