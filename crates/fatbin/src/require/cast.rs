//! Casts that fail the condition where `as` would change a number.

use super::trace::Value;
use super::{Comparable, Trace, Wide};

/// A type that can stand after `as`.
#[diagnostic::on_unimplemented(
    message = "`require!` casts to integers and floats, not to `{Self}`"
)]
pub trait Target {
    /// What it is computed as.
    type Widened;

    /// Takes one value, cast both to this type and to `i128`, which makes 0 of a NaN.
    fn cast(self, exact: i128, is_nan: bool) -> Self::Widened;

    /// Takes a computed value, which is written as `text`.
    fn convert(value: Value, trace: &Trace, text: &'static str) -> Self::Widened;
}

/// Casts a computed `value`, which is written as `text`.
#[inline]
pub fn convert<T: Target, V: Comparable>(
    value: V,
    trace: &Trace,
    text: &'static str,
) -> T::Widened {
    T::convert(value.value(), trace, text)
}

/// Finds a NaN in a value of any type. For one that cannot be compared, such as an enum, the call
/// falls through `Deref` to `Incomparable`.
pub struct Probe<'a, T>(pub &'a T);

impl<T: PartialEq> Probe<'_, T> {
    /// Whether the value differs from itself.
    #[inline]
    pub fn is_nan(&self) -> bool {
        self.0.ne(self.0)
    }
}

impl<T> std::ops::Deref for Probe<'_, T> {
    type Target = Incomparable;

    #[inline]
    fn deref(&self) -> &Incomparable {
        &Incomparable
    }
}

pub struct Incomparable;

impl Incomparable {
    #[inline]
    pub fn is_nan(&self) -> bool {
        false
    }
}

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Target for $type {
            type Widened = Wide;

            #[inline]
            fn cast(self, exact: i128, is_nan: bool) -> Wide {
                if is_nan { Wide::UNDEFINED } else { Wide::of(exact).within::<Self>() }
            }

            #[inline]
            fn convert(value: Value, _: &Trace, _: &'static str) -> Wide {
                let number = match value {
                    Value::Size(size) => size,
                    Value::Float(float) if float.is_nan() => Wide::UNDEFINED,
                    Value::Float(float) => Wide::of(float as i128),
                    Value::Truth(truth) => Wide::of(truth.into()),
                };
                number.within::<Self>()
            }
        }
    )*};
}
integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

macro_rules! floats {
    ($($type:ty)*) => {$(
        impl Target for $type {
            type Widened = f64;

            #[inline]
            fn cast(self, _: i128, _: bool) -> f64 {
                self.into()
            }

            #[inline]
            fn convert(value: Value, trace: &Trace, text: &'static str) -> f64 {
                f64::from(match value {
                    Value::Size(size) => trace.checked(text, size).number() as Self,
                    Value::Float(float) => float as Self,
                    Value::Truth(truth) => u8::from(truth).into(),
                })
            }
        }
    )*};
}
floats!(f32 f64);
