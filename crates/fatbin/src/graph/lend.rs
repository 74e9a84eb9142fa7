//! How a replay borrows the memory that its graph uses.

use crate::order::{Access, is_covered};
use crate::queue::tape::Need;
use crate::queue::{Key, Region};
use crate::{Buffer, DynamicKernel, GraphError, Pitched, Result, View, ViewMut};
use std::collections::{BTreeMap, HashMap, VecDeque};
use std::fmt;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

/// Something that has GPU memory to lend to [`Stream::replay`](crate::Stream::replay): a buffer, a
/// view, or a reference, tuple, collection or struct of such.
///
/// `#[derive(Lend)]` lends each field of a struct, but for those marked `#[lend(skip)]`.
///
/// ```
/// #[derive(fatbin::Lend)]
/// struct Layer<T> {
///     weights: Vec<fatbin::Buffer<T>>,
///     #[lend(skip)]
///     width: usize,
/// }
/// ```
///
/// Lending for writing is as good as a public `view_mut`. A type whose `unsafe` code trusts what its
/// buffer holds must not derive this, and implement only [`lend`](Self::lend).
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no GPU memory to lend",
    note = "lend buffers, views, or tuples of references to them; give a struct `#[derive(fatbin::Lend)]`, and its other fields `#[lend(skip)]`"
)]
pub trait Lend {
    /// Lends each part for reading.
    fn lend<'a>(&'a self, to: &mut Loans<'a>);

    /// Lends each part for writing, if it has that to itself.
    fn lend_mut<'a>(&'a mut self, to: &mut Loans<'a>) {
        Self::lend(self, to);
    }
}

/// The memory that one replay has borrowed. Only pass it on to [`Lend`]'s methods.
pub struct Loans<'a>(Vec<(Key, Region<'a>, Access)>);

impl<'a> Loans<'a> {
    pub(super) fn with_capacity(loans: usize) -> Self {
        Self(Vec::with_capacity(loans))
    }

    #[inline]
    pub(super) fn add(&mut self, region: Region<'a>, access: Access) {
        if let Some(usage) = region.usage {
            self.0.push((usage.key(), region, access));
        }
    }

    /// Sets `found` to the index of a loan for each need, if they are all covered. It holds those of
    /// the last replay, which mostly still fit.
    pub(super) fn meet(&self, needs: &[Need], found: &mut Vec<usize>) -> Result<()> {
        let fits = |(need, &index): (&Need, &usize)| {
            let loan = self.0.get(index).filter(|it| it.0 == need.identity.key());
            is_covered(&need.bytes, need.access, loan.into_iter().map(terms))
        };
        if found.len() == needs.len() && needs.iter().zip(&*found).all(fits) {
            return Ok(());
        }
        let mut sorted = Vec::from_iter(0..self.0.len());
        sorted.sort_unstable_by_key(|&index| (self.0[index].0, self.0[index].1.address));
        found.clear();
        for need in needs {
            let key = need.identity.key();
            let own = &sorted[sorted.partition_point(|&index| self.0[index].0 < key)..];
            let loans = own.iter().map(|&index| &self.0[index]);
            let loans = loans.take_while(|loan| loan.0 == key).map(terms);
            if !is_covered(&need.bytes, need.access, loans) {
                let cause = GraphError::NotLent {
                    address: need.bytes.start,
                    bytes: need.bytes.end - need.bytes.start,
                    writes: need.access == Access::Write,
                    dropped: need.identity.is_dropped(),
                    user: need.user,
                };
                return Err(cause.error());
            }
            found.push(own[0]);
        }
        Ok(())
    }

    /// The memory of `need`, which the loan at `index` meets.
    pub(super) fn region(&self, index: usize, need: &Need) -> Region<'a> {
        Region {
            address: need.bytes.start,
            bytes: (need.bytes.end - need.bytes.start) as usize,
            ..self.0[index].1
        }
    }
}

fn terms((_, region, access): &(Key, Region<'_>, Access)) -> (Range<u64>, Access) {
    (region.range(), *access)
}

impl fmt::Debug for Loans<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} loans", self.0.len())
    }
}

/// Implements it from the expressions for a shared and an exclusive `$it`.
macro_rules! lend {
    (|$it:ident, $to:ident| $([$($generics:tt)*] $type:ty => $shared:expr $(, $exclusive:expr)?;)*) => {$(
        impl<$($generics)*> Lend for $type {
            #[inline]
            fn lend<'a>(&'a self, $to: &mut Loans<'a>) {
                let $it = self;
                $shared
            }
            $(
                #[inline]
                fn lend_mut<'a>(&'a mut self, $to: &mut Loans<'a>) {
                    let $it = self;
                    $exclusive
                }
            )?
        }
    )*};
}

lend! { |it, to|
    [T] View<'_, T> => to.add(it.region(), Access::Read);
    [T] ViewMut<'_, T> => to.add(it.region(), Access::Read), to.add(it.region(), Access::Write);
    [T] Buffer<T> => to.add(it.view().region(), Access::Read), to.add(it.view_mut().region(), Access::Write);
    [] DynamicKernel => it.code().for_each(|code| to.add(code, Access::Read));
    [] () => _ = (it, to);
    [L: Lend + ?Sized] &L => L::lend(it, to);
    [L: Lend + ?Sized] Arc<L> => L::lend(it, to);
    [L: Lend + ?Sized] Rc<L> => L::lend(it, to);
    [L: Lend + ?Sized] &mut L => L::lend(it, to), L::lend_mut(it, to);
    [L: Lend + ?Sized] Box<L> => L::lend(it, to), L::lend_mut(it, to);
    [L: Lend] Pitched<L> => it.memory.lend(to), it.memory.lend_mut(to);
    [L: Lend] [L] => each(it, to), each_mut(it, to);
    [L: Lend, const N: usize] [L; N] => each(it, to), each_mut(it, to);
    [L: Lend] Vec<L> => each(it, to), each_mut(it, to);
    [L: Lend] VecDeque<L> => each(it, to), each_mut(it, to);
    [L: Lend] Option<L> => each(it, to), each_mut(it, to);
    [K, L: Lend] BTreeMap<K, L> => each(it.values(), to), each_mut(it.values_mut(), to);
    [K, L: Lend, S] HashMap<K, L, S> => each(it.values(), to), each_mut(it.values_mut(), to);
}

fn each<'a, L: Lend + 'a>(parts: impl IntoIterator<Item = &'a L>, to: &mut Loans<'a>) {
    parts.into_iter().for_each(|part| L::lend(part, to));
}

fn each_mut<'a, L: Lend + 'a>(parts: impl IntoIterator<Item = &'a mut L>, to: &mut Loans<'a>) {
    parts.into_iter().for_each(|part| L::lend_mut(part, to));
}

macro_rules! tuples {
    ([$($done:tt)*]) => {};
    ([$($part:ident $index:tt)*] $next:ident $next_index:tt $($rest:tt)*) => {
        lend! { |it, to|
            [$($part: Lend,)* $next: Lend] ($($part,)* $next,) =>
                { $($part::lend(&it.$index, to);)* $next::lend(&it.$next_index, to) },
                { $($part::lend_mut(&mut it.$index, to);)* $next::lend_mut(&mut it.$next_index, to) };
        }
        tuples!([$($part $index)* $next $next_index] $($rest)*);
    };
}
tuples!([] A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7 I 8 J 9 K 10 L 11);
