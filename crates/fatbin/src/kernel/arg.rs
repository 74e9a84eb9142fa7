//! Turns a kernel's arguments into bytes, and orders the memory that they point to.

use super::Views;
use crate::memory::Element;
use crate::order::Access;
use crate::queue::{Kept, Queue, Region, Submit};
use crate::{DeviceData, Result, View, ViewMut, Void};
use std::ffi::c_void;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr;
use std::sync::Arc;

/// A value that a kernel takes as a parameter, or as part of one.
///
/// # Safety
///
/// `write` must write the value as C++ lays it out, within `SIZE` bytes from `offset`, and write
/// every pointer that a kernel may follow through a [`View`] or [`ViewMut`].
pub unsafe trait Arg {
    /// The type's size in C++.
    const SIZE: usize;

    /// Writes the value at `offset`.
    fn write(&self, params: &mut Params<'_>, offset: usize);

    /// Shows the views in it to the bounds checks and the tuner. A pointer that is not shown is not checked.
    #[doc(hidden)]
    fn views(&self, _views: &mut Views) {}
}

/// The parameter bytes of one launch, zero until they are written.
pub struct Params<'a> {
    bytes: &'a mut [MaybeUninit<u8>],
    uses: Uses<'a>,
}

/// What becomes of the memory that the arguments point to, and how that has gone so far.
enum Uses<'a> {
    AreAtHome(&'a Arc<Queue>, bool),
    Enter(&'a Submit<'a>, Result<()>),
    ShowOutputs(&'a mut dyn FnMut(Region<'_>)),
}

impl<'a> Params<'a> {
    /// Has `write` fill `bytes`, and tells whether all their memory is at home on `queue`.
    #[inline(always)]
    pub(super) fn fill_at_home(
        bytes: &'a mut [MaybeUninit<u8>],
        queue: &'a Arc<Queue>,
        write: impl FnOnce(&mut Self),
    ) -> bool {
        let uses = Uses::AreAtHome(queue, true);
        let mut params = ManuallyDrop::new(Self { bytes, uses });
        write(&mut params);
        matches!(params.uses, Uses::AreAtHome(_, true))
    }

    /// Has `write` fill `bytes`. The buffers that it writes become uses of `submit`.
    pub(super) fn fill(
        bytes: &'a mut [MaybeUninit<u8>],
        submit: &'a Submit<'a>,
        write: impl FnOnce(&mut Self),
    ) -> Result<()> {
        let uses = Uses::Enter(submit, Ok(()));
        let mut params = Self { bytes, uses };
        write(&mut params);
        match params.uses {
            Uses::Enter(_, entered) => entered,
            Uses::AreAtHome(..) | Uses::ShowOutputs(_) => Ok(()),
        }
    }

    /// Has `write` fill `bytes`, and shows all the memory that a kernel could then write.
    pub(crate) fn show_outputs(
        bytes: &'a mut [MaybeUninit<u8>],
        show: &'a mut dyn FnMut(Region<'_>),
        write: impl FnOnce(&mut Self),
    ) {
        let uses = Uses::ShowOutputs(show);
        write(&mut Self { bytes, uses });
    }

    /// Copies the bytes of a value that Rust and C++ lay out alike.
    ///
    /// # Panics
    ///
    /// If it does not fit in the kernel's parameters.
    #[inline]
    pub fn copy<T: Copy>(&mut self, offset: usize, value: &T) {
        let place = &mut self.bytes[offset..][..size_of::<T>()];
        // SAFETY: the place has the size of a `T`, and may hold its uninitialised padding.
        unsafe { place.as_mut_ptr().cast::<T>().write_unaligned(*value) };
    }

    /// Copies a generated type, with zeros for its padding.
    #[doc(hidden)]
    #[inline]
    pub fn copy_data<T: DeviceData>(&mut self, offset: usize, value: &T) {
        self.copy(offset, value);
        if T::HAS_PADDING {
            T::zero_padding(&mut self.bytes[offset..][..size_of::<T>()]);
        }
    }

    #[inline(always)]
    fn pointer(&mut self, offset: usize, region: Region<'_>, access: Access) {
        self.copy(offset, &region.address);
        self.uses(region, access);
    }

    #[inline(always)]
    pub(crate) fn uses(&mut self, region: Region<'_>, access: Access) {
        match &mut self.uses {
            Uses::AreAtHome(queue, all) => *all &= region.is_at_home(queue),
            Uses::Enter(submit, entered @ Ok(())) => *entered = submit.uses(region, access),
            Uses::ShowOutputs(show) if access == Access::Write => show(region),
            Uses::Enter(_, Err(_)) | Uses::ShowOutputs(_) => {}
        }
    }

    /// If the launch goes into a graph, has that keep what it uses and nobody can lend.
    #[inline]
    pub(crate) fn keep(&mut self, kept: impl FnOnce() -> Kept) {
        if let Uses::Enter(submit, _) = self.uses {
            submit.queue.keep(kept);
        }
    }
}

macro_rules! plain_arg {
    ($($type:ty)*) => {$(
        // SAFETY: C++ lays it out as Rust does, and it holds no pointer.
        unsafe impl Arg for $type {
            const SIZE: usize = size_of::<Self>();

            #[inline]
            fn write(&self, params: &mut Params<'_>, offset: usize) {
                params.copy(offset, self);
            }
        }
    )*};
}
plain_arg!(bool u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64 Void);

// SAFETY: C++ puts the elements of an array one after another.
unsafe impl<T: Arg, const N: usize> Arg for [T; N] {
    const SIZE: usize = T::SIZE * N;

    #[inline]
    fn write(&self, params: &mut Params<'_>, offset: usize) {
        for (index, element) in self.iter().enumerate() {
            element.write(params, offset + index * T::SIZE);
        }
    }

    fn views(&self, views: &mut Views) {
        for (index, element) in self.iter().enumerate() {
            views.part(format_args!("[{index}]"), index * T::SIZE, |it| {
                element.views(it)
            });
        }
    }
}

// SAFETY: a pointer is its address, and the memory is claimed for reading.
unsafe impl<T> Arg for View<'_, T> {
    const SIZE: usize = size_of::<u64>();

    #[inline]
    fn write(&self, params: &mut Params<'_>, offset: usize) {
        params.pointer(offset, self.region(), Access::Read);
    }

    fn views(&self, views: &mut Views) {
        views.add(self, Access::Read);
    }
}

// SAFETY: a pointer is its address, and the memory is claimed for writing.
unsafe impl<T: DeviceData> Arg for ViewMut<'_, T> {
    const SIZE: usize = size_of::<u64>();

    #[inline]
    fn write(&self, params: &mut Params<'_>, offset: usize) {
        params.pointer(offset, self.region(), Access::Write);
    }

    fn views(&self, views: &mut Views) {
        views.add(self.as_view(), Access::Write);
        views.add_output(self.region(), Some(Element::of::<T>()));
    }
}

/// Room on the stack for `COUNT` parameters that end at byte `BYTES`.
#[repr(C, align(16))]
pub struct Slots<const BYTES: usize, const COUNT: usize> {
    bytes: [MaybeUninit<u8>; BYTES],
    pointers: [*mut c_void; COUNT],
}

/// [`Slots`] of any size.
pub trait Storage: sealed::Storage {}

impl<const BYTES: usize, const COUNT: usize> Storage for Slots<BYTES, COUNT> {}

pub(crate) mod sealed {
    use super::*;

    pub trait Storage {
        fn zeroed() -> Self;
        fn parts(&mut self) -> (&mut [MaybeUninit<u8>], &mut [*mut c_void]);
    }

    impl<const BYTES: usize, const COUNT: usize> Storage for Slots<BYTES, COUNT> {
        #[inline]
        fn zeroed() -> Self {
            Self {
                bytes: [MaybeUninit::new(0); BYTES],
                pointers: [ptr::null_mut(); COUNT],
            }
        }

        #[inline]
        fn parts(&mut self) -> (&mut [MaybeUninit<u8>], &mut [*mut c_void]) {
            (&mut self.bytes, &mut self.pointers)
        }
    }
}
