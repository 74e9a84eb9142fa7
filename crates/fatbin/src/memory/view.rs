use crate::queue::{Region, Usage};
use crate::{Buffer, DeviceData, Error, ErrorKind, Result, Void};
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};
use std::{any, fmt};

/// A shared borrow of GPU memory: what a kernel's `const T*` takes.
pub struct View<'a, T> {
    address: u64,
    len: usize,
    usage: Option<&'a Usage>,
    elements: PhantomData<&'a [T]>,
}

/// An exclusive borrow of GPU memory: what a kernel's `T*` takes.
pub struct ViewMut<'a, T> {
    view: View<'a, T>,
    elements: PhantomData<&'a mut [T]>,
}

impl<'a, T> View<'a, T> {
    /// # Safety
    ///
    /// `region` must hold `len` aligned elements, which nothing else may write during `'a`.
    #[inline]
    pub(crate) const unsafe fn new(region: Region<'a>, len: usize) -> Self {
        Self {
            address: region.address,
            len,
            usage: region.usage,
            elements: PhantomData,
        }
    }

    /// The null pointer, for an optional parameter. Its length is zero.
    pub const fn null() -> Self {
        // SAFETY: it covers no memory.
        unsafe { Self::from_raw(0, 0) }
    }

    /// A view of memory that another library allocated.
    ///
    /// # Safety
    ///
    /// `address` must be that of `len` aligned elements which the GPU that uses the view can read.
    /// They must stay allocated and unwritten until all work that is given the view has finished.
    /// We do not order that work with other streams.
    pub const unsafe fn from_raw(address: u64, len: usize) -> Self {
        Self {
            address,
            len,
            usage: None,
            elements: PhantomData,
        }
    }

    /// How many elements it has.
    pub const fn len(&self) -> usize {
        self.len
    }

    /// Whether it has no elements.
    pub const fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Whether it is [`null`](Self::null). The view of an empty buffer is not.
    pub const fn is_null(&self) -> bool {
        self.address == 0
    }

    /// Its address on the GPU, as for checking alignment. To use the memory, see [`Self::raw_on`].
    pub const fn address(&self) -> u64 {
        self.address
    }

    /// A part of it.
    #[track_caller]
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        let range = within(range, self.len)?;
        Ok(Self {
            address: self.address + range.start as u64 * size_of::<T>() as u64,
            len: range.len(),
            ..self
        })
    }

    /// Where on the host its length is kept.
    pub(crate) fn len_at(&self) -> usize {
        (&raw const self.len).addr()
    }

    #[inline]
    pub(crate) fn region(&self) -> Region<'a> {
        Region {
            address: self.address,
            bytes: self.len * size_of::<T>(),
            usage: self.usage,
        }
    }
}

impl<'a, T: DeviceData> View<'a, T> {
    /// The same memory for a `const void*`. Its length is in bytes.
    pub fn untyped(self) -> View<'a, Void> {
        let region = self.region();
        // SAFETY: the same bytes under the same borrow, and a byte needs no alignment.
        unsafe { View::new(region, region.bytes) }
    }

    /// The same memory as elements of another type, if it fits their size and alignment.
    #[track_caller]
    pub fn cast<U: DeviceData>(self) -> Result<View<'a, U>> {
        let region @ Region { address, bytes, .. } = self.region();
        if bytes.checked_rem(size_of::<U>()) != Some(0)
            || !address.is_multiple_of(align_of::<U>() as u64)
        {
            return Err(Error::new(ErrorKind::BadCast {
                address,
                bytes,
                to: any::type_name::<U>(),
            }));
        }
        // SAFETY: the same bytes under the same borrow, aligned, and any bits are a valid `U`.
        Ok(unsafe { View::new(region, bytes / size_of::<U>()) })
    }
}

impl<'a, T> ViewMut<'a, T> {
    /// # Safety
    ///
    /// Nothing else may use the memory of `view` during `'a`.
    #[inline]
    pub(crate) const unsafe fn new(view: View<'a, T>) -> Self {
        Self {
            view,
            elements: PhantomData,
        }
    }

    /// The null pointer, for an optional parameter. Its length is zero.
    pub const fn null() -> Self {
        // SAFETY: it covers no memory.
        unsafe { Self::new(View::null()) }
    }

    /// A view of memory that another library allocated.
    ///
    /// # Safety
    ///
    /// As for [`View::from_raw`]. Besides, the memory must be writable, nothing else may read it
    /// until the work has finished, and its owner must accept any bits in it.
    pub const unsafe fn from_raw(address: u64, len: usize) -> Self {
        // SAFETY: the caller promises both.
        unsafe { Self::new(View::from_raw(address, len)) }
    }

    /// How many elements it has.
    pub const fn len(&self) -> usize {
        self.view.len
    }

    /// Whether it has no elements.
    pub const fn is_empty(&self) -> bool {
        self.view.is_empty()
    }

    /// Whether it is [`null`](Self::null). The view of an empty buffer is not.
    pub const fn is_null(&self) -> bool {
        self.view.is_null()
    }

    /// Its address on the GPU, as for checking alignment. To use the memory, see [`Self::raw_on`].
    pub const fn address(&self) -> u64 {
        self.view.address
    }

    /// Lends it on for reading.
    pub fn view(&self) -> View<'_, T> {
        self.view
    }

    /// Lends it on for writing, so that it can be used again afterwards.
    pub fn view_mut(&mut self) -> ViewMut<'_, T> {
        // SAFETY: the result borrows this view exclusively.
        unsafe { ViewMut::new(self.view) }
    }

    /// A part of it.
    #[track_caller]
    pub fn slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        Ok(Self {
            view: self.view.slice(range)?,
            ..self
        })
    }

    /// The elements before `middle`, and the rest. Two streams can work on them at the same time.
    #[track_caller]
    pub fn split_at(self, middle: usize) -> Result<(Self, Self)> {
        let (front, back) = (self.view.slice(..middle)?, self.view.slice(middle..)?);
        // SAFETY: the parts do not overlap, and this view is consumed.
        Ok(unsafe { (Self::new(front), Self::new(back)) })
    }

    /// The same memory as a kernel's input and its output, to work in place.
    ///
    /// # Safety
    ///
    /// Both views must go to one launch and nowhere else. The kernel must be right when the two
    /// pointers are equal: neither may be `__restrict__`, and no thread may read what another writes.
    pub unsafe fn in_place(self) -> (View<'a, T>, Self) {
        (self.view, self)
    }

    pub(crate) fn as_view(&self) -> &View<'a, T> {
        &self.view
    }

    #[inline]
    pub(crate) fn region(&self) -> Region<'a> {
        self.view.region()
    }
}

impl<'a, T: DeviceData> ViewMut<'a, T> {
    /// The same memory for a `void*`. Its length is in bytes.
    pub fn untyped(self) -> ViewMut<'a, Void> {
        // SAFETY: this view is consumed, and any bytes are a valid `T`.
        unsafe { ViewMut::new(self.view.untyped()) }
    }

    /// The same memory as elements of another type, if it fits their size and alignment.
    #[track_caller]
    pub fn cast<U: DeviceData>(self) -> Result<ViewMut<'a, U>> {
        let view = self.view.cast()?;
        // SAFETY: this view is consumed, and any bytes are a valid `T`.
        Ok(unsafe { ViewMut::new(view) })
    }
}

/// `range`, if it is within `len` elements.
#[track_caller]
pub(super) fn within(range: impl RangeBounds<usize>, len: usize) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start as u128,
        Bound::Excluded(&before) => before as u128 + 1,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&last) => last as u128 + 1,
        Bound::Excluded(&end) => end as u128,
        Bound::Unbounded => len as u128,
    };
    match start <= end && end <= len as u128 {
        true => Ok(start as usize..end as usize),
        false => Err(Error::new(ErrorKind::OutOfRange { start, end, len })),
    }
}

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for View<'_, T> {}

impl<'a, T> From<&'a Buffer<T>> for View<'a, T> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        buffer.view()
    }
}

impl<'a, T> From<ViewMut<'a, T>> for View<'a, T> {
    fn from(view: ViewMut<'a, T>) -> Self {
        view.view
    }
}

impl<'a, T> From<&'a mut Buffer<T>> for ViewMut<'a, T> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        buffer.view_mut()
    }
}

impl<T> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "View<{}>({} at {:#x})",
            any::type_name::<T>(),
            self.len,
            self.address
        )
    }
}

impl<T> fmt::Debug for ViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "ViewMut<{}>({} at {:#x})",
            any::type_name::<T>(),
            self.len(),
            self.address()
        )
    }
}
