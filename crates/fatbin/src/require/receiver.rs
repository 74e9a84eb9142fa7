//! A method is known by its name, so its receiver must be known too: a user's own `len` could wrap.

use crate::types::{Bool, DevicePtr, Word};
use crate::{Buffer, Dim, Limits, Pinned, Shape, View, ViewMut};
use std::cell::Cell;
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::{rc::Rc, sync::Arc};

/// A type whose listed methods do no arithmetic that could wrap.
#[diagnostic::on_unimplemented(
    message = "`require!` and `size!` cannot check a method of `{Self}`",
    note = "write sizes out with `+`, `-`, `*` and `/`, which cannot wrap here. If it hides no \
            arithmetic, give its value a name with `let` first"
)]
pub trait Receiver {}

/// Gives `receiver` back, if it compiles.
#[inline(always)]
pub fn known<T: Receiver + ?Sized>(receiver: &T) -> &T {
    receiver
}

macro_rules! receivers {
    ($([$($generics:tt)*] $($type:ty),*;)*) => {$(
        receivers!(@each [$($generics)*] $($type),*);
    )*};
    (@each $generics:tt $($type:ty),*) => {$(receivers!(@one $generics $type);)*};
    (@one [$($generics:tt)*] $type:ty) => { impl<$($generics)*> Receiver for $type {} };
}
receivers! {
    [] str, String, u128, NonZeroU32, NonZeroU64, NonZeroUsize;
    [] Limits, Shape, Dim, Word<'_>, Bool;
    [T] [T], Vec<T>, VecDeque<T>, Cell<T>, std::slice::Iter<'_, T>;
    [T] View<'_, T>, ViewMut<'_, T>, Buffer<T>, Pinned<T>, DevicePtr<T>;
    [T, const N: usize] [T; N];
    [K, V] BTreeMap<K, V>;
    [K, V, S] HashMap<K, V, S>;
    [T: Receiver + ?Sized] &T, &mut T, Box<T>, Rc<T>, Arc<T>;
    [] u8, u16, u32, u64, usize, i8, i16, i32, i64, isize;
}
