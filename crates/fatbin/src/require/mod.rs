//! The [`require!`](crate::require) macro. The other public items here are only for its expansion.

mod trace;
mod wide;

pub use trace::Trace;
pub use wide::{Integer, Operand, Wide};

/// Returns an error from the enclosing function unless a condition on sizes holds.
///
/// The operands may be of different integer types. Each is widened before any arithmetic, so
/// nothing wraps, in release builds too. A negative value anywhere, an overflow of 127 bits or a
/// division by zero is an error. The error shows the values of both sides.
///
/// ```
/// fn check(a: &[f32], bias: &[f32], m: i32, k: u32) -> fatbin::Result<()> {
///     fatbin::require!(a.len() >= m * k);
///     fatbin::require!(bias.is_empty() || bias.len() == m);
///     fatbin::require!(k % 4 == 0 && (m * k).div_ceil(4) <= i32::MAX);
///     Ok(())
/// }
/// assert!(check(&[0.0; 8], &[], 2, 4).is_ok());
/// assert!(check(&[0.0; 8], &[], 1 << 16, 1 << 16).is_err()); // would wrap to 0 in 32 bits
/// assert!(check(&[0.0; 8], &[], -2, 4).is_err());
///
/// fn padded(len: usize, n: u32) -> fatbin::Result<()> {
///     fatbin::require!(len >= n.next_multiple_of(4));
///     Ok(())
/// }
/// assert!(padded(8, 5).is_ok() && padded(8, u32::MAX - 1).is_err());
/// ```
///
/// It understands comparisons, `&&`, `||`, `!`, parentheses, `+ - * / % << >> &`, and `div_ceil`,
/// `next_multiple_of`, `min` and `max` after parentheses. Floats are compared as `f64`.
/// Arithmetic in a call's arguments, an index or a block could not be widened, and neither could
/// `pow`, `next_power_of_two`, `product`, `sum` or `abs`, so these do not compile:
///
/// ```compile_fail
/// fn check(len: usize, m: usize, k: usize) -> fatbin::Result<()> {
///     fatbin::require!(len >= m.max(m * k));
///     Ok(())
/// }
/// ```
///
/// ```compile_fail
/// fn check(len: usize, side: u32) -> fatbin::Result<()> {
///     fatbin::require!(len >= side.pow(2));
///     Ok(())
/// }
/// ```
///
/// ```compile_fail
/// fn check(len: usize, m: u32, k: u32) -> fatbin::Result<()> {
///     fatbin::require!(len >= { m * k });
///     Ok(())
/// }
/// ```
#[macro_export]
macro_rules! require {
    ($($condition:tt)+) => {{
        let trace = $crate::require::Trace::default();
        let holds: bool = $crate::__require!(trace [] [] [{}] [] $($condition)+);
        if !holds || trace.is_spoilt() {
            let error = trace.error(::core::stringify!($($condition)+));
            return ::core::result::Result::Err(::core::convert::From::from(error));
        }
    }};
}

/// Rewrites a condition, a few tokens at a time. The state is the trace, then in brackets: the
/// finished comparisons, the left side and operator of this one, the current side, and the
/// current operand. A side and an operand are each `{text as written} code`.
#[doc(hidden)]
#[macro_export]
macro_rules! __require {
    // The start of an operand.
    ($t:ident $done:tt $left:tt [{$($s:tt)*} $($side:tt)*] [] ! $($rest:tt)+) => {
        $crate::__require!($t $done $left [{$($s)* !} $($side)* !] [] $($rest)+)
    };
    ($t:ident $done:tt $left:tt $side:tt [] ($($group:tt)+) $($rest:tt)*) => {
        $crate::__require!($t $done $left $side [{($($group)+)} ($crate::__require!($t [] [] [{}] [] $($group)+))] $($rest)*)
    };
    ($t:ident $done:tt $left:tt $side:tt [] $first:tt $($rest:tt)*) => {{
        $crate::__require_no_arithmetic!(@inside $first);
        $crate::__require!($t $done $left $side [{$first} $first] $($rest)*)
    }};

    // What ends an operand.
    ($t:ident $done:tt $left:tt $side:tt $operand:tt $(,)?) => { $crate::__require!(@join $t $done $left $side $operand) };
    ($t:ident $done:tt $left:tt $side:tt $operand:tt && $($rest:tt)+) => { $crate::__require!(@join $t $done $left $side $operand && $($rest)+) };
    ($t:ident $done:tt $left:tt $side:tt $operand:tt || $($rest:tt)+) => { $crate::__require!(@join $t $done $left $side $operand || $($rest)+) };
    ($t:ident $done:tt [] $side:tt $operand:tt == $($rest:tt)+) => { $crate::__require!(@compare $t $done $side $operand == $($rest)+) };
    ($t:ident $done:tt [] $side:tt $operand:tt != $($rest:tt)+) => { $crate::__require!(@compare $t $done $side $operand != $($rest)+) };
    ($t:ident $done:tt [] $side:tt $operand:tt <= $($rest:tt)+) => { $crate::__require!(@compare $t $done $side $operand <= $($rest)+) };
    ($t:ident $done:tt [] $side:tt $operand:tt >= $($rest:tt)+) => { $crate::__require!(@compare $t $done $side $operand >= $($rest)+) };
    ($t:ident $done:tt [] $side:tt $operand:tt < $($rest:tt)+) => { $crate::__require!(@compare $t $done $side $operand < $($rest)+) };
    ($t:ident $done:tt [] $side:tt $operand:tt > $($rest:tt)+) => { $crate::__require!(@compare $t $done $side $operand > $($rest)+) };
    ($t:ident $done:tt $left:tt $side:tt $operand:tt + $($rest:tt)+) => { $crate::__require!(@apply $t $done $left $side $operand + $($rest)+) };
    ($t:ident $done:tt $left:tt $side:tt $operand:tt - $($rest:tt)+) => { $crate::__require!(@apply $t $done $left $side $operand - $($rest)+) };
    ($t:ident $done:tt $left:tt $side:tt $operand:tt * $($rest:tt)+) => { $crate::__require!(@apply $t $done $left $side $operand * $($rest)+) };
    ($t:ident $done:tt $left:tt $side:tt $operand:tt / $($rest:tt)+) => { $crate::__require!(@apply $t $done $left $side $operand / $($rest)+) };
    ($t:ident $done:tt $left:tt $side:tt $operand:tt % $($rest:tt)+) => { $crate::__require!(@apply $t $done $left $side $operand % $($rest)+) };
    ($t:ident $done:tt $left:tt $side:tt $operand:tt << $($rest:tt)+) => { $crate::__require!(@apply $t $done $left $side $operand << $($rest)+) };
    ($t:ident $done:tt $left:tt $side:tt $operand:tt >> $($rest:tt)+) => { $crate::__require!(@apply $t $done $left $side $operand >> $($rest)+) };
    ($t:ident $done:tt $left:tt $side:tt $operand:tt & $($rest:tt)+) => { $crate::__require!(@apply $t $done $left $side $operand & $($rest)+) };
    // These two are not implemented for widened values. Left in an operand, they would bind too tightly.
    ($t:ident $done:tt $left:tt $side:tt $operand:tt | $($rest:tt)+) => { $crate::__require!(@apply $t $done $left $side $operand | $($rest)+) };
    ($t:ident $done:tt $left:tt $side:tt $operand:tt ^ $($rest:tt)+) => { $crate::__require!(@apply $t $done $left $side $operand ^ $($rest)+) };

    // What continues an operand.
    ($t:ident $done:tt $left:tt $side:tt [{$($o:tt)*} $($operand:tt)*] . next_multiple_of $step:tt $($rest:tt)*) => {{
        $crate::__require_no_arithmetic!($step);
        $crate::__require!($t $done $left $side [{$($o)*.next_multiple_of $step} $crate::require::Operand::operand($($operand)*).next_multiple_of $step] $($rest)*)
    }};
    ($t:ident $done:tt $left:tt $side:tt [{$($o:tt)*} $($operand:tt)*] . $method:tt $(::<$type:ty>)? ($($argument:tt)*) $($rest:tt)*) => {{
        $crate::__require_no_arithmetic!(@method $method);
        $crate::__require_no_arithmetic!(($($argument)*));
        $crate::__require!($t $done $left $side [{$($o)*.$method$(::<$type>)?($($argument)*)} $($operand)*.$method$(::<$type>)?($($argument)*)] $($rest)*)
    }};
    ($t:ident $done:tt $left:tt $side:tt [{$($o:tt)*} $($operand:tt)*] . $field:tt $($rest:tt)*) => {
        $crate::__require!($t $done $left $side [{$($o)*.$field} $($operand)*.$field] $($rest)*)
    };
    ($t:ident $done:tt $left:tt $side:tt [{$($o:tt)*} $($operand:tt)*] ::<$type:ty> $($rest:tt)*) => {
        $crate::__require!($t $done $left $side [{$($o)*::<$type>} $($operand)*::<$type>] $($rest)*)
    };
    ($t:ident $done:tt $left:tt $side:tt [{$($o:tt)*} $($operand:tt)*] $next:tt $($rest:tt)*) => {{
        $crate::__require_no_arithmetic!($next);
        $crate::__require!($t $done $left $side [{$($o)* $next} $($operand)* $next] $($rest)*)
    }};

    (@apply $t:ident $done:tt $left:tt [{$($s:tt)*} $($side:tt)*] [{$($o:tt)*} $($operand:tt)*] $op:tt $($rest:tt)+) => {
        $crate::__require!($t $done $left [{$($s)* $($o)* $op} $($side)* $crate::require::Operand::operand($($operand)*) $op] [] $($rest)+)
    };
    (@compare $t:ident $done:tt [{$($s:tt)*} $($side:tt)*] [{$($o:tt)*} $($operand:tt)*] $op:tt $($rest:tt)+) => {
        $crate::__require!($t $done [{$($s)* $($o)*} {$($side)* $crate::require::Operand::operand($($operand)*)} $op] [{}] [] $($rest)+)
    };
    (@join $t:ident [$($done:tt)*] [] [$text:tt $($side:tt)*] [$o:tt $($operand:tt)*] $($op:tt $($rest:tt)+)?) => {
        $crate::__require!(@next $t [$($done)* $($side)* $crate::require::Operand::operand($($operand)*)] $($op $($rest)+)?)
    };
    (@join $t:ident [$($done:tt)*] [{$($l:tt)*} {$($left:tt)*} $compare:tt] [{$($s:tt)*} $($side:tt)*] [{$($o:tt)*} $($operand:tt)*] $($op:tt $($rest:tt)+)?) => {
        $crate::__require!(@next $t [$($done)* $t.compare(
            (::core::stringify!($($l)*), $($left)*),
            (::core::stringify!($($s)* $($o)*), $($side)* $crate::require::Operand::operand($($operand)*)),
            |left, right| left $compare right,
        )] $($op $($rest)+)?)
    };
    (@next $t:ident [$($done:tt)*]) => { $($done)* };
    (@next $t:ident [$($done:tt)*] $op:tt $($rest:tt)+) => { $crate::__require!($t [$($done)* $op] [] [{}] [] $($rest)+) };
}

/// Refuses arithmetic that could wrap, anywhere in the given tokens.
#[doc(hidden)]
#[macro_export]
macro_rules! __require_no_arithmetic {
    (+) => { $crate::__require_no_arithmetic!(<<); };
    (-) => { $crate::__require_no_arithmetic!(<<); };
    (*) => { $crate::__require_no_arithmetic!(<<); };
    (pow) => { $crate::__require_no_arithmetic!(<<); };
    (next_power_of_two) => { $crate::__require_no_arithmetic!(<<); };
    (next_multiple_of) => { $crate::__require_no_arithmetic!(<<); };
    // These could be the names of fields too.
    (@method product) => { $crate::__require_no_arithmetic!(<<); };
    (@method sum) => { $crate::__require_no_arithmetic!(<<); };
    (@method abs) => { $crate::__require_no_arithmetic!(<<); };
    (@method $other:tt) => { $crate::__require_no_arithmetic!($other); };
    // At the start of an operand, `-` and `*` are no arithmetic, but a block may hold some.
    (@inside {$($inner:tt)*}) => { $($crate::__require_no_arithmetic!($inner);)* };
    (@inside [$($inner:tt)*]) => { $($crate::__require_no_arithmetic!($inner);)* };
    (@inside $other:tt) => {};
    (<<) => {
        ::core::compile_error!("`require!` cannot widen arithmetic inside a call or an index: compute it first, with checked arithmetic");
    };
    (($($inner:tt)*)) => { $($crate::__require_no_arithmetic!($inner);)* };
    ([$($inner:tt)*]) => { $($crate::__require_no_arithmetic!($inner);)* };
    ({$($inner:tt)*}) => { $($crate::__require_no_arithmetic!($inner);)* };
    ($other:tt) => {};
}
