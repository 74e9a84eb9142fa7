//! Arithmetic on sizes that cannot wrap.

use std::{fmt, ops};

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

/// A size, or the first thing that went wrong in computing it. Only sizes are ever compared.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Wide {
    /// A number that is not negative.
    Size(i128),
    /// An operand or a partial result was this negative number.
    Negative(i128),
    /// An overflow, or a division by zero.
    Undefined,
}

impl Wide {
    #[inline]
    fn of(number: Option<i128>) -> Self {
        match number {
            Some(size @ 0..) => Self::Size(size),
            Some(negative) => Self::Negative(negative),
            None => Self::Undefined,
        }
    }

    #[inline]
    fn apply(self, other: Self, operation: impl FnOnce(i128, i128) -> Option<i128>) -> Self {
        match (self, other) {
            (Self::Size(left), Self::Size(right)) => Self::of(operation(left, right)),
            (Self::Size(_), spoilt) | (spoilt, _) => spoilt,
        }
    }

    #[inline]
    pub(super) fn is_spoilt(self) -> bool {
        !matches!(self, Self::Size(_))
    }

    /// Divides, and rounds up.
    #[inline]
    pub fn div_ceil(self, divisor: impl Integer) -> Self {
        self.apply(divisor.operand(), |a, b| {
            Some(a.checked_div(b)? + i128::from(a % b != 0))
        })
    }

    /// Rounds up to a multiple of `step`.
    #[inline]
    pub fn next_multiple_of(self, step: impl Integer) -> Self {
        self.div_ceil(step) * step.operand()
    }

    /// The smaller of the two.
    #[inline]
    pub fn min(self, other: impl Integer) -> Self {
        self.apply(other.operand(), |a, b| Some(a.min(b)))
    }

    /// The larger of the two.
    #[inline]
    pub fn max(self, other: impl Integer) -> Self {
        self.apply(other.operand(), |a, b| Some(a.max(b)))
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $operation:expr;)*) => {$(
        impl ops::$trait for Wide {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                self.apply(other, $operation)
            }
        }
    )*};
}
operators! {
    Add add i128::checked_add;
    Sub sub i128::checked_sub;
    Mul mul i128::checked_mul;
    Div div i128::checked_div;
    Rem rem i128::checked_rem;
    Shl shl |a, bits| a.checked_mul(2_i128.checked_pow(bits.try_into().ok()?)?);
    Shr shr |a, bits| Some(a >> bits.min(127));
    BitAnd bitand |a, b| Some(a & b);
}

impl fmt::Display for Wide {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Size(size) => size.fmt(f),
            Self::Negative(number) => write!(f, "no size: it comes to {number}, or has that in it"),
            Self::Undefined => f.write_str("no size: it overflows, or divides by zero"),
        }
    }
}

/// What [`require!`](crate::require) can compute with.
#[diagnostic::on_unimplemented(
    message = "`require!` works on integers, floats and `bool`, not on `{Self}`"
)]
pub trait Operand {
    /// What it is computed as.
    type Widened;

    /// Widens it.
    fn operand(self) -> Self::Widened;
}

impl<T: Integer> Operand for T {
    type Widened = Wide;

    #[inline]
    fn operand(self) -> Wide {
        Wide::of(Some(self.widen()))
    }
}

macro_rules! other_operands {
    ($($type:ty => $widened:ty,)*) => {$(
        impl Operand for $type {
            type Widened = $widened;

            #[inline]
            fn operand(self) -> $widened {
                self.into()
            }
        }
    )*};
}
other_operands!(Wide => Wide, f32 => f64, f64 => f64, bool => bool,);
