//! CUDA's vector types, with their alignment.

use super::{Bf16, F16};

macro_rules! vector {
    ($name:ident, $cpp:expr, $element:ty, $align:literal, $lanes:literal, $($lane:ident)+) => {
        #[doc = concat!("CUDA's `", $cpp, "`, aligned to ", $align, ".")]
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        #[repr(C, align($align))]
        pub struct $name {$(
            #[doc = concat!("Lane `", stringify!($lane), "`.")]
            pub $lane: $element,
        )+}

        impl From<[$element; $lanes]> for $name {
            fn from([$($lane),+]: [$element; $lanes]) -> Self {
                Self { $($lane),+ }
            }
        }

        impl From<$name> for [$element; $lanes] {
            fn from(vector: $name) -> Self {
                [$(vector.$lane),+]
            }
        }

        const _: () = assert!(size_of::<$name>() == $lanes * size_of::<$element>());

        // SAFETY: its lanes are numbers, with nothing between them.
        plain_bytes!(unsafe $name);
    };
}

macro_rules! vectors {
    ($($cpp:literal $element:ty: $one:ident $two:ident $three:ident $four:ident, $a1:literal $a2:literal $a4:literal;)*) => {$(
        vector!($one, concat!($cpp, 1), $element, $a1, 1, x);
        vector!($two, concat!($cpp, 2), $element, $a2, 2, x y);
        vector!($three, concat!($cpp, 3), $element, $a1, 3, x y z);
        vector!($four, concat!($cpp, 4), $element, $a4, 4, x y z w);
    )*};
}

// The numbers are the alignments of one or three lanes, of two, and of four.
vectors! {
    "char" i8: Char1 Char2 Char3 Char4, 1 2 4;
    "uchar" u8: UChar1 UChar2 UChar3 UChar4, 1 2 4;
    "short" i16: Short1 Short2 Short3 Short4, 2 4 8;
    "ushort" u16: UShort1 UShort2 UShort3 UShort4, 2 4 8;
    "int" i32: Int1 Int2 Int3 Int4, 4 8 16;
    "uint" u32: UInt1 UInt2 UInt3 UInt4, 4 8 16;
    "longlong" i64: LongLong1 LongLong2 LongLong3 LongLong4, 8 16 16;
    "ulonglong" u64: ULongLong1 ULongLong2 ULongLong3 ULongLong4, 8 16 16;
    "float" f32: Float1 Float2 Float3 Float4, 4 8 16;
    "double" f64: Double1 Double2 Double3 Double4, 8 16 16;
}

vector!(LongLong4A32, "longlong4_32a", i64, 32, 4, x y z w);
vector!(ULongLong4A32, "ulonglong4_32a", u64, 32, 4, x y z w);
vector!(Double4A32, "double4_32a", f64, 32, 4, x y z w);
vector!(F16x2, "__half2", F16, 4, 2, x y);
vector!(Bf16x2, "__nv_bfloat162", Bf16, 4, 2, x y);
