//! Contracts that are too weak when `slip` is 1. The cases give them buffers that are long enough.

use fatbin::{Contract, Limits, Result, Shape, require};

macro_rules! contract {
    ($kernel:ident, |$it:ident| $($condition:tt)+) => {
        contract!(@in checked $kernel, $it $($condition)+);
        contract!(@in plain $kernel, $it $($condition)+);
    };
    (@in $build:ident $kernel:ident, $it:ident $($condition:tt)+) => {
        // SAFETY: it is true when `slip` is 0. Otherwise it is the bug to be found.
        unsafe impl Contract for crate::$build::seeded::$kernel<'_> {
            fn shape(&self, _: &Limits) -> Result<Shape> {
                let $it = self;
                require!($it.n > 0 && $it.y.len() > 0 && $($condition)+);
                Shape::linear(self.n)
            }
        }
    };
}

contract!(ContractOffByOne, |it| it.x.len() >= it.n
    && it.y.len() >= it.n - it.slip);
contract!(ContractForgetsAView, |it| (it.slip == 1
    || it.x.len() >= it.n));
contract!(ContractOnlyCompares, |it| it.x.len() == it.y.len()
    && (it.slip == 1 || it.x.len() >= it.n));
contract!(ContractRoundsDown, |it| it.y.address() % 16 == 0
    && it.y.len() % 4 == 0
    && it.y.len() + 3 * it.slip >= it.n);
