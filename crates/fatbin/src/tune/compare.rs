//! Holds one output of a candidate to that of the reference.
//!
//! It is done on the GPU, since downloading an output can take a hundred times as long as the kernel.

use super::helpers::Helpers;
use super::number::{Lane, Number};
use crate::kernel::{Arg, Params};
use crate::memory::Part;
use crate::{Buffer, Result, Stream, View};

/// The median magnitude is that of so many pieces of the output, each of about so many bytes.
const SAMPLE: (usize, usize) = (16, 1024);

/// What the reference left in one output.
pub(super) struct Expected {
    bytes: Buffer<u8>,
    element_bytes: usize,
    checks: Vec<Check>,
}

/// A float agrees if it is at most `tolerance * |expected| + floor` away.
struct Check {
    lane: Lane,
    tolerance: f64,
    floor: f64,
}

pub(super) struct Difference {
    pub element: usize,
    /// Where the number is in the element, unless it is all of that.
    pub byte: Option<usize>,
    /// The expected one, and the one that was found.
    pub values: [String; 2],
    /// How far apart they could have been, if they are floats.
    pub allowed: Option<f64>,
}

impl Expected {
    /// Keeps `output`, which is a whole number of elements.
    pub fn new(
        stream: &Stream,
        output: View<'_, u8>,
        (element_bytes, parts): (usize, &[Part]),
        tolerance: Option<f64>,
    ) -> Result<Self> {
        let lanes = Vec::from_iter(parts.iter().map(Lane::of).filter(|it| it.count > 0));
        let sample = match lanes.iter().any(|it| matches!(it.number, Number::Float(_))) {
            true => sample(stream, output, element_bytes)?,
            false => Vec::new(),
        };
        let checks = Vec::from_iter(lanes.into_iter().map(|lane| {
            let tolerance = match lane.number {
                Number::Float(float) => tolerance.unwrap_or(float.tolerance),
                _ => 0.0,
            };
            Check {
                lane,
                tolerance,
                floor: tolerance * lane.median(&sample, element_bytes),
            }
        }));
        Ok(Self {
            bytes: stream.duplicate(output)?,
            element_bytes,
            checks,
        })
    }

    /// The first number of `found` that does not agree. It waits for the stream.
    pub fn compare(&self, stream: &Stream, found: View<'_, u8>) -> Result<Option<Difference>> {
        assert_eq!(found.len(), self.bytes.len(), "it is the same output");
        let helpers = Helpers::of(stream.queue.context())?;
        let (expected, stride) = (self.bytes.view(), self.element_bytes);
        let mut verdicts = stream.zeros::<u64>(self.checks.len())?;
        for (at, check) in self.checks.iter().enumerate() {
            let Lane { offset, count, .. } = check.lane;
            let sides = [expected.slice(offset..)?, found.slice(offset..)?];
            let verdict = verdicts.view_mut().slice(at..=at)?;
            let total = found.len() / stride * count;
            let write = |params: &mut Params<'_>| {
                sides.write(params, 0);
                verdict.write(params, 16);
                params.copy(24, &[total, count, stride].map(|it| it as u64));
                params.copy(48, &check.words());
            };
            // SAFETY: that is the job. A lane lies within an element, so its numbers are in both sides.
            unsafe { helpers.compare(stream, total, write) }?;
        }
        let verdicts = stream.download(&verdicts)?.into_iter();
        let failed = verdicts.zip(&self.checks).filter(|it| it.0 != 0);
        let failed = failed.map(|(verdict, check)| (!verdict as usize + check.lane.offset, check));
        let Some((at, check)) = failed.min_by_key(|it| it.0) else {
            return Ok(None);
        };
        let number = check.lane.number;
        let read = |side: View<'_, u8>| {
            let bytes = stream.download(side.slice(at..at + number.bytes())?);
            bytes.map(|it| number.bits(&it))
        };
        let bits = [read(expected)?, read(found)?];
        Ok(Some(Difference {
            element: at / stride,
            byte: (number.bytes() < stride).then_some(at % stride),
            values: bits.map(|it| number.text(it)),
            allowed: match number {
                Number::Float(it) if bits.iter().all(|&bits| it.value(bits).is_finite()) => {
                    Some(check.tolerance * it.value(bits[0]).abs() + check.floor)
                }
                _ => None,
            },
        }))
    }
}

impl Check {
    /// The end of the job: the width, mask, largest, first NaN, shift, factor, tolerance and floor.
    fn words(&self) -> [u64; 8] {
        let width = self.lane.number.bytes() as u64;
        let Number::Float(it) = self.lane.number else {
            // Of two that differ, one is above 0, and one is below the first NaN.
            return [width, u64::MAX, 0, u64::MAX, 0, 0, 0, 0];
        };
        let (shift, factor) = it.widening();
        let [factor, tolerance, floor] = [factor, self.tolerance, self.floor].map(f64::to_bits);
        let (mask, shift) = (it.mask(), shift.into());
        [
            width,
            mask,
            it.largest,
            it.first_nan,
            shift,
            factor,
            tolerance,
            floor,
        ]
    }
}

/// Whole elements from all over `output`.
fn sample(stream: &Stream, output: View<'_, u8>, element_bytes: usize) -> Result<Vec<u8>> {
    let (elements, each) = (
        output.len() / element_bytes,
        SAMPLE.1.div_ceil(element_bytes),
    );
    if elements <= SAMPLE.0 * each {
        return stream.download(output);
    }
    let mut all = Vec::new();
    for piece in 0..SAMPLE.0 {
        let start = (elements - each) / (SAMPLE.0 - 1) * piece * element_bytes;
        all.extend(stream.download(output.slice(start..start + each * element_bytes)?)?);
    }
    Ok(all)
}
