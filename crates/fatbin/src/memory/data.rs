/// A type that can live in GPU memory.
///
/// A kernel can write any bits, and they come back to Rust as a value of this type. So `bool`,
/// `char`, enums and references are not `DeviceData`.
///
/// # Safety
///
/// Every bit pattern must be a valid value, and no value may grant access to anything: safe code
/// must be able to do no harm with one that was made up.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot live in GPU memory",
    note = "a kernel can write any bits, so every bit pattern must be a valid value; use an integer, a float or a generated type"
)]
pub unsafe trait DeviceData: Copy + Send + Sync + 'static {}

/// One byte of what a `void*` points to. [`View::untyped`](crate::View::untyped) makes such views.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Void(pub u8);

macro_rules! plain_data {
    ($($type:ty)*) => {$(
        // SAFETY: every bit pattern is a number.
        unsafe impl DeviceData for $type {}
    )*};
}
plain_data!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64 Void);

// SAFETY: an array is its elements and nothing else.
unsafe impl<T: DeviceData, const N: usize> DeviceData for [T; N] {}
