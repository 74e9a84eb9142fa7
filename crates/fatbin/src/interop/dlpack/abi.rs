//! DLPack 1's structs, and the numbers in them.

use crate::DeviceData;
use crate::types::{Bf16, Bool, F8E4M3, F8E5M2, F16};
use std::ffi::c_void;
use std::fmt;

pub(super) const VERSION: [u32; 2] = [1, 1];
pub(super) const READ_ONLY: u64 = 1;
pub(super) const CPU: i32 = 1;
pub(super) const CUDA: i32 = 2;
pub(super) const CUDA_MANAGED: i32 = 13;

#[repr(C)]
#[derive(Clone, Copy)]
pub(super) struct Description {
    pub data: *mut c_void,
    pub device_type: i32,
    pub device_id: i32,
    pub dimensions: i32,
    pub element: DataType,
    pub shape: *const i64,
    /// In elements. Null means row-major.
    pub strides: *const i64,
    pub byte_offset: u64,
}

pub(super) type Deleter = Option<unsafe extern "C" fn(*mut c_void)>;

/// `DLManagedTensor`.
#[repr(C)]
pub(super) struct Unversioned {
    pub tensor: Description,
    pub owner: *mut c_void,
    pub deleter: Deleter,
}

/// `DLManagedTensorVersioned`. Its first three fields are the same in every version.
#[repr(C)]
pub(super) struct Versioned {
    pub version: [u32; 2],
    pub owner: *mut c_void,
    pub deleter: Deleter,
    pub flags: u64,
    pub tensor: Description,
}

#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataType {
    code: u8,
    bits: u8,
    lanes: u16,
}

const INT: u8 = 0;
const UINT: u8 = 1;
const FLOAT: u8 = 2;
const BFLOAT: u8 = 4;
const COMPLEX: u8 = 5;
const BOOL: u8 = 6;
const E4M3FN: u8 = 10;
const E5M2: u8 = 12;

/// In the words of NumPy and PyTorch.
impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { code, bits, lanes } = *self;
        match code {
            INT => write!(f, "int{bits}"),
            UINT => write!(f, "uint{bits}"),
            FLOAT => write!(f, "float{bits}"),
            BFLOAT => write!(f, "bfloat{bits}"),
            COMPLEX => write!(f, "complex{bits}"),
            BOOL => write!(f, "bool{bits}"),
            E4M3FN => f.write_str("float8_e4m3fn"),
            E5M2 => f.write_str("float8_e5m2"),
            _ => write!(f, "DLPack's type {code} of {bits} bits"),
        }?;
        match lanes {
            1 => Ok(()),
            _ => write!(f, " in vectors of {lanes}"),
        }
    }
}

pub trait Sealed {
    const TYPE: DataType;
}

/// A type that DLPack has a code for: an integer, a float or [`Bool`].
pub trait Element: DeviceData + Sealed {}

macro_rules! elements {
    ($($code:ident: $($type:ty)*;)*) => {$($(
        impl Sealed for $type {
            const TYPE: DataType = DataType { code: $code, bits: 8 * size_of::<Self>() as u8, lanes: 1 };
        }

        impl Element for $type {}
    )*)*};
}
elements! {
    INT: i8 i16 i32 i64;
    UINT: u8 u16 u32 u64;
    FLOAT: F16 f32 f64;
    BFLOAT: Bf16;
    BOOL: Bool;
    E4M3FN: F8E4M3;
    E5M2: F8E5M2;
}
