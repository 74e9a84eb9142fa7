//! Counts in one to three dimensions, of any integer type.

use std::fmt;

/// An integer of any primitive type up to 64 bits.
pub trait Integer: Copy + sealed::Sealed {
    /// The same number, in a type that holds them all.
    fn widen(self) -> i128;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl sealed::Sealed for $type {}

        impl Integer for $type {
            #[inline]
            fn widen(self) -> i128 {
                self as i128
            }
        }
    )*};
}
integers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

/// A size in up to three dimensions. It is made from a `u32`, or from a tuple of two or three.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "these are CUDA's own names")]
pub struct Dim {
    pub x: u32,
    pub y: u32,
    pub z: u32,
}

impl Dim {
    /// The product of the three.
    #[inline]
    pub const fn volume(self) -> u128 {
        self.x as u128 * self.y as u128 * self.z as u128
    }

    #[inline]
    pub(crate) const fn axes(self) -> [u32; 3] {
        [self.x, self.y, self.z]
    }
}

impl From<u32> for Dim {
    #[inline]
    fn from(x: u32) -> Self {
        Self { x, y: 1, z: 1 }
    }
}

impl From<(u32, u32)> for Dim {
    #[inline]
    fn from((x, y): (u32, u32)) -> Self {
        Self { x, y, z: 1 }
    }
}

impl From<(u32, u32, u32)> for Dim {
    #[inline]
    fn from((x, y, z): (u32, u32, u32)) -> Self {
        Self { x, y, z }
    }
}

impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} x {} x {}", self.x, self.y, self.z)
    }
}

/// A number of elements: an integer of any type, or a tuple of two or three for x, y and z.
pub trait Extent {
    /// The elements along x, y and z.
    fn axes(self) -> [i128; 3];
}

impl<X: Integer> Extent for X {
    #[inline]
    fn axes(self) -> [i128; 3] {
        [self.widen(), 1, 1]
    }
}

impl<X: Integer, Y: Integer> Extent for (X, Y) {
    #[inline]
    fn axes(self) -> [i128; 3] {
        [self.0.widen(), self.1.widen(), 1]
    }
}

impl<X: Integer, Y: Integer, Z: Integer> Extent for (X, Y, Z) {
    #[inline]
    fn axes(self) -> [i128; 3] {
        [self.0.widen(), self.1.widen(), self.2.widen()]
    }
}
