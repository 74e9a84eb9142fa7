//! Fills with any value. The driver repeats at most four bytes, so a longer value is set word by word
//! in the first elements, and those are doubled by copies. No host memory is used, so nothing waits.

use super::{Geometry, bytes_of, copy};
use crate::driver::{Pattern, RawStream, Side, Status};
use crate::order::Access;
use crate::queue::Queue;
use crate::{DeviceData, LayoutError, Pitched, Result, ViewMut};
use std::sync::Arc;

/// Setting a word of this many elements takes no longer than starting a copy does.
const SEEDS: usize = 4096;

/// Offsets and pitches are in bytes.
enum Step {
    Set {
        offset: usize,
        pattern: Pattern,
        /// The patterns in a row, and the rows.
        size: [usize; 2],
        pitch: usize,
    },
    /// From the start of the memory.
    Copy { offset: usize, size: [usize; 3] },
}

pub(crate) fn fill<T: DeviceData>(
    queue: &Arc<Queue>,
    to: Pitched<ViewMut<'_, T>>,
    value: &T,
) -> Result<()> {
    let geometry = Geometry::in_bytes([to.geometry], size_of::<T>());
    let [geometry] = geometry.map_err(LayoutError::error)?;
    let to = copy::spanned(to.memory.region(), geometry);
    let steps = plan(&bytes_of(value), to.address, geometry);
    let side = |offset| copy::side(to.address + offset as u64, geometry);
    copy::submit(queue, &[(to, Access::Write)], |raw| {
        // SAFETY: the region is ordered, and each step stays within it.
        let mut statuses = steps.iter().map(|step| unsafe { step.issue(raw, side) });
        let first = statuses.next().expect("some bytes take some step");
        match first.is_ok() {
            true => statuses.find(|it| !it.is_ok()).unwrap_or(first),
            false => first,
        }
    })
}

impl Step {
    /// # Safety
    ///
    /// `side` must give the place at an offset into the ordered memory that the step was planned for.
    unsafe fn issue(&self, raw: &RawStream, side: impl Fn(usize) -> Side) -> Status {
        // SAFETY: the caller promises it, and a copy's sides do not overlap.
        unsafe {
            match *self {
                Self::Set {
                    offset,
                    pattern,
                    size,
                    pitch,
                } => raw.fill_rows(side(offset).address, pattern, size, pitch),
                Self::Copy { offset, size } => raw.copy_rows(side(0), side(offset), size),
            }
        }
    }
}

/// `to` is in bytes, and lies at `address`.
fn plan(value: &[u8], address: u64, to: Geometry) -> Vec<Step> {
    if to.span() == 0 {
        return Vec::new();
    }
    let unit = 1 << (value.len() | address as usize | to.pitch | 4).trailing_zeros();
    let words = Vec::from_iter(value.chunks(unit).map(|word| match *word {
        [a, b, c, d] => Pattern::Four(u32::from_ne_bytes([a, b, c, d])),
        [a, b] => Pattern::Two(u16::from_ne_bytes([a, b])),
        _ => Pattern::One(word[0]),
    }));
    let ([bytes, height, _], mut steps) = (to.size, Vec::new());
    let mut done = if words.iter().all(|it| *it == words[0]) {
        steps.push(Step::Set {
            offset: 0,
            pattern: words[0],
            size: [bytes / unit, height],
            pitch: to.pitch,
        });
        [bytes, height, 1]
    } else {
        let (seeds, mut offset) = (SEEDS.min(bytes / value.len()), 0);
        for run in words.chunk_by(PartialEq::eq) {
            steps.push(Step::Set {
                offset,
                pattern: run[0],
                size: [run.len(), seeds],
                pitch: value.len(),
            });
            offset += run.len() * unit;
        }
        [seeds * value.len(), 1, 1]
    };
    for axis in 0..3 {
        while done[axis] < to.size[axis] {
            let (mut place, mut size) = ([0; 3], done);
            (place[axis], size[axis]) = (done[axis], done[axis].min(to.size[axis] - done[axis]));
            let offset = to.offset(place);
            steps.push(Step::Copy { offset, size });
            done[axis] += size[axis];
        }
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(steps: Vec<Step>, address: usize, to: Geometry) -> Vec<Option<u8>> {
        let mut memory = vec![None; to.span()];
        for step in steps {
            match step {
                Step::Set {
                    offset,
                    pattern,
                    size: [count, rows],
                    pitch,
                } => {
                    let word = match pattern {
                        Pattern::One(it) => vec![it],
                        Pattern::Two(it) => it.to_ne_bytes().into(),
                        Pattern::Four(it) => it.to_ne_bytes().into(),
                    };
                    for start in (0..rows).map(|row| offset + row * pitch) {
                        assert!((address + start).is_multiple_of(word.len()));
                        for (at, byte) in (start..).zip(word.repeat(count)) {
                            memory[at] = Some(byte);
                        }
                    }
                }
                Step::Copy { offset, size } => {
                    for row in (Geometry { size, ..to }).each_row() {
                        memory.copy_within(row.clone(), offset + row.start);
                    }
                }
            }
        }
        memory
    }

    #[test]
    fn a_plan_sets_each_element_and_no_gap() {
        let mut random = fastrand::Rng::with_seed(16);
        for round in 0..500 {
            let value = Vec::from_iter((0..random.usize(1..13)).map(|_| random.u8(0..2)));
            let width = random.i128(0..if round % 50 == 0 { 20_000 } else { 9 });
            let size = [width, random.i128(1..5), random.i128(1..4)];
            let whole = Geometry::new(size, width + random.i128(0..3)).unwrap();
            let rows = whole.rows + random.usize(0..2);
            let [to] = Geometry::in_bytes([Geometry { rows, ..whole }], value.len()).unwrap();
            let mut expected = vec![None; to.span()];
            for (at, &byte) in to.each_row().flatten().zip(value.iter().cycle()) {
                expected[at] = Some(byte);
            }
            let address = random.usize(0..8);
            let found = run(plan(&value, address as u64, to), address, to);
            assert!(found == expected, "{value:?} into {to:?} at {address}");
        }
    }

    #[test]
    fn a_short_value_takes_one_step_and_a_long_one_few() {
        let steps = |value: &[u8]| plan(value, 256, Geometry::row(value.len() << 24)).len();
        assert_eq!([&[1, 2, 3, 4][..], &[7; 3], &[0; 64]].map(steps), [1; 3]);
        assert_eq!(steps(&[1, 2, 3]), 3 + 12);
    }
}
