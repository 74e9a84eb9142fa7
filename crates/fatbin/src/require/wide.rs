//! Arithmetic on sizes that cannot wrap.

use crate::extent::Integer;
use std::cmp::Ordering;
use std::{fmt, ops};

/// An exact number, and the gravest thing that went wrong in computing it.
#[derive(Clone, Copy, Debug)]
pub struct Wide {
    number: i128,
    flaw: Option<Flaw>,
}

#[derive(Clone, Copy, Debug)]
enum Flaw {
    /// An operand or a partial result was this negative number. The result is still exact.
    Negative(i128),
    /// This number was cast to a type that cannot hold it.
    Cut(i128),
    /// An overflow, a division by zero, or a NaN.
    Undefined,
}

impl Wide {
    pub(super) const UNDEFINED: Self = Self {
        number: 0,
        flaw: Some(Flaw::Undefined),
    };

    /// This number.
    #[inline]
    pub fn of(number: i128) -> Self {
        let flaw = (number < 0).then_some(Flaw::Negative(number));
        Self { number, flaw }
    }

    #[inline]
    fn apply(self, other: Self, operation: impl FnOnce(i128, i128) -> Option<i128>) -> Self {
        let result = operation(self.number, other.number).map_or(Self::UNDEFINED, Self::of);
        let graver = |first, second| match (first, second) {
            (None, _) | (Some(Flaw::Negative(_)), Some(Flaw::Cut(_) | Flaw::Undefined)) => second,
            _ => first,
        };
        let flaw = graver(graver(self.flaw, other.flaw), result.flaw);
        Self { flaw, ..result }
    }

    #[inline]
    pub(super) fn number(self) -> i128 {
        self.number
    }

    #[inline]
    pub(super) fn is_spoilt(self) -> bool {
        self.flaw.is_some()
    }

    /// The same, where a negative number is no flaw.
    #[inline]
    pub(super) fn signed(self) -> Self {
        let flaw = self.flaw.filter(|flaw| !matches!(flaw, Flaw::Negative(_)));
        Self { flaw, ..self }
    }

    /// The same, with a flaw unless a `T` can hold it.
    #[inline]
    pub(super) fn within<T: TryFrom<i128>>(self) -> Self {
        let is_cut = T::try_from(self.number).is_err() && !self.signed().is_spoilt();
        let flaw = is_cut.then_some(Flaw::Cut(self.number)).or(self.flaw);
        Self { flaw, ..self }
    }
}

#[allow(missing_docs, reason = "each is the integers' method of its name")]
impl Wide {
    #[inline]
    pub fn div_ceil(self, divisor: Self) -> Self {
        self.apply(divisor, |a, b| {
            let quotient = a.checked_div(b)?;
            Some(quotient + i128::from(a % b != 0 && (a < 0) == (b < 0)))
        })
    }

    #[inline]
    pub fn next_multiple_of(self, step: Self) -> Self {
        self.div_ceil(step) * step
    }

    #[inline]
    pub fn min(self, other: Self) -> Self {
        self.apply(other, |a, b| Some(a.min(b)))
    }

    #[inline]
    pub fn max(self, other: Self) -> Self {
        self.apply(other, |a, b| Some(a.max(b)))
    }

    #[inline]
    pub fn clamp(self, least: Self, most: Self) -> Self {
        self.max(least).min(most)
    }

    #[inline]
    pub fn pow(self, exponent: Self) -> Self {
        self.apply(exponent, |a, b| a.checked_pow(b.try_into().ok()?))
    }

    #[inline]
    pub fn next_power_of_two(self) -> Self {
        self.apply(self, |a, _| {
            u128::try_from(a).ok()?.next_power_of_two().try_into().ok()
        })
    }

    #[inline]
    pub fn abs(self) -> Self {
        self.apply(self, |a, _| a.checked_abs())
    }

    #[inline]
    pub fn unsigned_abs(self) -> Self {
        self.abs()
    }

    #[inline]
    pub fn abs_diff(self, other: Self) -> Self {
        (self - other).signed().abs()
    }

    #[inline]
    pub fn saturating_add(self, other: Self) -> Self {
        self + other
    }

    #[inline]
    pub fn saturating_sub(self, other: Self) -> Self {
        self.max(other) - other
    }

    #[inline]
    pub fn saturating_mul(self, other: Self) -> Self {
        self * other
    }

    #[inline]
    pub fn is_power_of_two(self) -> bool {
        self.number.count_ones() == 1
    }

    #[inline]
    pub fn is_multiple_of(self, other: Self) -> bool {
        self.number.checked_rem(other.number).unwrap_or(self.number) == 0
    }
}

impl PartialEq for Wide {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        self.number == other.number
    }
}

impl PartialOrd for Wide {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.number.partial_cmp(&other.number)
    }
}

impl ops::Neg for Wide {
    type Output = Self;

    #[inline]
    fn neg(self) -> Self {
        Self::of(0) - self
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
    Shr shr |a, bits| (bits >= 0).then(|| a >> bits.min(127));
    BitAnd bitand |a, b| Some(a & b);
    BitOr bitor |a, b| Some(a | b);
    BitXor bitxor |a, b| Some(a ^ b);
}

impl fmt::Display for Wide {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.flaw {
            None => self.number.fmt(f),
            Some(Flaw::Negative(number)) => {
                write!(f, "no size: it comes to {number}, or has that in it")
            }
            Some(Flaw::Cut(number)) => {
                write!(
                    f,
                    "no size: it casts {number} to a type that cannot hold it"
                )
            }
            Some(Flaw::Undefined) => {
                f.write_str("no size: it overflows, divides by zero or is NaN")
            }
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
        Wide::of(self.widen())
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
other_operands!(f32 => f64, f64 => f64, bool => bool,);

/// A method such as `min` can be called on a reference.
macro_rules! references {
    ($($type:ty)*) => {$(
        impl Operand for &$type {
            type Widened = <$type as Operand>::Widened;

            #[inline]
            fn operand(self) -> Self::Widened {
                (*self).operand()
            }
        }
    )*};
}
references!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64 bool);
