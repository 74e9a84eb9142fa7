//! A call is known by its name, so it must be shown to be the right one: a user's `len` could wrap.

/// A type on which the methods that are listed for a [family](super::family) cannot wrap.
#[diagnostic::on_unimplemented(
    message = "`require!` and `size!` cannot check a method of `{Self}`",
    note = "write sizes out with `+`, `-`, `*` and `/`, which cannot wrap here. If it hides no \
            arithmetic, give its value a name with `let` first"
)]
pub trait Receiver<Family> {}

/// Gives `receiver` back, if it compiles.
#[inline(always)]
pub fn known<T: Receiver<F>, F>(receiver: T, _: F) -> T {
    receiver
}

/// Each function has a type of its own, so this holds only for a pair of one function.
#[diagnostic::on_unimplemented(
    message = "`require!` and `size!` cannot check a function of yours, whatever its name",
    note = "if it hides no arithmetic, give its value a name with `let` first"
)]
pub trait Same {}

impl<F> Same for (F, F) {}

/// Gives `functions` back, if it compiles.
#[inline(always)]
pub fn standard<P: Same>(functions: P) -> P {
    functions
}

/// What `size!` answers with, and another macro of that name cannot.
pub struct Genuine;
