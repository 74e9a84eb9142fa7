use crate::{Kernel, Limits, Result, Shape};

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
/// since safe code can set those, a variable even while the kernel runs.
/// A kernel that indexes through its data cannot have a contract:
/// check the data in a function that calls [`launch_unchecked`](crate::Stream::launch_unchecked).
#[diagnostic::on_unimplemented(
    message = "the kernel `{Self}` has no contract",
    note = "write `unsafe impl fatbin::Contract` for it, or call `launch_unchecked` in an unsafe block"
)]
pub unsafe trait Contract: Kernel {
    /// Checks the arguments, and gives the shape to launch with. The shape is used unchanged.
    fn shape(&self, on: &Limits) -> Result<Shape>;
}
