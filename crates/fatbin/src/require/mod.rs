//! [`require!`](crate::require) and [`size!`](crate::size). The other public items here are only
//! for their expansions.

mod callee;
mod cast;
pub mod family;
mod trace;
mod wide;

pub use callee::{Genuine, known, standard};
pub use cast::{Probe, Target, convert};
pub use fatbin_macros::widen;
pub use trace::{Comparable, Trace};
pub use wide::{Operand, Wide};

/// Returns an error from the enclosing function unless a condition on sizes holds.
///
/// The operands may be of different integer types. Each is widened before any arithmetic, so
/// nothing wraps, in release builds too. An overflow of 127 bits, a division by zero, a cast that
/// changes a number, or a negative size is an error. The error shows the values of both sides.
/// A message may follow, as in `assert!`, and then stands in place of the condition's text.
///
/// ```
/// fn check(a: &[f32], bias: &[f32], m: i32, k: u32) -> fatbin::Result<()> {
///     fatbin::require!(a.len() >= m * k);
///     fatbin::require!(bias.is_empty() || bias.len() == m, "give a bias for each of the {m} rows");
///     fatbin::require!(k % 4 == 0 && (m * k).div_ceil(4) <= i32::MAX);
///     Ok(())
/// }
/// assert!(check(&[0.0; 8], &[], 2, 4).is_ok());
/// assert!(check(&[0.0; 8], &[], 1 << 16, 1 << 16).is_err()); // would wrap to 0 in 32 bits
/// assert!(check(&[0.0; 8], &[], -2, 4).is_err());
/// ```
///
/// # What it accepts
///
/// | Kind | Forms |
/// |---|---|
/// | Values | literals, variables, constants, fields, `a[i]`, `a[i..j]`, `*p`, `x?`, `size!(m * k)?` |
/// | Operators | comparisons, `&&`, `\|\|`, `!`, `+ - * / % << >> & \| ^`, brackets, `if`-`else` |
/// | Casts | `as`, `u64::from`, `usize::try_from` |
/// | Arithmetic | `min`, `max`, `clamp`, `div_ceil`, `next_multiple_of`, `pow`, `next_power_of_two`, `abs`, `unsigned_abs`, `abs_diff`, `is_multiple_of`, `is_power_of_two`, `saturating_sub`; `saturating_add` and `saturating_mul`, which are exact here |
/// | Of a value | `checked_add`, `checked_sub`, `checked_mul`, `checked_div`, `count_ones`, `leading_zeros`, `trailing_zeros`, `ilog2`, `isqrt`, `is_positive`, `is_negative`, `is_finite`, `is_infinite`, `is_nan`, `size_of`, `align_of`, `black_box`, `matches!` |
/// | Slices and options | `len`, `is_empty`, `contains`, `iter`, `first`, `last`, `get`, `copied`, `as_ref`, `as_slice`, `is_some`, `is_none`, `is_ok`, `is_err`, `unwrap`, `unwrap_or` unless it would hide an overflow, `expect`, `ok_or` |
/// | With a condition in a closure | `all`, `any`, `is_some_and`, `is_none_or`, `map_or` |
/// | This crate's | `is_null`, `address`, `view`, `bits`, `readable_bytes`, `writable_bytes`, `is_writable`, `element_bytes`, `size`, `tile`, `to_f32`, `grid`, `block`, `volume`, and the methods of [`Limits`](crate::Limits) |
///
/// These may arrive through a macro of yours. Floats are computed as `f64`. Any other function,
/// method or macro could wrap inside, so it does not compile. Nor does arithmetic in an index, or
/// a function or method of your own that has one of these names:
///
/// ```compile_fail
/// fn check(len: usize, sides: [u32; 2]) -> fatbin::Result<()> {
///     fatbin::require!(len >= sides.iter().product::<u32>());
///     Ok(())
/// }
/// ```
///
/// # Negative numbers
///
/// An integer is taken for a size, so a negative one fails the whole condition. It may be negative
/// where it is compared with a negative number. After `>= -1`, `== -1`, `< 0` and the like, it may
/// be in the same condition's comparisons with constants too.
///
/// ```
/// fn check(stride: i32) -> fatbin::Result<()> {
///     fatbin::require!(stride >= -1 && stride <= 1);
///     Ok(())
/// }
/// assert!(check(-1).is_ok() && check(-2).is_err());
/// ```
#[macro_export]
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        $crate::__require!(rejection(::core::format_args!($($message)+)) unless $condition)
    };
    ($($condition:tt)+) => {
        $crate::__require!(error(::core::stringify!($($condition)+)) unless $($condition)+)
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __require {
    ($error:ident $words:tt unless $($condition:tt)+) => {{
        let trace = $crate::require::Trace::default();
        let holds: bool = $crate::require::widen!($crate trace $($condition)+);
        if !holds || trace.is_spoilt() {
            let error = trace.$error $words;
            return ::core::result::Result::Err(::core::convert::From::from(error));
        }
    }};
}

/// Computes a size without wrapping, as a [`Result`](crate::Result)`<usize>`.
///
/// It accepts what [`require!`] does. Use it for a [`Shape`](crate::Shape), for shared memory and
/// for the length of a buffer, where Rust's own `*` would wrap in a release build.
///
/// ```
/// use fatbin::{Shape, size};
///
/// let (m, k) = (65_536_u32, 65_536_i32);
/// let shape = Shape::linear(size!(m * k)?)?.shared_bytes(size!(256 * size_of::<f32>())?);
/// assert_eq!(shape.grid().x, 1 << 24);
/// assert!(size!(m - k - 1).is_err());
/// # Ok::<(), fatbin::Error>(())
/// ```
#[macro_export]
macro_rules! size {
    // How `require!` tells this macro from another of its name.
    (@genuine) => { $crate::require::Genuine };
    ($($size:tt)+) => {{
        let trace = $crate::require::Trace::default();
        let size: $crate::require::Wide = $crate::require::widen!($crate trace $($size)+);
        trace.size(
            (::core::stringify!($($size)+), size),
            ::core::concat!("0 <= ", ::core::stringify!($($size)+), " <= usize::MAX"),
        )
    }};
}
