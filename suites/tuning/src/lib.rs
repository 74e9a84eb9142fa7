//! Kernels with variants, and their contracts.

use fatbin::{Contract, Limits, Result, Shape, Tunable, View, ViewMut, require, size};
use kernels::varied::*;

#[allow(missing_docs)]
pub mod kernels {
    fatbin::include_kernels!("kernels");
}

// SAFETY: with any block, each element below n is touched by one thread.
unsafe impl<const EACH: i32, const SIGN: i32> Contract for Update<'_, EACH, SIGN>
where
    (): UpdateInstance<EACH, SIGN>,
{
    fn shape(&self, on: &Limits) -> Result<Shape> {
        require!(self.job.x.len() >= self.job.n && self.job.y.len() >= self.job.n);
        require!(self.job.n % EACH == 0 && Self::SPAN == THREADS * EACH);
        // No GPU has the last.
        let block = on.choose([64, 256, 2048]);
        Ok(Shape::covering(size!(self.job.n / EACH)?, block)?.may_be_empty())
    }
}

impl<const EACH: i32, const SIGN: i32> Tunable for Update<'_, EACH, SIGN> where
    (): UpdateInstance<EACH, SIGN>
{
}

/// The arguments for all of `y`.
pub fn update<'a>(x: View<'a, f32>, y: ViewMut<'a, f32>) -> Update<'a, 1, -1> {
    let n = y.len() as i32;
    let job = Job { n, x, y };
    Update { job }
}

// SAFETY: one thread writes `out[0]`.
unsafe impl<T: AddInstance<N, EACH, -1>, const N: i32, const EACH: i32> Contract
    for Add<'_, T, N, EACH, -1>
{
    fn shape(&self, _: &Limits) -> Result<Shape> {
        require!(!self.out.is_empty());
        Ok(Shape::new(1, 1))
    }
}

impl<T: AddInstance<N, EACH, -1>, const N: i32, const EACH: i32> Tunable
    for Add<'_, T, N, EACH, -1>
{
    fn fixed() -> Vec<i64> {
        vec![N.into()]
    }
}

// SAFETY: one thread writes `out[0]`.
unsafe impl<const EACH: i32> Contract for Last<'_, EACH, -1>
where
    (): LastInstance<EACH, -1>,
{
    fn shape(&self, on: &Limits) -> Result<Shape> {
        require!(!self.out.is_empty());
        // The second call has other options after each of the first, and two are the same shape.
        let shared = match on.choose([false, true]) {
            false => on.choose([0, 16]),
            true => on.choose([16, 32, 48]),
        };
        Ok(Shape::new(1, 1).shared_bytes(shared))
    }
}

impl<const EACH: i32> Tunable for Last<'_, EACH, -1>
where
    (): LastInstance<EACH, -1>,
{
    fn scratch(&self) -> &[&str] {
        if EACH == 3 { &["output"] } else { &[] }
    }
}

#[cfg(feature = "gpu")]
mod trials {
    use super::kernels::trials::*;
    use super::*;

    // SAFETY: each element below n is touched by one thread.
    unsafe impl<T: PickInstance<N>, const N: i32> Contract for Pick<'_, T, N> {
        fn shape(&self, _: &Limits) -> Result<Shape> {
            require!(self.first.len() >= self.n && self.second.len() >= self.n);
            require!(self.out.len() >= self.n);
            Shape::linear(self.n)
        }
    }

    impl<T: PickInstance<N>, const N: i32> Tunable for Pick<'_, T, N> {}

    // SAFETY: each element below n is touched by at most one thread.
    unsafe impl<const N: i32> Contract for Forget<'_, N>
    where
        (): ForgetInstance<N>,
    {
        fn shape(&self, _: &Limits) -> Result<Shape> {
            require!(self.forgotten >= 0 && self.x.len() >= self.n && self.out.len() >= self.n);
            Shape::linear(self.n)
        }
    }

    impl<const N: i32> Tunable for Forget<'_, N> where (): ForgetInstance<N> {}

    // SAFETY: one thread writes `out[0]`, and the variable is changed atomically.
    unsafe impl<const N: i32> Contract for Ticket<'_, N>
    where
        (): TicketInstance<N>,
    {
        fn shape(&self, _: &Limits) -> Result<Shape> {
            require!(!self.out.is_empty());
            Ok(Shape::new(1, 1))
        }
    }

    impl<const N: i32> Tunable for Ticket<'_, N> where (): TicketInstance<N> {}

    // SAFETY: the first thread of the one block writes the first element of each.
    unsafe impl<const N: i32> Contract for Dawdle<'_, N>
    where
        (): DawdleInstance<N>,
    {
        fn shape(&self, on: &Limits) -> Result<Shape> {
            require!(!self.runs.is_empty() && !self.threads.is_empty());
            let shape = Shape::new(1, on.choose([32, 64, 128, 256]));
            Ok(shape.shared_bytes(on.choose([0, 1 << 20])))
        }
    }

    impl<const N: i32> Tunable for Dawdle<'_, N>
    where
        (): DawdleInstance<N>,
    {
        fn scratch(&self) -> &[&str] {
            &["threads"]
        }
    }

    // SAFETY: one thread adds one tile of 32 floats, and waits for that.
    unsafe impl<const N: i32> Contract for ThroughMap<'_, N>
    where
        (): ThroughMapInstance<N>,
    {
        fn shape(&self, _: &Limits) -> Result<Shape> {
            let fits = self.map.tile() == [32] && self.map.element_bytes() == 4;
            let is_writable = self.map.is_writable();
            require!(fits && is_writable);
            Ok(Shape::new(1, 1))
        }
    }

    impl<const N: i32> Tunable for ThroughMap<'_, N>
    where
        (): ThroughMapInstance<N>,
    {
        fn tolerance(&self) -> Option<f64> {
            Some(0.01)
        }
    }
}
