//! Where the elements of rows and planes lie. Pure.

use crate::LayoutError;
use std::ops::Range;

type Result<T> = std::result::Result<T, LayoutError>;

/// A texture can start at a multiple of this on every GPU.
const ROW_ALIGNMENT: usize = 512;
/// The most bytes from one row to the next that the driver copies or fills.
const MOST_PITCH: u64 = i32::MAX as u64;

/// It counts elements, unless it is [in bytes](Self::in_bytes). All its planes, whole, fit in a `usize`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Geometry {
    /// The width, the height and the depth.
    pub size: [usize; 3],
    /// From one row to the next.
    pub pitch: usize,
    /// The rows from one plane to the next.
    pub rows: usize,
}

impl Geometry {
    pub fn new([width, height, depth]: [i128; 3], pitch: i128) -> Result<Self> {
        let most = usize::MAX as u64;
        let width = LayoutError::within("the width", width, 0, most)?;
        let pitch = LayoutError::within("the pitch, in elements,", pitch, width as u64, most)?;
        let most = most / pitch.max(1) as u64;
        let height = LayoutError::within("the height", height, 0, most)?;
        let depth = LayoutError::within("the depth", depth, 0, most / height.max(1) as u64)?;
        Ok(Self {
            size: [width, height, depth],
            pitch,
            rows: height,
        })
    }

    /// With each row aligned, for elements of `element_bytes`.
    pub fn padded(size: [i128; 3], element_bytes: usize) -> Result<Self> {
        let step = ROW_ALIGNMENT >> (element_bytes | ROW_ALIGNMENT).trailing_zeros();
        let width = size[0].max(0).cast_unsigned();
        Self::new(size, width.next_multiple_of(step as u128).cast_signed())
    }

    pub const fn row(len: usize) -> Self {
        Self {
            size: [len, 1, 1],
            pitch: len,
            rows: 1,
        }
    }

    /// The same size with no gaps.
    pub const fn dense(self) -> Self {
        Self {
            pitch: self.size[0],
            rows: self.size[1],
            ..self
        }
    }

    pub const fn offset(self, [x, y, z]: [usize; 3]) -> usize {
        (z * self.rows + y) * self.pitch + x
    }

    /// From the first element to the end of the last.
    pub const fn span(self) -> usize {
        match self.size {
            [0, _, _] | [_, 0, _] | [_, _, 0] => 0,
            [width, height, depth] => self.offset([width, height - 1, depth - 1]),
        }
    }

    /// The part that lies within `ranges`, which must be within the size, and its span.
    pub fn part(self, ranges: [Range<usize>; 3]) -> (Self, Range<usize>) {
        let size = ranges.each_ref().map(Range::len);
        let part = Self { size, ..self };
        let start = match part.span() {
            0 => 0,
            _ => self.offset(ranges.map(|it| it.start)),
        };
        (part, start..start + part.span())
    }

    /// Where each row lies.
    pub fn each_row(self) -> impl Iterator<Item = Range<usize>> {
        let [width, height, depth] = if self.span() == 0 { [0; 3] } else { self.size };
        let starts = (0..depth).flat_map(move |z| (0..height).map(move |y| self.offset([0, y, z])));
        starts.map(move |start| start..start + width)
    }

    /// The sides of a copy or a fill as the driver takes them: in bytes, and as one row if none has
    /// gaps. Each must lie in memory, so that the bytes of its span fit.
    pub fn in_bytes<const N: usize>(
        mut sides: [Self; N],
        element_bytes: usize,
    ) -> Result<[Self; N]> {
        let first = sides[0];
        if let Some(other) = sides.iter().find(|it| it.size != first.size) {
            let (from, to) = (first.size, other.size);
            return Err(LayoutError::SizeMismatch { from, to });
        } else if sides.iter().all(|it| it.span() == it.dense().span()) {
            return Ok([Self::row(first.span() * element_bytes); N]);
        }
        for side in &mut sides {
            let pitch = (side.pitch as i128).saturating_mul(element_bytes as i128);
            side.pitch = LayoutError::within("the pitch, in bytes,", pitch, 0, MOST_PITCH)?;
            side.size[0] *= element_bytes;
        }
        Ok(sides)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(size: [i128; 3], pitch: i128) -> String {
        Geometry::new(size, pitch).unwrap_err().to_string()
    }

    #[test]
    fn a_size_that_is_negative_or_would_wrap_is_refused() {
        assert!(refusal([-1, 1, 1], 4).starts_with("the width is -1"));
        assert!(refusal([5, 1, 1], 4).starts_with("the pitch, in elements, is 4\nGive one from 5"));
        assert!(refusal([1, 1 << 32, 1], 1 << 32).starts_with("the height is 4294967296"));
        assert!(refusal([1, 1 << 22, 1 << 21], 1 << 21).starts_with("the depth is 2097152"));
        assert!(Geometry::padded([u64::MAX.into(), 1, 1], 1).is_err());
    }

    #[test]
    fn padded_rows_are_aligned_with_the_least_gap() {
        let pitch = |bytes| Geometry::padded([600, 2, 1], bytes).unwrap().pitch;
        assert_eq!(
            [0, 1, 3, 4, 12, 1024].map(pitch),
            [600, 1024, 1024, 640, 640, 600]
        );
    }

    #[test]
    fn a_part_has_the_elements_within_its_ranges_and_spans_no_more() {
        let mut random = fastrand::Rng::with_seed(16);
        for _ in 0..1000 {
            let size = [(); 3].map(|()| random.usize(0..5));
            let pitch = size[0] + random.usize(0..3);
            let whole = Geometry::new(size.map(|it| it as i128), pitch as i128).unwrap();
            let ranges = size.map(|len| {
                let end = random.usize(0..=len);
                random.usize(0..=end)..end
            });
            let is_within = |&at: &usize| {
                let place = [at % pitch, at / pitch % size[1], at / pitch / size[1]];
                ranges.iter().zip(place).all(|(it, at)| it.contains(&at))
            };
            let expected = Vec::from_iter((0..whole.span()).filter(is_within));
            let (part, span) = whole.part(ranges);
            let found = part.each_row().flatten().map(|at| span.start + at);
            assert_eq!(Vec::from_iter(found), expected);
            assert_eq!(span.end, expected.last().map_or(0, |last| last + 1));
        }
    }

    #[test]
    fn sides_are_one_row_only_if_none_has_gaps() {
        let of = |size, pitch| Geometry::new(size, pitch).unwrap();
        let (dense, gapped) = (of([3, 2, 2], 3), of([3, 2, 2], 5));
        assert_eq!(
            Geometry::in_bytes([dense; 2], 4),
            Ok([Geometry::row(48); 2])
        );
        let in_bytes = Geometry::in_bytes([dense, gapped], 4);
        assert_eq!(in_bytes, Ok([of([12, 2, 2], 12), of([12, 2, 2], 20)]));
        let one_row = Geometry::in_bytes([of([3, 1, 1], 1 << 60)], 64);
        assert_eq!(one_row, Ok([Geometry::row(192)]));
        assert!(Geometry::in_bytes([of([3, 2, 1], 1 << 29)], 4).is_err());
        assert!(Geometry::in_bytes([dense, of([2, 3, 2], 2)], 4).is_err());
    }
}
