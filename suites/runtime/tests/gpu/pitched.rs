//! Copies and fills of rows and planes, against the host's.

use crate::{add_late, alone, open, saxpy};
use fatbin::types::{Double4, F16, Float4, UChar3};
use fatbin::{DeviceData, Pitched, Result, Stream, Witness};
use runtime_suite::kernels::described::Padded;
use std::fmt::Debug;
use std::ops::Range;

/// A part of a volume, which ends with its last row.
#[derive(Clone, Debug)]
struct Part {
    whole: (usize, usize, usize),
    pitch: usize,
    ranges: [Range<usize>; 3],
}

impl Part {
    fn random(random: &mut fastrand::Rng, size: [usize; 3]) -> Self {
        let mut margin = || random.usize(0..3) * random.usize(0..2);
        let ranges = size
            .map(|len| (margin(), len))
            .map(|(start, len)| start..start + len);
        let [width, height, depth] = ranges.clone().map(|it| it.end + margin());
        Self {
            whole: (width, height, depth),
            pitch: width + margin(),
            ranges,
        }
    }

    fn len(&self) -> usize {
        (self.whole.1 * self.whole.2 - 1) * self.pitch + self.whole.0
    }

    fn indices(&self) -> Vec<usize> {
        let [columns, rows, planes] = &self.ranges;
        let rows = planes
            .clone()
            .flat_map(|z| rows.clone().map(move |y| z * self.whole.1 + y));
        rows.flat_map(|row| columns.clone().map(move |x| row * self.pitch + x))
            .collect()
    }
}

macro_rules! part_of {
    ($memory:expr, $part:expr) => {{
        let [columns, rows, planes] = $part.ranges.clone();
        Pitched::new($memory, $part.whole, $part.pitch)?
            .crop(columns, rows)?
            .planes(planes)?
    }};
}

/// Small ones, and some with more rows and planes than a grid has.
fn sizes(random: &mut fastrand::Rng) -> Vec<[usize; 3]> {
    let small = (0..40).map(|_| [random.usize(1..70), random.usize(1..6), random.usize(1..4)]);
    small
        .chain([[3, 70_000, 1], [2, 1, 70_000], [9000, 3, 2]])
        .collect()
}

#[test]
fn copies_move_their_rows_and_leave_the_gaps() -> Result<()> {
    let ((_, stream), mut random) = (open()?, fastrand::Rng::with_seed(16));
    for size in sizes(&mut random) {
        let parts = [(); 4].map(|()| Part::random(&mut random, size));
        let mut noise = |len| Vec::from_iter((0..len).map(|_| [(); 3].map(|()| random.u8(..))));
        let mut expected = parts.each_ref().map(|it| noise(it.len()));
        let (mut a, mut b) = (stream.upload(&expected[1])?, stream.upload(&expected[2])?);
        let mut back = expected[3].clone();
        stream.upload_pitched(
            part_of!(&expected[0][..], parts[0]),
            part_of!(a.view_mut(), parts[1]),
        )?;
        stream.copy_pitched(
            part_of!(a.view(), parts[1]),
            part_of!(b.view_mut(), parts[2]),
        )?;
        stream.download_pitched(
            part_of!(b.view(), parts[2]),
            part_of!(&mut back[..], parts[3]),
        )?;
        for stage in 1..4 {
            for (from, to) in parts[0].indices().into_iter().zip(parts[stage].indices()) {
                expected[stage][to] = expected[0][from];
            }
        }
        let found = [stream.download(&a)?, stream.download(&b)?, back];
        assert!(found == expected[1..], "{parts:?}");
    }
    Ok(())
}

fn check_fills<T: DeviceData + Default + PartialEq + Debug>(
    stream: &Stream,
    value: T,
) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(16);
    for (round, size) in sizes(&mut random).into_iter().enumerate() {
        let part = Part::random(&mut random, size);
        let mut buffer = stream.zeros(part.len())?;
        if round % 4 == 0 {
            let record = |stream: &Stream| stream.fill(part_of!(buffer.view_mut(), part), value);
            stream.replay(&mut stream.gpu().graph(record)?.1, &mut buffer)?;
        } else {
            stream.fill(part_of!(buffer.view_mut(), part), value)?;
        }
        let mut expected = vec![T::default(); part.len()];
        part.indices()
            .into_iter()
            .for_each(|at| expected[at] = value);
        assert!(
            stream.download(&buffer)? == expected,
            "{value:?} in {part:?}"
        );
        stream.fill(&mut buffer, value)?;
        assert!(stream.download(&buffer)?.iter().all(|it| *it == value));
    }
    Ok(())
}

#[test]
fn a_fill_takes_any_value() -> Result<()> {
    let (_, stream) = open()?;
    check_fills(&stream, 7_u8)?;
    check_fills(&stream, F16::from_bits(0x3c01))?;
    check_fills(&stream, -1.5_f32)?;
    check_fills(&stream, 0.1_f64)?;
    check_fills(&stream, UChar3::from([1, 2, 3]))?;
    check_fills(&stream, [1_u8, 2, 3, 4])?;
    check_fills(&stream, [1_u16, 2, 2])?;
    check_fills(&stream, Float4::from([0.0, 0.0, 0.0, 1.0]))?;
    check_fills(&stream, Double4::from([1.0, 2.0, 3.0, 4.0]))
}

#[test]
fn pitched_work_follows_that_of_other_streams() -> Result<()> {
    let (gpu, stream) = open()?;
    let (other, zeros) = (gpu.stream()?, stream.zeros(12)?);
    let (mut a, mut b) = (stream.zeros(12)?, stream.zeros(12)?);
    other.launch(add_late(5, zeros.view(), a.view_mut()))?;
    let to = Pitched::new(b.view_mut(), (2, 3), 4)?;
    stream.copy_pitched(Pitched::new(a.view(), (2, 3), 3)?, to)?;
    other.launch(add_late(1, b.view(), a.view_mut()))?;
    stream.fill(Pitched::new(b.view_mut(), (1, 3), 4)?, 9)?;
    assert_eq!(stream.download(&a)?, [6, 6, 1, 1].repeat(3));
    assert_eq!(stream.download(&b)?, [9, 5, 0, 0].repeat(3));
    Ok(())
}

#[test]
fn padding_reaches_the_gpu_as_zeros() -> Result<()> {
    let (_, stream) = open()?;
    let dirty = stream.download(
        stream
            .upload(&[7_u32 * 0x0101_0101; 8])?
            .view()
            .cast::<Padded>()?,
    )?;
    let mut buffer = stream.zeros::<Padded>(3)?;
    let (column, last) = buffer.view_mut().split_at(2)?;
    stream.upload_pitched(
        Pitched::new(&dirty[..], (1, 2), 3)?,
        Pitched::new(column, (1, 2), 1)?,
    )?;
    stream.fill(last, dirty[0])?;
    assert_eq!(
        stream.download(buffer.view().cast::<u8>()?)?,
        [7, 0, 0, 0, 7, 7, 7, 7].repeat(3)
    );
    Ok(())
}

#[test]
fn cupti_takes_no_recorded_copy_or_fill_for_a_kernel() {
    alone(|| {
        let (gpu, stream) = open()?;
        let (x, mut y) = (stream.zeros(1)?, stream.zeros(1)?);
        let (mut a, mut b) = (
            stream.zeros_pitched((33, 9, 3))?,
            stream.zeros_pitched((33, 9, 3))?,
        );
        let ((), mut graph) = gpu.graph(|stream| {
            stream.fill(&mut a, [1_u8, 2, 3])?;
            stream.fill(&mut b, [4; 3])?;
            stream.copy_pitched(&a, &mut b)?;
            stream.launch(saxpy(&x, &mut y))
        })?;
        let replay = || stream.replay(&mut graph, (&mut a, &mut b, &x, &mut y));
        let ((), report) = gpu.verifier().witness(Witness::Cupti).run(replay)?;
        assert_eq!(report.kernels().len(), 1, "{report}");
        Ok(())
    });
}
