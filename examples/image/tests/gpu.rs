//! Each operation against the same one on the host.

use example_image::kernels::image::{BlurColumns, BlurRows, CopyTiles, Resize};
use example_image::{Filter, Image, Pixel, copy_tiles, download, resize, upload};
use fatbin::{Gpu, Result, Stream, Witness};
use std::thread;

/// No multiple of a block, a tile or 16 bytes.
const SIZE: (usize, usize) = (333, 101);

/// Four channels for each pixel, with no gaps.
struct Host {
    size: (usize, usize),
    values: Vec<f64>,
}

impl Host {
    fn from_fn(size: (usize, usize), value: impl Fn(isize, isize, usize) -> f64) -> Self {
        let value = |at: usize| {
            value(
                (at / 4 % size.0) as isize,
                (at / 4 / size.0) as isize,
                at % 4,
            )
        };
        let values = (0..size.0 * size.1 * 4).map(value).collect();
        Self { size, values }
    }

    fn at(&self, x: isize, y: isize, channel: usize) -> f64 {
        let clamp = |at: isize, len: usize| at.clamp(0, len as isize - 1) as usize;
        self.values[(clamp(y, self.size.1) * self.size.0 + clamp(x, self.size.0)) * 4 + channel]
    }

    fn blurred(&self, sigma: f64) -> Self {
        let radius = (3.0 * sigma).ceil() as isize;
        let weight = |distance: isize| (-0.5 * (distance as f64 / sigma).powi(2)).exp();
        let sum: f64 = (-radius..=radius).map(weight).sum();
        let along = |from: &Self, (dx, dy): (isize, isize)| {
            Self::from_fn(self.size, |x, y, channel| {
                let term = |d| weight(d) * from.at(x + d * dx, y + d * dy, channel);
                (-radius..=radius).map(term).sum::<f64>() / sum
            })
        };
        along(&along(self, (1, 0)), (0, 1))
    }

    fn resized(&self, size: (usize, usize)) -> Self {
        let source = |at: isize, from: usize, to: usize| {
            let at = (at as f64 + 0.5) * from as f64 / to as f64 - 0.5;
            (at.floor() as isize, at - at.floor())
        };
        Self::from_fn(size, |x, y, channel| {
            let ((x, right), (y, down)) = (
                source(x, self.size.0, size.0),
                source(y, self.size.1, size.1),
            );
            let row =
                |y| (1.0 - right) * self.at(x, y, channel) + right * self.at(x + 1, y, channel);
            (1.0 - down) * row(y) + down * row(y + 1)
        })
    }

    /// The greatest difference of a channel.
    fn distance(&self, stream: &Stream, image: &Image) -> Result<f64> {
        let found = download(stream, image.view())?;
        assert_eq!(found.len(), self.values.len());
        let differences = found
            .iter()
            .zip(&self.values)
            .map(|(&a, b)| (f64::from(a) - b).abs());
        Ok(differences.fold(0.0, f64::max))
    }
}

/// Noise, uploaded from rows with gaps that start at byte `skip` of their allocation.
fn noise(stream: &Stream, skip: usize) -> Result<(Host, Image)> {
    let (mut random, pitch) = (fastrand::Rng::with_seed(skip as u64), SIZE.0 + 7);
    let bytes = Vec::from_iter((0..skip + 4 * pitch * SIZE.1).map(|_| random.u8(..)));
    let bytes = &bytes[skip..];
    let value = |x, y, channel| f64::from(bytes[(y as usize * pitch + x as usize) * 4 + channel]);
    Ok((
        Host::from_fn(SIZE, value),
        upload(stream, bytes, SIZE, pitch)?,
    ))
}

/// Rounding to a byte, and a little for sums in `f32`.
const ROUNDING: f64 = 0.501;
/// Also a texture's weights, which have 8 bits.
const SAMPLING: f64 = 2.0;

#[test]
fn threads_blur_with_their_own_taps() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let blur = |number: usize| {
        let (stream, sigma) = (gpu.stream()?, [0.6, 1.0, 2.5, 5.0][number]);
        let ((host, image), filter) = (noise(&stream, number)?, Filter::gaussian(sigma)?);
        let expected = host.blurred(sigma.into());
        let mut results = Vec::new();
        for _ in 0..50 {
            let mut result = stream.zeros_pitched(SIZE)?;
            filter.blur(&stream, image.view(), result.view_mut())?;
            results.push(result);
        }
        for result in &results {
            let distance = expected.distance(&stream, result)?;
            assert!(distance < ROUNDING, "{distance} with {sigma}");
        }
        Ok(())
    };
    thread::scope(|threads| {
        let threads = [0, 1, 2, 3].map(|number| threads.spawn(move || blur(number)));
        threads.into_iter().try_for_each(|it| it.join().unwrap())
    })
}

#[test]
fn a_resize_is_bilinear() -> Result<()> {
    let stream = Gpu::open(0)?.stream()?;
    let (host, image) = noise(&stream, 0)?;
    for size in [SIZE, (1000, 251), (97, 40), (1, 1)] {
        let mut result = stream.zeros_pitched(size)?;
        resize(&stream, image.view(), result.view_mut())?;
        let distance = host.resized(size).distance(&stream, &result)?;
        println!("{size:?} is within {distance:.3}");
        assert!(distance < SAMPLING, "{distance} at {size:?}");
    }
    Ok(())
}

#[test]
fn tiles_fill_their_target_and_nothing_beside_it() -> Result<()> {
    let stream = Gpu::open(0)?.stream()?;
    let (host, image) = noise(&stream, 0)?;
    for (width, height) in [(332, 101), (72, 45), (400, 120)] {
        let mut canvas = stream.zeros_pitched((420, 130))?;
        stream.fill(&mut canvas, Pixel::from([9; 4]))?;
        let (columns, rows) = (8..8 + width, 3..3 + height);
        copy_tiles(
            &stream,
            image.view(),
            canvas.view_mut().crop(columns.clone(), rows.clone())?,
        )?;
        let expected = Host::from_fn((420, 130), |x, y, channel| {
            match columns.contains(&(x as usize)) && rows.contains(&(y as usize)) {
                true if x - 8 < SIZE.0 as isize && y - 3 < SIZE.1 as isize => {
                    host.at(x - 8, y - 3, channel)
                }
                true => 0.0,
                false => 9.0,
            }
        });
        assert_eq!(
            expected.distance(&stream, &canvas)?,
            0.0,
            "{width} x {height}"
        );
    }
    let mut ragged = stream.zeros_pitched(SIZE)?;
    assert!(copy_tiles(&stream, image.view(), ragged.view_mut()).is_err());
    Ok(())
}

#[test]
fn a_graph_keeps_its_taps_and_its_texture() -> Result<()> {
    const SMALL: (usize, usize) = (200, 60);
    let gpu = Gpu::open(0)?;
    let stream = gpu.stream()?;
    let (mut image, mut result) = (stream.zeros_pitched(SIZE)?, stream.zeros_pitched(SMALL)?);
    let ((), mut graph) = gpu.graph(|stream| {
        let (mut blurred, mut small) = (stream.zeros_pitched(SIZE)?, stream.zeros_pitched(SMALL)?);
        Filter::gaussian(1.5)?.blur(stream, image.view(), blurred.view_mut())?;
        resize(stream, blurred.view(), small.view_mut())?;
        copy_tiles(stream, small.view(), result.view_mut())
    })?;
    for seed in 0..3 {
        let (host, other) = noise(&stream, seed)?;
        Filter::gaussian(4.0)?.blur(&stream, other.view(), image.view_mut())?;
        stream.copy_pitched(&other, &mut image)?;
        let replay = || stream.replay(&mut graph, (&image, &mut result));
        let ((), report) = gpu.verifier().witness(Witness::Driver).run(replay)?;
        report.assert_ran::<BlurRows>();
        report.assert_ran::<BlurColumns>();
        report.assert_ran::<Resize>();
        report.assert_ran::<CopyTiles>();
        let distance = host
            .blurred(1.5)
            .resized(SMALL)
            .distance(&stream, &result)?;
        assert!(distance < SAMPLING, "{distance}");
        if seed == 0 {
            println!("{report}");
        }
    }
    Ok(())
}
