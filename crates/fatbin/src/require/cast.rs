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

    /// Takes one value, cast both to this type and to `i128`.
    fn cast(self, exact: i128) -> Self::Widened;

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

macro_rules! integers {
    ($($type:ty)*) => {$(
        impl Target for $type {
            type Widened = Wide;

            #[inline]
            fn cast(self, exact: i128) -> Wide {
                Wide::of(exact).within::<Self>()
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
            fn cast(self, _: i128) -> f64 {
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
