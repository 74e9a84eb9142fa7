use crate::{Kernel, Limits, Result, Shape};
use std::cell::Cell;

/// A kernel author's promise of when a launch is safe. It makes
/// [`launch`](crate::Stream::launch) available.
///
/// ```
/// # use fatbin::{abi, View, ViewMut};
/// # struct Saxpy<'a> { n: i32, x: View<'a, f32>, y: ViewMut<'a, f32> }
/// # unsafe impl fatbin::Kernel for Saxpy<'_> {
/// #     type Storage = abi::Slots<0, 0>;
/// #     fn info() -> &'static abi::KernelInfo { unimplemented!() }
/// #     fn write(&self, _: &mut abi::Params<'_>) {}
/// # }
/// // SAFETY: the kernel touches x[i] and y[i] only for i < n, one thread each.
/// unsafe impl fatbin::Contract for Saxpy<'_> {
///     fn shape(&self, _on: &fatbin::Limits) -> fatbin::Result<fatbin::Shape> {
///         fatbin::require!(self.x.len() >= self.n);
///         fatbin::require!(self.y.len() >= self.n);
///         fatbin::Shape::linear(fatbin::size!(self.n)?)
///     }
/// }
/// ```
///
/// # Safety
///
/// Whenever `shape` returns `Ok`, the kernel, launched with that shape and these arguments, must:
///
/// - touch no global memory but that of its views, textures, tensor maps and file's variables, and keep to its alignment;
/// - write nothing through a [`View`](crate::View) or a [`TensorMap`](crate::types::TensorMap) that is
///   not writable, and keep no pointer, texture or map for a later launch to follow;
/// - have no data race or other undefined behaviour, also when other launches, of it too, use its
///   file's variables at the same time.
///
/// This must hold whatever the buffers and the `__constant__` and `__device__` variables contain,
/// since safe code can set those, a variable even while the kernel runs. It must also hold for each
/// option of [`Limits::choose`].
/// A kernel that indexes through its data cannot have a contract:
/// check the data in a function that calls [`launch_unchecked`](crate::Stream::launch_unchecked).
#[diagnostic::on_unimplemented(
    message = "the kernel `{Self}` has no contract",
    note = "write `unsafe impl fatbin::Contract` for it, or call `launch_unchecked` in an unsafe block"
)]
pub unsafe trait Contract: Kernel {
    /// Checks the arguments, and gives the shape to launch with. The shape is used unchanged.
    ///
    /// It can offer several through [`Limits::choose`].
    fn shape(&self, on: &Limits) -> Result<Shape>;
}

/// A shape's number has a digit for each call of `choose`, in the base of that call's options.
#[derive(Clone, Copy)]
struct Choosing {
    /// The digits that no call has taken yet.
    rest: usize,
    /// The product of the bases so far.
    count: usize,
}

impl Choosing {
    const fn new(number: usize) -> Self {
        Self {
            rest: number,
            count: 1,
        }
    }
}

thread_local! {
    /// Not in the limits, which all threads share.
    static CHOOSING: Cell<Choosing> = const { Cell::new(Choosing::new(0)) };
}

impl Limits {
    /// One of `options`, so that a contract can offer several shapes. A plain launch gets the first,
    /// and a [`Tuner`](crate::Tuner) tries each. With several calls, it tries each combination.
    ///
    /// ```
    /// # fn shape(n: i32, on: &fatbin::Limits) -> fatbin::Result<fatbin::Shape> {
    /// fatbin::Shape::covering(n, on.choose([256, 64, 128, 512, 1024]))
    /// # }
    /// ```
    #[inline]
    pub fn choose<T: Copy, const N: usize>(&self, options: [T; N]) -> T {
        const { assert!(N > 0, "there must be an option to choose") };
        let Choosing { rest, count } = CHOOSING.get();
        CHOOSING.set(Choosing {
            rest: rest / N,
            count: count.saturating_mul(N),
        });
        options[rest % N]
    }
}

/// One of a contract's shapes.
pub(crate) struct Offer {
    pub shape: Result<Shape>,
    /// The combinations of the options that were met on the way to it. Its number is below this,
    /// unless it only repeats an earlier one.
    pub count: usize,
}

/// The shape of this number. That of a plain launch is 0.
#[inline]
pub(crate) fn offer(arguments: &impl Contract, number: usize, on: &Limits) -> Offer {
    /// A contract that panics must not choose for a later one.
    struct Restore(Choosing);

    impl Drop for Restore {
        #[inline]
        fn drop(&mut self) {
            CHOOSING.set(self.0);
        }
    }

    let _restore = Restore(CHOOSING.replace(Choosing::new(number)));
    let shape = arguments.shape(on);
    let count = CHOOSING.get().count;
    Offer { shape, count }
}
