//! Memory that is taken as rows and planes.

use super::Geometry;
use super::view::within;
use crate::{Buffer, Extent, Integer, LayoutError, Result, View, ViewMut};
use sealed::{Borrow, Elements};
use std::fmt;
use std::ops::{Range, RangeBounds};

/// An image or a volume in `M`: a [`Buffer`], a [`View`], a [`ViewMut`] or a slice of the host.
///
/// Its rows start a pitch apart, so there can be gaps between them. Sizes and pitches count elements.
///
/// ```no_run
/// use fatbin::Pitched;
///
/// # let stream = fatbin::Gpu::open(0)?.stream()?;
/// let frame = vec![0_u8; 2048 * 1080];
/// let frame = Pitched::new(&frame[..], (1920, 1080), 2048)?;
/// let mut corner = stream.zeros_pitched((640, 480))?;
/// stream.upload_pitched(frame.crop(..640, ..480)?, &mut corner)?;
/// stream.fill(corner.view_mut().crop(10..20, ..)?, 255)?;
/// # Ok::<(), fatbin::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Pitched<M> {
    /// It covers the geometry's span.
    pub(crate) memory: M,
    pub(crate) geometry: Geometry,
}

impl<M: Elements> Pitched<M> {
    /// Takes `memory` as `(width, height)` or `(width, height, depth)`, with `pitch` elements from
    /// one row to the next. The last row needs no gap after it.
    #[track_caller]
    pub fn new(memory: M, size: impl Extent, pitch: impl Integer) -> Result<Self> {
        let geometry = Geometry::new(size.axes(), pitch.widen());
        let covered = |it: Geometry| LayoutError::covered(it.span() as u128, memory.count());
        match geometry.and_then(|it| covered(it).map(|()| it)) {
            Ok(geometry) => Ok(Self { memory, geometry }),
            Err(cause) => Err(cause.error()),
        }
    }
}

impl<M> Pitched<M> {
    /// The elements in a row.
    pub const fn width(&self) -> usize {
        self.geometry.size[0]
    }

    /// The rows in a plane.
    pub const fn height(&self) -> usize {
        self.geometry.size[1]
    }

    /// The planes, of which an image has one.
    pub const fn depth(&self) -> usize {
        self.geometry.size[2]
    }

    /// The elements from the start of one row to that of the next.
    pub const fn pitch(&self) -> usize {
        self.geometry.pitch
    }

    /// The elements from the start of one plane to that of the next.
    pub const fn plane_pitch(&self) -> usize {
        self.geometry.offset([0, 0, 1])
    }

    /// Its memory with the gaps, from the first element on, as for a kernel's pointer.
    pub fn into_inner(self) -> M {
        self.memory
    }

    fn over<N>(&self, memory: N) -> Pitched<N> {
        let geometry = self.geometry;
        Pitched { memory, geometry }
    }
}

impl<M: Borrow> Pitched<M> {
    /// These columns and rows of each plane.
    #[track_caller]
    pub fn crop(
        self,
        columns: impl RangeBounds<usize>,
        rows: impl RangeBounds<usize>,
    ) -> Result<Self> {
        let [width, height, depth] = self.geometry.size;
        self.part([within(columns, width)?, within(rows, height)?, 0..depth])
    }

    /// These planes.
    #[track_caller]
    pub fn planes(self, planes: impl RangeBounds<usize>) -> Result<Self> {
        let [width, height, depth] = self.geometry.size;
        self.part([0..width, 0..height, within(planes, depth)?])
    }

    fn part(self, ranges: [Range<usize>; 3]) -> Result<Self> {
        let (geometry, span) = self.geometry.part(ranges);
        let memory = self.memory.part(span)?;
        Ok(Self { memory, geometry })
    }
}

macro_rules! lenders {
    ($($memory:ty),*) => {$(
        impl<T> Pitched<$memory> {
            /// Lends it for reading.
            pub fn view(&self) -> Pitched<View<'_, T>> {
                self.over(self.memory.view())
            }

            /// Lends it for writing.
            pub fn view_mut(&mut self) -> Pitched<ViewMut<'_, T>> {
                let (memory, geometry) = (self.memory.view_mut(), self.geometry);
                Pitched { memory, geometry }
            }
        }
    )*};
}
lenders!(Buffer<T>, ViewMut<'_, T>);

impl<'a, T> From<&'a Pitched<Buffer<T>>> for Pitched<View<'a, T>> {
    fn from(image: &'a Pitched<Buffer<T>>) -> Self {
        image.view()
    }
}

impl<'a, T> From<&'a mut Pitched<Buffer<T>>> for Pitched<ViewMut<'a, T>> {
    fn from(image: &'a mut Pitched<Buffer<T>>) -> Self {
        image.view_mut()
    }
}

/// As one row.
impl<'a, T> From<ViewMut<'a, T>> for Pitched<ViewMut<'a, T>> {
    fn from(memory: ViewMut<'a, T>) -> Self {
        let geometry = Geometry::row(memory.len());
        Self { memory, geometry }
    }
}

/// As one row.
impl<'a, T> From<&'a mut Buffer<T>> for Pitched<ViewMut<'a, T>> {
    fn from(buffer: &'a mut Buffer<T>) -> Self {
        buffer.view_mut().into()
    }
}

impl<M> fmt::Debug for Pitched<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([width, height, depth], pitch) = (self.geometry.size, self.pitch());
        write!(f, "Pitched({width} x {height} x {depth}, pitch {pitch})")
    }
}

mod sealed {
    use super::*;

    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be taken as rows",
        note = "give a `Buffer`, a view, or a slice such as `&pixels[..]`"
    )]
    pub trait Elements {
        fn count(&self) -> usize;
    }

    #[diagnostic::on_unimplemented(note = "crop a `view()` or a `view_mut()` of it")]
    pub trait Borrow: Sized {
        fn part(self, range: Range<usize>) -> Result<Self>;
    }

    macro_rules! memories {
        ($($memory:ty $(, |$it:ident, $range:ident| $part:expr)?;)*) => {$(
            impl<T> Elements for $memory {
                fn count(&self) -> usize {
                    self.len()
                }
            }
            $(impl<T> Borrow for $memory {
                fn part(self, $range: Range<usize>) -> Result<Self> {
                    let $it = self;
                    $part
                }
            })?
        )*};
    }
    memories! {
        Buffer<T>;
        View<'_, T>, |it, range| it.slice(range);
        ViewMut<'_, T>, |it, range| it.slice(range);
        &[T], |it, range| Ok(&it[range]);
        &mut [T], |it, range| Ok(&mut it[range]);
    }
}
