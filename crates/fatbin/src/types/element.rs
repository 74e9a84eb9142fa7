//! What textures and tensor maps can hold.

use super::*;
use crate::DeviceData;
use fatbin_sys::cuda::*;

/// What a [`Texture`] can hold: one, two or four lanes of `f32`, [`F16`] or an integer of up to 32 bits.
#[diagnostic::on_unimplemented(
    message = "a texture cannot hold `{Self}`",
    note = "it holds one, two or four lanes of `f32`, `F16` or an integer of up to 32 bits, as `UChar4` has"
)]
pub trait Texel: DeviceData + sealed::Texel {}

/// What a [`TensorMap`] can hold: an integer or a float of up to 64 bits.
#[diagnostic::on_unimplemented(
    message = "a tensor map cannot hold `{Self}`",
    note = "it holds an integer or a float of up to 64 bits: `cast` the view to one of those"
)]
pub trait Scalar: DeviceData + sealed::Scalar {}

pub(super) mod sealed {
    pub trait Texel {
        /// The driver's format of a lane, and how many there are.
        const FORMAT: (super::CUarray_format, u32);
    }

    pub trait Scalar {
        const FORMAT: super::CUtensorMapDataType;
    }
}

macro_rules! texels {
    ($($format:ident: $($lanes:literal $type:ty),*;)*) => {$($(
        impl Texel for $type {}

        impl sealed::Texel for $type {
            const FORMAT: (CUarray_format, u32) = ($format, $lanes);
        }
    )*)*};
}
texels! {
    CU_AD_FORMAT_UNSIGNED_INT8: 1 u8, 1 UChar1, 2 UChar2, 4 UChar4;
    CU_AD_FORMAT_UNSIGNED_INT16: 1 u16, 1 UShort1, 2 UShort2, 4 UShort4;
    CU_AD_FORMAT_UNSIGNED_INT32: 1 u32, 1 UInt1, 2 UInt2, 4 UInt4;
    CU_AD_FORMAT_SIGNED_INT8: 1 i8, 1 Char1, 2 Char2, 4 Char4;
    CU_AD_FORMAT_SIGNED_INT16: 1 i16, 1 Short1, 2 Short2, 4 Short4;
    CU_AD_FORMAT_SIGNED_INT32: 1 i32, 1 Int1, 2 Int2, 4 Int4;
    CU_AD_FORMAT_HALF: 1 F16, 2 F16x2, 4 [F16; 4];
    CU_AD_FORMAT_FLOAT: 1 f32, 1 Float1, 2 Float2, 4 Float4;
}

macro_rules! scalars {
    ($($format:ident: $($type:ty),*;)*) => {$($(
        impl Scalar for $type {}

        impl sealed::Scalar for $type {
            const FORMAT: CUtensorMapDataType = $format;
        }
    )*)*};
}
// The unit computes with none of those that share a format: it only moves them.
scalars! {
    CU_TENSOR_MAP_DATA_TYPE_UINT8: u8, i8, F8E4M3, F8E5M2;
    CU_TENSOR_MAP_DATA_TYPE_UINT16: u16, i16;
    CU_TENSOR_MAP_DATA_TYPE_UINT32: u32;
    CU_TENSOR_MAP_DATA_TYPE_INT32: i32;
    CU_TENSOR_MAP_DATA_TYPE_UINT64: u64;
    CU_TENSOR_MAP_DATA_TYPE_INT64: i64;
    CU_TENSOR_MAP_DATA_TYPE_FLOAT16: F16;
    CU_TENSOR_MAP_DATA_TYPE_BFLOAT16: Bf16;
    CU_TENSOR_MAP_DATA_TYPE_FLOAT32: f32;
    CU_TENSOR_MAP_DATA_TYPE_FLOAT64: f64;
}
