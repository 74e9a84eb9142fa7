//! Gives the arguments that were written for one instance to each of its siblings.

use crate::kernel::census::Origin;
use crate::kernel::{Function, KernelInfo, Offer, Params, Views, offer, sealed::Storage};
use crate::queue::Region;
use crate::{Contract, Limits, Result, Stream};
use std::marker::PhantomData;
use std::panic::Location;

/// States that a kernel's variants and shapes compute the same, so that a [`Tuner`](crate::Tuner)
/// may launch any of them.
///
/// ```text
/// impl<const TILE: i32> Tunable for Product<'_, TILE> {}
/// ```
///
/// The variants are the instances of its struct that have the same types, and differ in `const` arguments.
#[diagnostic::on_unimplemented(
    message = "the kernel `{Self}` is not declared to be tunable",
    note = "if its instances and shapes all compute the same, write `impl fatbin::Tunable` for all of them"
)]
pub trait Tunable: Contract {
    /// The `const` arguments that change what it computes, as in `vec![RADIUS.into()]`. An instance
    /// with other values is no candidate.
    fn fixed() -> Vec<i64> {
        Vec::new()
    }

    /// The outputs that need not agree, such as a sum for each block: `&["partial", "job.queue"]`.
    fn scratch(&self) -> &[&str] {
        &[]
    }

    /// How far a float may be from the expected one, as a share of that one's magnitude plus the
    /// median magnitude in its output. NaN agrees only with NaN, and all that is no float must be equal.
    ///
    /// | Type | `f64` | `f32` | `F16` | `Bf16` | `F8E4M3` | `F8E5M2` |
    /// |---|---|---|---|---|---|---|
    /// | `None` is | 1e-8 | 1e-4 | 0.005 | 0.02 | 0.125 | 0.25 |
    fn tolerance(&self) -> Option<f64> {
        None
    }
}

/// A [`Tunable`] kernel whose variants all are. Only generic code needs to name this.
pub trait Variants: Tunable + Sized {
    #[doc(hidden)]
    const COUNT: usize;

    /// Shows the arguments as those of the variant at `index`, and gives them back.
    #[doc(hidden)]
    fn lend<R>(self, index: usize, visit: impl FnOnce(Lent<'_>) -> R) -> (Self, R);
}

impl<K: Tunable + Siblings<All: Among<K>>> Variants for K {
    const COUNT: usize = K::All::COUNT;

    #[inline]
    fn lend<R>(self, index: usize, visit: impl FnOnce(Lent<'_>) -> R) -> (Self, R) {
        K::All::lend(self, index, visit)
    }
}

/// Lists the instances that take the same arguments as this one, which is among them.
pub trait Siblings {
    /// [`Alone`], [`One`], or a pair of lists.
    type All;
}

/// A generic struct's fields, by way of which one instance becomes another.
pub trait Fields {
    /// Their types.
    type Tuple;

    /// Takes it apart.
    fn into_fields(self) -> Self::Tuple;

    /// Puts it together.
    fn from_fields(fields: Self::Tuple) -> Self;
}

/// The list of a kernel that has no siblings.
pub struct Alone;

/// The list of the instance `V`.
pub struct One<V>(PhantomData<V>);

/// A list of instances that can all take the arguments `K`.
pub trait Among<K> {
    /// Its length.
    const COUNT: usize;

    /// As [`Variants::lend`].
    fn lend<R>(arguments: K, index: usize, visit: impl FnOnce(Lent<'_>) -> R) -> (K, R);
}

impl<K: Tunable> Among<K> for Alone {
    const COUNT: usize = 1;

    #[inline]
    fn lend<R>(mut arguments: K, _: usize, visit: impl FnOnce(Lent<'_>) -> R) -> (K, R) {
        let result = visit(Lent(&mut arguments));
        (arguments, result)
    }
}

impl<K: Fields, V: Tunable + Fields<Tuple = K::Tuple>> Among<K> for One<V> {
    const COUNT: usize = 1;

    #[inline]
    fn lend<R>(arguments: K, index: usize, visit: impl FnOnce(Lent<'_>) -> R) -> (K, R) {
        let (variant, result) = Alone::lend(V::from_fields(arguments.into_fields()), index, visit);
        (K::from_fields(variant.into_fields()), result)
    }
}

impl<K, A: Among<K>, B: Among<K>> Among<K> for (A, B) {
    const COUNT: usize = A::COUNT + B::COUNT;

    #[inline]
    fn lend<R>(arguments: K, index: usize, visit: impl FnOnce(Lent<'_>) -> R) -> (K, R) {
        match index.checked_sub(A::COUNT) {
            None => A::lend(arguments, index, visit),
            Some(index) => B::lend(arguments, index, visit),
        }
    }
}

pub struct Lent<'a>(pub(super) &'a mut dyn Candidate);

/// What [`Tunable`] says of a kernel.
pub(super) struct Rules {
    pub fixed: Vec<i64>,
    pub scratch: Vec<String>,
    pub tolerance: Option<f64>,
}

/// One variant with the arguments, whatever its type.
pub(super) trait Candidate {
    fn info(&self) -> &'static KernelInfo;

    fn rules(&self) -> Rules;

    fn offer(&self, shape: usize, on: &Limits) -> Offer;

    fn views(&self) -> Views;

    /// Shows all the memory that it may write, in the same order each time.
    fn outputs(&self, show: &mut dyn FnMut(Region<'_>));

    /// Launches it with the contract's shape of this number, from `stand_in` if there is one.
    fn launch(
        &mut self,
        stream: &Stream,
        stand_in: Option<&super::stand_in::Kernels>,
        shape: usize,
        caller: &'static Location<'static>,
    ) -> Result<()>;
}

impl<K: Tunable> Candidate for K {
    fn info(&self) -> &'static KernelInfo {
        K::info()
    }

    fn rules(&self) -> Rules {
        Rules {
            fixed: K::fixed(),
            scratch: self.scratch().iter().map(|&it| it.to_owned()).collect(),
            tolerance: self.tolerance(),
        }
    }

    fn offer(&self, shape: usize, on: &Limits) -> Offer {
        offer(self, shape, on)
    }

    fn views(&self) -> Views {
        Views::of(self)
    }

    fn outputs(&self, show: &mut dyn FnMut(Region<'_>)) {
        let mut storage = K::Storage::zeroed();
        Params::show_outputs(storage.parts().0, show, |params| self.write(params));
    }

    fn launch(
        &mut self,
        stream: &Stream,
        stand_in: Option<&super::stand_in::Kernels>,
        shape: usize,
        caller: &'static Location<'static>,
    ) -> Result<()> {
        let function: Option<&Function> = stand_in.and_then(|it| it.of(K::info()));
        let shape = |it: &K, on: &Limits| offer(it, shape, on).shape;
        // SAFETY: the contract vouches for each shape that it gives, and the function is this kernel's,
        // on the stream's GPU.
        unsafe { stream.launch_from(function, caller, self, Origin::Contract, shape) }
    }
}

/// The caller's arguments, whatever their type.
pub(super) trait Family {
    fn count(&self) -> usize;

    /// The kernel that they were written for.
    fn written(&self) -> (&'static KernelInfo, Rules);

    fn visit(&mut self, variant: usize, visit: &mut dyn FnMut(&mut dyn Candidate));
}

/// It is empty only while they are lent.
impl<K: Variants> Family for Option<K> {
    fn count(&self) -> usize {
        K::COUNT
    }

    fn written(&self) -> (&'static KernelInfo, Rules) {
        (K::info(), self.as_ref().expect("they are not lent").rules())
    }

    fn visit(&mut self, variant: usize, visit: &mut dyn FnMut(&mut dyn Candidate)) {
        *self = self.take().map(|it| it.lend(variant, |it| visit(it.0)).0);
    }
}

impl dyn Family + '_ {
    pub fn with<R>(&mut self, variant: usize, mut visit: impl FnMut(&mut dyn Candidate) -> R) -> R {
        let mut result = None;
        self.visit(variant, &mut |it| result = Some(visit(it)));
        result.expect("they are not lent")
    }

    /// The position of the variant that they were written for.
    pub fn own(&mut self) -> usize {
        let (written, _) = self.written();
        let found =
            (0..self.count()).find(|&at| self.with(at, |it| std::ptr::eq(it.info(), written)));
        found.expect("a kernel is among its siblings")
    }
}
