//! The macros for structs, unions and enums.

use crate::DeviceData;
use std::mem::MaybeUninit;

/// Makes a type device data, and an argument that is passed as its bytes. One that may have
/// padding lists its type parameters, and its fields in the order of their offsets.
#[doc(hidden)]
#[macro_export]
macro_rules! __plain_data {
    (unsafe $name:ty $(where [$($parameter:ident)*], [$($field:ident: $ty:ty,)*])?) => {
        // SAFETY: the caller vouches that every bit pattern is valid, in the layout of C++.
        unsafe impl $(<$($parameter: $crate::DeviceData),*>)? $crate::DeviceData for $name {$(
            const HAS_PADDING: bool = {
                let (mut _bytes, mut _is_nested) = (0, false);
                $(
                    _bytes += ::core::mem::size_of::<$ty>();
                    _is_nested |= <$ty as $crate::DeviceData>::HAS_PADDING;
                )*
                _is_nested || _bytes < ::core::mem::size_of::<Self>()
            };

            #[inline]
            fn zero_padding(bytes: &mut [::core::mem::MaybeUninit<u8>]) {
                let end = 0;
                $(
                    let offset = ::core::mem::offset_of!(Self, $field);
                    let end = $crate::generated::zero_gaps::<$ty>(bytes, end, offset);
                )*
                bytes[end..].fill(::core::mem::MaybeUninit::new(0));
            }

            #[inline]
            fn parts() -> ::std::vec::Vec<$crate::generated::Part> {
                <[::std::vec::Vec<$crate::generated::Part>]>::concat(&[$(
                    $crate::generated::Part::of_field::<$ty>(
                        ::core::stringify!($field),
                        ::core::mem::offset_of!(Self, $field),
                    ),
                )*])
            }
        )?}

        // SAFETY: it writes its own bytes, and holds no buffer.
        unsafe impl $(<$($parameter: $crate::DeviceData),*>)? $crate::abi::Arg for $name {
            const SIZE: usize = ::core::mem::size_of::<Self>();

            #[inline]
            fn write(&self, params: &mut $crate::abi::Params<'_>, offset: usize) {
                params.copy_data(offset, self);
            }
        }
    };
}

/// A struct or a union as it lies in memory. Its `Default` is what `T{}` gives in C++:
///
/// | Header | `Default` |
/// |---|---|
/// | `unsafe { size: 2, align: 1 }` | every byte is zero |
/// | `unsafe { size: 2, align: 1, default: b"\x01\x00" }` | these bytes, which must be `size` many |
/// | `unsafe { size: 2, align: 1, default: none }` | is not implemented |
///
/// A struct without a header can have type parameters. Each instance is then an alias with a header.
///
/// Every field is public, and nothing here asks a field for its `Default`. So a type without one
/// can still be written as a literal, be a member, and fill a buffer of zeros.
///
/// ```compile_fail,E0308
/// fatbin::__data! {
///     unsafe { size: 1, align: 1, default: b"\x01\x00" }
///     /// Its default is a byte too long.
///     #[repr(C)]
///     pub struct Byte {
///         /// `char value`
///         #[at(0, size = 1)]
///         pub value: i8,
///     }
/// }
/// ```
#[doc(hidden)]
#[macro_export]
macro_rules! __data {
    (
        unsafe { size: $bytes:literal, align: $align:literal $(, default: $default:tt)? }
        $(#[doc = $doc:literal])*
        #[repr $repr:tt]
        pub struct $name:ident {$(
            #[doc = $field_doc:literal]
            #[at($offset:literal, size = $size:literal)]
            pub $field:ident: $ty:ty,
        )*}
    ) => {
        $crate::__data! {
            unsafe
            $(#[doc = $doc])*
            #[repr $repr]
            pub struct $name[] {$(
                #[doc = $field_doc]
                pub $field: $ty,
            )*}
        }
        $crate::__data!(@layout $name, $bytes, $align, [$($field: $ty, $offset, $size;)*] $($default)?);
    };
    (
        unsafe
        $(#[doc = $doc:literal])*
        #[repr $repr:tt]
        pub struct $name:ident[$($parameter:ident),*] {$(
            #[doc = $field_doc:literal]
            pub $field:ident: $ty:ty,
        )*}
    ) => {
        $(#[doc = $doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[repr $repr]
        #[allow(dead_code, nonstandard_style, clippy::upper_case_acronyms)]
        pub struct $name<$($parameter),*> {$(
            #[doc = $field_doc]
            pub $field: $ty,
        )*}

        $crate::__plain_data!(unsafe $name<$($parameter),*> where [$($parameter)*], [$($field: $ty,)*]);
    };
    (
        unsafe { size: $bytes:literal, align: $align:literal $(, default: $default:tt)? }
        $(#[doc = $doc:literal])*
        pub type $name:ident = $generic:ty; {$(
            #[at($offset:literal, size = $size:literal)]
            pub $field:ident: $ty:ty,
        )*}
    ) => {
        $(#[doc = $doc])*
        #[allow(dead_code, nonstandard_style, clippy::upper_case_acronyms)]
        pub type $name = $generic;

        // The generic struct gives each field the type that the build found for this instance.
        $(const _: fn($name) -> $ty = |it| it.$field;)*
        $crate::__data!(@layout $name, $bytes, $align, [$($field: $ty, $offset, $size;)*] $($default)?);
    };
    (
        @layout $name:ident, $bytes:literal, $align:literal,
        [$($field:ident: $ty:ty, $offset:literal, $size:literal;)*] $($default:tt)?
    ) => {
        $crate::__data!(@default $name, $bytes $(, $default)?);

        const _: () = {
            const fn size_of_data<T: $crate::DeviceData>() -> usize {
                ::core::mem::size_of::<T>()
            }
            ::core::assert!(size_of_data::<$name>() == $bytes);
            ::core::assert!(::core::mem::align_of::<$name>() == $align);
            $(
                ::core::assert!(::core::mem::offset_of!($name, $field) == $offset);
                ::core::assert!(size_of_data::<$ty>() == $size);
            )*
        };
    };
    (@default $name:ident, $bytes:literal) => {
        /// Every byte is zero.
        impl ::core::default::Default for $name {
            fn default() -> Self {
                // SAFETY: every bit pattern of device data is valid.
                unsafe { ::core::mem::zeroed() }
            }
        }
    };
    (@default $name:ident, $bytes:literal, none) => {};
    (@default $name:ident, $bytes:literal, $value:literal) => {
        /// What `{}` gives in C++.
        impl ::core::default::Default for $name {
            fn default() -> Self {
                const VALUE: &[u8; $bytes] = $value;
                $crate::generated::read_member(VALUE, 0)
            }
        }
    };
}

/// A struct with views. As with [`__data!`], it can be generic, with an alias for each instance.
#[doc(hidden)]
#[macro_export]
macro_rules! __argument {
    (
        unsafe { size: $bytes:literal }
        $(#[doc = $doc:literal])*
        $(#[derive $derived:tt])?
        pub struct $name:ident<$a:lifetime> {$(
            #[doc = $field_doc:literal]
            #[at($offset:literal, size = $size:literal)]
            pub $field:ident: $ty:ty,
        )*}
    ) => {
        $crate::__argument! {
            unsafe
            $(#[doc = $doc])*
            $(#[derive $derived])?
            pub struct $name[$a] {$(
                #[doc = $field_doc]
                pub $field: $ty,
            )*}
        }
        $crate::__argument!(@layout $name<$a>, $bytes, [$($field: $ty, $offset, $size;)*]);
    };
    (
        unsafe
        $(#[doc = $doc:literal])*
        $(#[derive $derived:tt])?
        pub struct $name:ident[$($parameters:tt)*] {$(
            #[doc = $field_doc:literal]
            pub $field:ident: $ty:ty,
        )*}
    ) => {
        $(#[doc = $doc])*
        #[derive(Debug)]
        $(#[derive $derived])?
        #[allow(dead_code, nonstandard_style, clippy::upper_case_acronyms)]
        pub struct $name<$($parameters)*> {$(
            #[doc = $field_doc]
            pub $field: $ty,
        )*}
    };
    (
        unsafe { size: $bytes:literal }
        $(#[doc = $doc:literal])*
        pub type $name:ident<$a:lifetime> = $generic:ty; {$(
            #[at($offset:literal, size = $size:literal)]
            pub $field:ident: $ty:ty,
        )*}
    ) => {
        $(#[doc = $doc])*
        #[allow(dead_code, nonstandard_style, clippy::upper_case_acronyms)]
        pub type $name<$a> = $generic;

        $crate::__argument!(@layout $name<$a>, $bytes, [$($field: $ty, $offset, $size;)*]);
    };
    (
        @layout $name:ident<$a:lifetime>, $bytes:literal,
        [$($field:ident: $ty:ty, $offset:literal, $size:literal;)*]
    ) => {
        // SAFETY: each field is written where C++ has it, and is asserted to lie within the size.
        unsafe impl<$a> $crate::abi::Arg for $name<$a> {
            const SIZE: usize = $bytes;

            #[inline]
            fn write(&self, params: &mut $crate::abi::Params<'_>, offset: usize) {
                $(<$ty as $crate::abi::Arg>::write(&self.$field, params, offset + $offset);)*
            }

            #[inline]
            fn views(&self, views: &mut $crate::abi::Views) {
                $(views.field(::core::stringify!($field), $offset, &self.$field);)*
            }
        }

        $crate::__assert_sizes!(<$a> [$($ty, $size;)*]);
        const _: () = {
            $(::core::assert!(usize::saturating_add($offset, $size) <= $bytes);)*
        };
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __enum {
    (
        unsafe { size: $bytes:literal }
        $(#[doc = $doc:literal])*
        pub struct $name:ident($number:ty) { $($constant:ident = $value:literal,)* }
    ) => {
        $(#[doc = $doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        #[allow(dead_code, nonstandard_style, clippy::upper_case_acronyms)]
        pub struct $name(pub $number);

        #[allow(dead_code, nonstandard_style)]
        impl $name {$(
            #[doc = ::core::concat!("The value ", ::core::stringify!($value), ".")]
            pub const $constant: Self = Self($value);
        )*}

        impl ::core::fmt::Debug for $name {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                $(if self.0 == $value {
                    return f.write_str(::core::stringify!($constant));
                })*
                f.debug_tuple(::core::stringify!($name)).field(&self.0).finish()
            }
        }

        $crate::__plain_data!(unsafe $name);
        $crate::__assert_sizes!([$name, $bytes;]);
    };
}

/// Methods for the members that live in a byte array, such as `pub fn x, with_x: T = bytes.PLACE;`.
///
/// | `PLACE` | `T` |
/// |---|---|
/// | `bits(first, width)` | an integer, whose sign is extended |
/// | `bytes(offset)` | device data with no padding |
#[doc(hidden)]
#[macro_export]
macro_rules! __accessors {
    (
        unsafe impl $name:ident $(<$a:lifetime>)?;
        $(
            #[doc = $doc:literal]
            pub fn $get:ident, $set:ident: $ty:ty = $field:ident.$unit:ident $place:tt;
        )*
    ) => {
        // The methods are named after C++ members, such as `len` or `clone`.
        #[allow(dead_code, nonstandard_style, clippy::style)]
        impl $(<$a>)? $name $(<$a>)? {$(
            #[doc = ::core::concat!("Reads", $doc, ".")]
            pub fn $get(&self) -> $ty {
                $crate::__accessors!(@get $unit $place, &self.$field)
            }

            #[doc = ::core::concat!("Replaces", $doc, ", as an assignment does in C++.")]
            #[must_use]
            pub fn $set(mut self, value: $ty) -> Self {
                $crate::__accessors!(@set $unit $place, &mut self.$field, value);
                self
            }
        )*}
    };
    (@get bits($first:literal, $width:literal), $bytes:expr) => {
        $crate::generated::read_bits($bytes, $first, $width)
    };
    (@set bits($first:literal, $width:literal), $bytes:expr, $value:expr) => {
        $crate::generated::write_bits($bytes, $first, $width, $value)
    };
    (@get bytes($offset:literal), $bytes:expr) => {
        $crate::generated::read_member($bytes, $offset)
    };
    (@set bytes($offset:literal), $bytes:expr, $value:expr) => {
        // SAFETY: the build writes no accessor for a type with padding.
        unsafe { $crate::generated::write_member($bytes, $offset, $value) }
    };
}

/// Zeroes the bytes from `start` to the field at `offset`, and the field's own padding. Gives its end.
#[inline]
pub fn zero_gaps<T: DeviceData>(
    bytes: &mut [MaybeUninit<u8>],
    start: usize,
    offset: usize,
) -> usize {
    let end = offset + size_of::<T>();
    bytes[start..offset].fill(MaybeUninit::new(0));
    if T::HAS_PADDING {
        T::zero_padding(&mut bytes[offset..end]);
    }
    end
}

/// The type of a bit-field: an integer of at most 64 bits.
pub trait BitField {
    /// The value that the low `width` of `bits` stand for.
    fn from_low_bits(bits: u64, width: u32) -> Self;

    /// Its bits, of which a field keeps the low ones.
    fn low_bits(self) -> u64;
}

macro_rules! bit_fields {
    ($($integer:ty)*) => {$(
        impl BitField for $integer {
            #[inline]
            fn from_low_bits(bits: u64, width: u32) -> Self {
                // The shifts extend the sign of a signed type.
                (bits as Self) << (Self::BITS - width) >> (Self::BITS - width)
            }

            #[inline]
            fn low_bits(self) -> u64 {
                self as u64
            }
        }
    )*};
}
bit_fields!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

/// A bit-field.
#[inline]
pub fn read_bits<T: BitField>(bytes: &[u8], first: usize, width: u32) -> T {
    let bit = |at: usize| u64::from(bytes[at / 8] >> (at % 8) & 1);
    let bits = (0..width as usize).fold(0, |value, n| value | bit(first + n) << n);
    T::from_low_bits(bits, width)
}

/// Stores the low bits of `value` in a bit-field.
#[inline]
pub fn write_bits(bytes: &mut [u8], first: usize, width: u32, value: impl BitField) {
    let value = value.low_bits();
    for n in 0..width as usize {
        let (byte, shift) = (&mut bytes[(first + n) / 8], (first + n) % 8);
        *byte = *byte & !(1 << shift) | ((value >> n) as u8 & 1) << shift;
    }
}

/// A member of a union.
#[inline]
pub fn read_member<T: DeviceData>(bytes: &[u8], offset: usize) -> T {
    let member = &bytes[offset..][..size_of::<T>()];
    // SAFETY: the slice has the size of a `T`, and every bit pattern of one is valid.
    unsafe { member.as_ptr().cast::<T>().read_unaligned() }
}

/// Stores a member of a union.
///
/// # Safety
/// `T` has no padding, which would leave some of `bytes` uninitialised.
#[inline]
pub unsafe fn write_member<T: DeviceData>(bytes: &mut [u8], offset: usize, value: T) {
    let member = &mut bytes[offset..][..size_of::<T>()];
    // SAFETY: the slice has the size of a `T`, and the caller vouches for its bytes.
    unsafe { member.as_mut_ptr().cast::<T>().write_unaligned(value) }
}

#[cfg(test)]
mod tests {
    use super::*;

    crate::__data! {
        unsafe { size: 1, align: 1, default: none }
        /// `struct Cell`
        #[repr(C)]
        pub struct Cell {
            /// Holds `Slope slope : 2; int signed_rest : 3; unsigned rest : 3`.
            #[at(0, size = 1)]
            pub bytes: [u8; 1],
        }
    }

    crate::__accessors! {
        unsafe impl Cell;
        /// `Slope slope : 2`
        pub fn slope, with_slope: i32 = bytes.bits(0, 2);
        /// `int signed_rest : 3`
        pub fn signed_rest, with_signed_rest: i32 = bytes.bits(2, 3);
        /// `unsigned rest : 3`
        pub fn rest, with_rest: u32 = bytes.bits(5, 3);
    }

    crate::__data! {
        unsafe { size: 8, align: 4, default: b"\x03\0\0\0\0\0\x80\x3f" }
        /// `struct Options`
        #[repr(C)]
        pub struct Options {
            /// `Cell cell`
            #[at(0, size = 1)]
            pub cell: Cell,
            /// `float gain`
            #[at(4, size = 4)]
            pub gain: f32,
        }
    }

    #[test]
    fn a_default_has_the_given_bytes_even_if_a_member_has_none() {
        let Options { cell, gain } = Options::default();
        assert_eq!((cell.slope(), gain), (-1, 1.0));
    }

    #[test]
    fn only_the_bytes_between_fields_count_as_padding() {
        let has_padding = [<[Cell; 3]>::HAS_PADDING, <[Options; 2]>::HAS_PADDING];
        assert_eq!(has_padding, [false, true]);
        let mut bytes = [MaybeUninit::new(7); 16];
        <[Options; 2]>::zero_padding(&mut bytes);
        // SAFETY: each is 7 or 0.
        let bytes = bytes.map(|byte| unsafe { byte.assume_init() });
        assert_eq!(bytes[..], [7, 0, 0, 0, 7, 7, 7, 7].repeat(2));
    }

    #[test]
    fn bit_fields_of_signed_types_keep_their_sign() {
        let cell = Cell { bytes: [0] }.with_slope(-1);
        assert_eq!(cell.bytes, [0b11]);
        let cell = cell.with_signed_rest(-2).with_rest(6);
        assert_eq!((cell.slope(), cell.signed_rest(), cell.rest()), (-1, -2, 6));
    }
}
