use crate::kernel::{Arg, Params};
use crate::{DeviceData, View, ViewMut};
use std::fmt;
use std::marker::PhantomData;

/// A pointer that is stored in device memory, as in the buffer behind a `float**`.
///
/// It is only an address. It keeps no buffer alive and orders no stream, and a kernel can
/// overwrite it, so a [`Contract`](crate::Contract) cannot rely on it: a kernel that follows one is
/// launched with [`launch_unchecked`](crate::Stream::launch_unchecked).
#[repr(transparent)]
pub struct DevicePtr<T>(u64, PhantomData<fn() -> T>);

impl<T> DevicePtr<T> {
    /// `nullptr`.
    pub const NULL: Self = Self(0, PhantomData);

    /// The address on the device.
    pub const fn address(self) -> u64 {
        self.0
    }
}

impl<T> From<View<'_, T>> for DevicePtr<T> {
    fn from(view: View<'_, T>) -> Self {
        Self(view.address(), PhantomData)
    }
}

impl<T> From<ViewMut<'_, T>> for DevicePtr<T> {
    fn from(view: ViewMut<'_, T>) -> Self {
        Self(view.address(), PhantomData)
    }
}

// Deriving these would ask the same of `T`.
impl<T> Clone for DevicePtr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for DevicePtr<T> {}

impl<T> Default for DevicePtr<T> {
    fn default() -> Self {
        Self::NULL
    }
}

impl<T> PartialEq for DevicePtr<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for DevicePtr<T> {}

impl<T> fmt::Debug for DevicePtr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "DevicePtr({:#x})", self.0)
    }
}

// SAFETY: it is a `u64`, and nothing on the host follows it.
unsafe impl<T: 'static> DeviceData for DevicePtr<T> {}

// SAFETY: it writes its eight bytes, and claims no buffer.
unsafe impl<T> Arg for DevicePtr<T> {
    const SIZE: usize = size_of::<u64>();

    #[inline]
    fn write(&self, params: &mut Params<'_>, offset: usize) {
        self.0.write(params, offset);
    }
}
