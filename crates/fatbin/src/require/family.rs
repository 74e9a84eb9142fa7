//! The types that have each group of methods. One list for all would let a user's trait add a
//! `volume` to an array.

use super::callee::Receiver;
use crate::types::{Bf16, Bool, DevicePtr, F8E4M3, F8E5M2, F16, TensorMap, Texture, Word};
use crate::{Buffer, Dim, Limits, Pinned, Shape, View, ViewMut};
use std::borrow::Cow;
use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque, btree_set, hash_set};
use std::collections::{btree_map, hash_map, vec_deque};
use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::ops::{Range, RangeFrom, RangeInclusive, RangeTo, RangeToInclusive};
use std::{iter, option, rc::Rc, slice, sync::Arc};

macro_rules! family {
    ($(#[$doc:meta])* $name:ident: $([$($generics:tt)*] $($type:ty),*;)*) => {
        $(#[$doc])*
        pub struct $name;

        $(family!(@each $name [$($generics)*] $($type),*);)*
        family!(@each $name [T: Receiver<$name> + ?Sized] &T, &mut T, Box<T>, Rc<T>, Arc<T>);
        family!(@each $name [T: Receiver<$name> + ToOwned + ?Sized] Cow<'_, T>);
    };
    (@each $name:ident $generics:tt $($type:ty),*) => {$(family!(@one $name $generics $type);)*};
    (@one $name:ident [$($generics:tt)*] $type:ty) => {
        impl<$($generics)*> Receiver<$name> for $type {}
    };
}

family! {
    /// With `len` or `get`.
    Collection:
    [] str, String, NonZeroU32, NonZeroU64, NonZeroUsize, Bool, Shape;
    [T] [T], Vec<T>, VecDeque<T>, BTreeSet<T>, Cell<T>, slice::Iter<'_, T>;
    [T] Range<T>, RangeInclusive<T>, RangeFrom<T>, RangeTo<T>, RangeToInclusive<T>;
    [T] View<'_, T>, ViewMut<'_, T>, Buffer<T>, Pinned<T>;
    [T, const N: usize] [T; N];
    [K, V] BTreeMap<K, V>, HashSet<K, V>;
    [K, V, S] HashMap<K, V, S>;
}

family! {
    /// With `any` or `copied`.
    Iterable:
    [T] slice::Iter<'_, T>, option::Iter<'_, T>, vec_deque::Iter<'_, T>, iter::Copied<T>;
    [T] btree_set::Iter<'_, T>, hash_set::Iter<'_, T>, Range<T>, RangeInclusive<T>, Option<T>;
    [A, B] btree_map::Iter<'_, A, B>, hash_map::Iter<'_, A, B>, Result<A, B>;
}

family! {
    /// With `as_ref` or `iter`.
    Lender:
    [] str, String;
    [T] [T], Vec<T>, VecDeque<T>, BTreeSet<T>, Pinned<T>, Option<T>;
    [T, const N: usize] [T; N];
    [A, B] BTreeMap<A, B>, HashSet<A, B>, Result<A, B>;
    [K, V, S] HashMap<K, V, S>;
}

family! {
    /// With `checked_mul` or `is_nan`, or taken by `try_from`.
    Number:
    [] u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, bool, char;
    [] NonZeroU32, NonZeroU64, NonZeroUsize, f32, f64, F16, Bf16, F8E4M3, F8E5M2;
}

family! {
    /// With `is_some` or `is_ok`.
    Optional:
    [T] Option<T>;
    [T, E] Result<T, E>;
}

family! {
    /// With `address` or `grid`.
    Ours:
    [] Limits, Shape, Dim, Word<'_>, Texture<'_>, TensorMap<'_>;
    [T] View<'_, T>, ViewMut<'_, T>, Buffer<T>, Pinned<T>, DevicePtr<T>;
    [T: ?Sized] *const T, *mut T;
}

family! {
    /// With `unwrap`.
    Wrapper:
    [T] Option<T>;
    [T, E] Result<T, E>;
}
