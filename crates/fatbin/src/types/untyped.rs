//! Parameters that only PTX describes, which gives their sizes but seldom their types.

use crate::kernel::census::{Entry, Known, Probe};
use crate::kernel::{Arg, Params, Views};
use crate::{DeviceData, View, ViewMut, Void};

/// Four bytes that may be an integer or a float. Make one with `into()`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Bits32(pub u32);

impl From<u32> for Bits32 {
    fn from(value: u32) -> Self {
        Self(value)
    }
}

impl From<i32> for Bits32 {
    fn from(value: i32) -> Self {
        Self(value.cast_unsigned())
    }
}

impl From<f32> for Bits32 {
    fn from(value: f32) -> Self {
        Self(value.to_bits())
    }
}

// SAFETY: it is a `u32`.
plain_bytes!(unsafe Bits32);

/// Eight bytes that may be a number or a pointer. Make one from either with `into()`; one made
/// from a view borrows and orders its buffer as the view does.
///
/// A [`Contract`](crate::Contract) asks a word for what the kernel needs of it:
/// `require!(self.arg0.writable_bytes() >= 4 * self.arg1.bits())`.
#[derive(Debug)]
pub struct Word<'a>(Content<'a>);

#[derive(Debug)]
enum Content<'a> {
    Number(u64),
    Shared(View<'a, Void>),
    Exclusive(ViewMut<'a, Void>),
}

impl<'a> Word<'a> {
    /// A Rust `&[T]`: the pointer, then the number of elements.
    pub fn slice<T: DeviceData>(view: View<'a, T>) -> [Self; 2] {
        [view.into(), view.len().into()]
    }

    /// A Rust `&mut [T]`: the pointer, then the number of elements.
    pub fn slice_mut<T: DeviceData>(view: ViewMut<'a, T>) -> [Self; 2] {
        let length = view.len();
        [view.into(), length.into()]
    }

    /// Two four-byte members of a struct, the first at the lower address.
    pub fn pair(first: impl Into<Bits32>, second: impl Into<Bits32>) -> Self {
        (u64::from(first.into().0) | u64::from(second.into().0) << 32).into()
    }

    /// What the kernel receives: the number's bits, or the buffer's address.
    pub fn bits(&self) -> u64 {
        match &self.0 {
            Content::Number(bits) => *bits,
            Content::Shared(view) => view.address(),
            Content::Exclusive(view) => view.address(),
        }
    }

    /// How many bytes a kernel may read through it: 0 for a number.
    pub fn readable_bytes(&self) -> usize {
        match &self.0 {
            Content::Shared(view) => view.len(),
            _ => self.writable_bytes(),
        }
    }

    /// How many bytes a kernel may write through it: 0 for a number or a shared view.
    pub fn writable_bytes(&self) -> usize {
        match &self.0 {
            Content::Exclusive(view) => view.len(),
            _ => 0,
        }
    }
}

/// The number 0, which is also a null pointer.
impl Default for Word<'_> {
    fn default() -> Self {
        Self(Content::Number(0))
    }
}

macro_rules! words_from {
    ($($number:ty: $bits:expr,)*) => {$(
        impl From<$number> for Word<'_> {
            fn from(number: $number) -> Self {
                Self(Content::Number($bits(number)))
            }
        }
    )*};
}

words_from! {
    u64: u64::from,
    i64: i64::cast_unsigned,
    f64: f64::to_bits,
    usize: |number| number as u64,
    isize: |number| number as u64,
}

impl<'a, T: DeviceData> From<View<'a, T>> for Word<'a> {
    fn from(view: View<'a, T>) -> Self {
        Self(Content::Shared(view.untyped()))
    }
}

impl<'a, T: DeviceData> From<ViewMut<'a, T>> for Word<'a> {
    fn from(view: ViewMut<'a, T>) -> Self {
        Self(Content::Exclusive(view.untyped()))
    }
}

// SAFETY: each kind of content is an argument of eight bytes, and reports its own buffer.
unsafe impl Arg for Word<'_> {
    const SIZE: usize = size_of::<u64>();

    #[inline]
    fn write(&self, params: &mut Params<'_>, offset: usize) {
        match &self.0 {
            Content::Number(bits) => bits.write(params, offset),
            Content::Shared(view) => view.write(params, offset),
            Content::Exclusive(view) => view.write(params, offset),
        }
    }

    fn views(&self, views: &mut Views) {
        match &self.0 {
            Content::Number(_) => {}
            Content::Shared(view) => view.views(views),
            Content::Exclusive(view) => view.views(views),
        }
    }
}

impl Known for Probe<'_, Word<'_>> {
    fn entry(&self) -> Entry {
        match (self.0.readable_bytes(), self.0.writable_bytes()) {
            (0, _) => Entry::Integer(self.0.bits().into()),
            (bytes, 0) => Entry::Input(bytes),
            (_, bytes) => Entry::Output(bytes),
        }
    }
}
