//! C++ types as Rust sees them. Every size and offset comes from the compiler, none from the host.

mod builtin;
mod compare;
mod layout;
mod lower;
mod members;
mod spell;

pub(super) use builtin::named;
pub(super) use compare::Difference;
pub(super) use layout::{Field, FieldKind, Form, Layout, Repr, Types, Use, use_of};
pub(super) use lower::{Lowering, Registry};
pub(super) use spell::declaration;

use super::read::Initial;
use fatbin_arch::ptx::{Class, Declaration};

/// A struct, union or enum in the [`Registry`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct TypeId(usize);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Type {
    Number(Number),
    Bool,
    /// One of `fatbin::types`.
    Builtin {
        name: String,
        bytes: u64,
        align: u64,
        /// Vector types are declared with `repr(align)`.
        has_lanes: bool,
    },
    /// A pointer or a reference to data, which is `None` if it is `void` or unknown.
    Pointer {
        to: Option<Box<Type>>,
        writable: bool,
    },
    FunctionPointer,
    Array(Box<Type>, u64),
    Named {
        id: TypeId,
        bytes: u64,
    },
    /// Eight bytes of a parameter that only PTX describes: a number or a pointer.
    Word,
    /// It borrows a buffer in an argument. In memory it is the plain type that C++ has for it.
    Descriptor(Descriptor, Box<Type>),
}

/// What stands for a buffer without being a pointer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Descriptor {
    Texture,
    TensorMap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Number {
    Signed(u64),
    Unsigned(u64),
    Float(u64),
    Isize,
    Usize,
    /// Plain `char`, where it has the sign of Rust's `c_char`.
    Char,
}

/// CUDA 12 and later build for 64-bit platforms only.
const POINTER_BYTES: u64 = 8;

impl Number {
    pub fn bytes(self) -> u64 {
        match self {
            Self::Signed(bytes) | Self::Unsigned(bytes) | Self::Float(bytes) => bytes,
            Self::Isize | Self::Usize => POINTER_BYTES,
            Self::Char => 1,
        }
    }

    pub fn rust(self) -> String {
        match self {
            Self::Signed(bytes) => format!("i{}", bytes * 8),
            Self::Unsigned(bytes) => format!("u{}", bytes * 8),
            Self::Float(bytes) => format!("f{}", bytes * 8),
            Self::Isize => "isize".to_owned(),
            Self::Usize => "usize".to_owned(),
            Self::Char => "::core::ffi::c_char".to_owned(),
        }
    }
}

impl Type {
    pub fn bytes(&self) -> u64 {
        match self {
            Self::Number(number) => number.bytes(),
            Self::Bool => 1,
            Self::Builtin { bytes, .. } | Self::Named { bytes, .. } => *bytes,
            Self::Pointer { .. } | Self::FunctionPointer | Self::Word => POINTER_BYTES,
            Self::Array(element, count) => element.bytes().saturating_mul(*count),
            Self::Descriptor(_, plain) => plain.bytes(),
        }
    }

    /// What it points to, or else itself. `None` behind a pointer to `void`.
    pub fn leaf(&self) -> Option<&Self> {
        match self {
            Self::Pointer { to, .. } => to.as_deref(),
            _ => Some(self),
        }
    }

    /// Whether the two are one Rust type in memory, on some platform.
    pub fn may_be(&self, other: &Self) -> bool {
        use Number::{Char, Signed, Unsigned};
        match (self, other) {
            (Self::Number(Char), Self::Number(Signed(1) | Unsigned(1)))
            | (Self::Number(Signed(1) | Unsigned(1)), Self::Number(Char)) => true,
            (Self::Descriptor(_, plain), other) | (other, Self::Descriptor(_, plain)) => {
                plain.may_be(other)
            }
            (Self::Array(a, count), Self::Array(b, other)) => count == other && a.may_be(b),
            (Self::Pointer { to: Some(a), .. }, Self::Pointer { to: Some(b), .. }) => a.may_be(b),
            (
                Self::Pointer { to: None, .. } | Self::FunctionPointer,
                Self::Pointer { to: None, .. } | Self::FunctionPointer,
            ) => true,
            _ => self == other,
        }
    }

    pub fn byte_array(count: u64) -> Self {
        Self::Array(Box::new(Self::Number(Number::Unsigned(1))), count)
    }

    /// As much as PTX tells about a variable.
    pub fn of_ptx_variable(declared: &Declaration<'_>) -> Self {
        let (class, unit) = match declared.element_bytes {
            // A struct is an array of bytes; its alignment is all that hints at its members.
            1 if declared.bytes.is_multiple_of(declared.align) => {
                (declared.class, declared.align.min(16))
            }
            unit => (declared.class, unit),
        };
        let element = Self::Number(match class {
            Class::Float if unit >= 4 => Number::Float(unit),
            Class::Signed => Number::Signed(unit),
            _ => Number::Unsigned(unit),
        });
        match declared.is_array {
            true => Self::Array(Box::new(element), declared.bytes / unit),
            false => element,
        }
    }

    /// As much as PTX tells about a parameter. It does not say which are pointers, so each aligned
    /// eight bytes are a [`Type::Word`], which can hold a buffer.
    pub fn of_ptx_parameter(declared: &Declaration<'_>) -> Self {
        let may_point = declared.align >= POINTER_BYTES
            && declared.bytes.is_multiple_of(POINTER_BYTES)
            && declared.class != Class::Float;
        match (declared.class, declared.bytes) {
            (_, POINTER_BYTES) if may_point => Self::Word,
            (_, bytes) if may_point => Self::Array(Box::new(Self::Word), bytes / POINTER_BYTES),
            (Class::Bits, 4) if !declared.is_array => builtin::scalar("Bits32", 4),
            _ => Self::of_ptx_variable(declared),
        }
    }
}

/// A struct, a union or an enum.
#[derive(Debug)]
pub(super) struct Definition {
    /// Its C++ name, or one made from where it is used.
    pub name: String,
    /// `struct Pixel`, or `an unnamed union`.
    pub cpp: String,
    pub bytes: u64,
    pub body: Body,
    pub align: u64,
    pub initial: Initial,
    /// The classes and namespaces around it, outermost first.
    pub scopes: Vec<String>,
    /// Such as `cuda/k.cuh:12`.
    pub place: Option<String>,
    /// Differs from that of every other type.
    pub identity: String,
}

#[derive(Debug)]
pub(super) enum Body {
    Enum(Number, Vec<(String, i128)>),
    /// With those of base classes and of anonymous members, as C++ shows them.
    Members(Vec<Member>),
    /// It has a virtual table or a member that the compiler cannot be asked about, or nests too deep.
    Opaque,
}

#[derive(Clone, Debug)]
pub(super) struct Member {
    pub name: String,
    /// The base classes that it is inherited through, outermost first.
    bases: Vec<String>,
    /// Its C++ declaration.
    pub cpp: String,
    pub ty: Type,
    pub first_bit: u64,
    /// The width of a bit-field.
    pub bits: Option<u64>,
}

impl Member {
    /// The bytes that it touches.
    fn byte_range(&self) -> std::ops::Range<u64> {
        let last_bit = self.first_bit + self.bits.unwrap_or(self.ty.bytes() * 8);
        self.first_bit / 8..last_bit.div_ceil(8)
    }
}
