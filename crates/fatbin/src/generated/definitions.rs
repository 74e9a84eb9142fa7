//! The macros for structs, unions and enums.

use crate::DeviceData;

/// Makes a type device data, and an argument that is passed as its bytes.
#[doc(hidden)]
#[macro_export]
macro_rules! __plain_data {
    (unsafe $name:ty) => {
        // SAFETY: the caller vouches that every bit pattern is valid, in the layout of C++.
        unsafe impl $crate::DeviceData for $name {}

        // SAFETY: it writes its own bytes, and holds no buffer.
        unsafe impl $crate::abi::Arg for $name {
            const SIZE: usize = ::core::mem::size_of::<Self>();

            #[inline]
            fn write(&self, params: &mut $crate::abi::Params<'_>, offset: usize) {
                params.copy(offset, self);
            }
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __data {
    (
        unsafe { size: $bytes:literal, align: $align:literal }
        #[doc = $doc:literal]
        #[repr $repr:tt]
        pub struct $name:ident {$(
            #[doc = $field_doc:literal]
            #[at($offset:literal, size = $size:literal)]
            pub $field:ident: $ty:ty,
        )*}
    ) => {
        #[doc = $doc]
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[repr $repr]
        #[allow(dead_code, nonstandard_style, clippy::upper_case_acronyms)]
        pub struct $name {$(
            #[doc = $field_doc]
            pub $field: $ty,
        )*}

        $crate::__plain_data!(unsafe $name);

        /// Every byte is zero.
        impl ::core::default::Default for $name {
            fn default() -> Self {
                // SAFETY: every bit pattern of device data is valid.
                unsafe { ::core::mem::zeroed() }
            }
        }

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
}

#[doc(hidden)]
#[macro_export]
macro_rules! __argument {
    (
        unsafe { size: $bytes:literal }
        #[doc = $doc:literal]
        pub struct $name:ident<$a:lifetime> {$(
            #[doc = $field_doc:literal]
            #[at($offset:literal, size = $size:literal)]
            pub $field:ident: $ty:ty,
        )*}
    ) => {
        #[doc = $doc]
        #[derive(Debug)]
        #[allow(dead_code, nonstandard_style, clippy::upper_case_acronyms)]
        pub struct $name<$a> {$(
            #[doc = $field_doc]
            pub $field: $ty,
        )*}

        // SAFETY: each field is written where C++ has it, and is asserted to lie within the size.
        unsafe impl $crate::abi::Arg for $name<'_> {
            const SIZE: usize = $bytes;

            #[inline]
            fn write(&self, params: &mut $crate::abi::Params<'_>, offset: usize) {
                $($crate::abi::Arg::write(&self.$field, params, offset + $offset);)*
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
        #[doc = $doc:literal]
        pub struct $name:ident($number:ty) { $($constant:ident = $value:literal,)* }
    ) => {
        #[doc = $doc]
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
                $crate::__accessors!(@get $unit $place, $ty, &self.$field)
            }

            #[doc = ::core::concat!("Replaces", $doc, ", as an assignment does in C++.")]
            #[must_use]
            pub fn $set(mut self, value: $ty) -> Self {
                $crate::__accessors!(@set $unit $place, &mut self.$field, value);
                self
            }
        )*}
    };
    // The shifts extend the sign of a signed type.
    (@get bits($first:literal, $width:literal), $ty:ty, $bytes:expr) => {
        ($crate::generated::read_bits($bytes, $first, $width) as $ty) << (<$ty>::BITS - $width)
            >> (<$ty>::BITS - $width)
    };
    (@set bits($first:literal, $width:literal), $bytes:expr, $value:expr) => {
        $crate::generated::write_bits($bytes, $first, $width, $value as u64)
    };
    (@get bytes($offset:literal), $ty:ty, $bytes:expr) => {
        $crate::generated::read_member($bytes, $offset)
    };
    (@set bytes($offset:literal), $bytes:expr, $value:expr) => {
        // SAFETY: the build writes no accessor for a type with padding.
        unsafe { $crate::generated::write_member($bytes, $offset, $value) }
    };
}

/// A bit-field of at most 64 bits.
#[inline]
pub fn read_bits(bytes: &[u8], first: usize, width: u32) -> u64 {
    let bit = |at: usize| u64::from(bytes[at / 8] >> (at % 8) & 1);
    (0..width as usize).fold(0, |value, n| value | bit(first + n) << n)
}

/// Stores the low bits of `value` in a bit-field.
#[inline]
pub fn write_bits(bytes: &mut [u8], first: usize, width: u32, value: u64) {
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
