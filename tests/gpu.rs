//! Each kernel against the CPU, on random data at awkward sizes and alignments.

use fastrand::Rng;
use fatbin::{Buffer, ErrorKind, Gpu, Kernel, Result, Stream};
use fatbin_kernels::kernels::pixels::{ShadeArrays, ShadeStructs};
use fatbin_kernels::kernels::{saxpy::Saxpy, sum::BlockSums, transpose::Transpose};
use fatbin_kernels::{Pixel, cpu};

/// Around the width of a load, a warp and a block, and a prime beyond one wave of blocks.
const SIZES: [usize; 13] = [
    0, 1, 3, 4, 5, 31, 33, 255, 257, 1023, 1025, 65_537, 1_300_021,
];

/// Runs `test` with a stream and random numbers, and checks that the kernel `K` really ran.
fn on_gpu<K: Kernel>(test: impl FnOnce(&Stream, &mut Rng) -> Result<()>) -> Result<()> {
    let gpu = Gpu::open(0)?;
    let ((), report) = gpu.verify(|| test(&gpu.stream()?, &mut Rng::with_seed(1)))?;
    report.assert_ran::<K>();
    Ok(())
}

fn floats(random: &mut Rng, len: usize) -> Vec<f32> {
    (0..len).map(|_| random.f32() * 2.0 - 1.0).collect()
}

/// Mostly bytes, with the values that make division and multiplication go wrong among them.
fn channels(random: &mut Rng) -> [i32; 7] {
    [(); 7].map(|()| match random.u8(..10) {
        0 => [0, -1, i32::MIN, i32::MAX][random.usize(..4)],
        1 => random.i32(..),
        _ => random.i32(0..256),
    })
}

#[test]
fn saxpy_matches_the_cpu_and_stays_within_its_slice() -> Result<()> {
    on_gpu::<Saxpy>(|stream, random| {
        for (n, start) in SIZES.into_iter().flat_map(|n| [(n, 0), (n, 1), (n, 4)]) {
            let (x, mut y) = (floats(random, n), floats(random, start + n + 4));
            let (on_gpu_x, mut on_gpu_y) = (stream.upload(&x)?, stream.upload(&y)?);
            let part = start..start + n;
            fatbin_kernels::saxpy(
                stream,
                1.7,
                on_gpu_x.view(),
                on_gpu_y.slice_mut(part.clone())?,
            )?;
            y.splice(part.clone(), cpu::saxpy(1.7, &x, &y[part]));
            assert!(stream.download(&on_gpu_y)? == y, "n = {n}, start = {start}");
        }
        Ok(())
    })
}

#[test]
fn sum_matches_the_cpu_and_repeats_exactly() -> Result<()> {
    on_gpu::<BlockSums>(|stream, random| {
        for (n, start) in SIZES.into_iter().flat_map(|n| [(n, 0), (n, 1)]) {
            // Small whole numbers add up exactly in any order, so one missed element shows.
            let whole: Vec<f32> = (0..start + n).map(|_| random.u8(1..8).into()).collect();
            let sum = fatbin_kernels::sum(stream, stream.upload(&whole)?.slice(start..)?)?;
            assert_eq!(
                f64::from(sum),
                cpu::sum(&whole[start..]),
                "n = {n}, start = {start}"
            );

            let x = floats(random, n);
            let on_gpu = stream.upload(&x)?;
            let sum = fatbin_kernels::sum(stream, on_gpu.view())?;
            assert!(
                (f64::from(sum) - cpu::sum(&x)).abs() <= 1e-6 * (n as f64).sqrt(),
                "n = {n}"
            );
            assert_eq!(fatbin_kernels::sum(stream, on_gpu.view())?, sum);
        }
        Ok(())
    })
}

#[test]
fn transpose_matches_the_cpu() -> Result<()> {
    on_gpu::<Transpose>(|stream, random| {
        let more_tiles_than_a_grid_is_high = 64 * 65_536 + 1;
        let shapes = [
            (0, 5),
            (5, 0),
            (1, 1),
            (63, 65),
            (64, 64),
            (129, 7),
            (1000, 777),
        ];
        let thin = [
            (more_tiles_than_a_grid_is_high, 1),
            (1, more_tiles_than_a_grid_is_high),
        ];
        for shape in shapes.into_iter().chain(thin) {
            let matrix = floats(random, shape.0 * shape.1);
            let (from, mut to) = (stream.upload(&matrix)?, stream.zeros(matrix.len())?);
            fatbin_kernels::transpose(stream, shape, from.view(), to.view_mut())?;
            assert!(
                stream.download(&to)? == cpu::transpose(shape, &matrix),
                "{shape:?}"
            );
        }
        Ok(())
    })
}

#[test]
fn shading_structs_matches_the_cpu() -> Result<()> {
    on_gpu::<ShadeStructs>(|stream, random| {
        for n in SIZES {
            let mut pixels: Vec<Pixel> = (0..n).map(|_| channels(random).into()).collect();
            let mut on_gpu = stream.upload(&pixels)?;
            fatbin_kernels::shade_structs(stream, on_gpu.view_mut())?;
            pixels
                .iter_mut()
                .for_each(|pixel| pixel.result = cpu::shade(pixel));
            assert!(stream.download(&on_gpu)? == pixels, "n = {n}");
        }
        Ok(())
    })
}

#[test]
fn shading_arrays_matches_the_cpu() -> Result<()> {
    on_gpu::<ShadeArrays>(|stream, random| {
        for (n, start) in SIZES.into_iter().flat_map(|n| [(n, 0), (n, 3)]) {
            let pixels: Vec<_> = (0..n).map(|_| channels(random)).collect();
            let upload =
                |channel| stream.upload(&Vec::from_iter(pixels.iter().map(|pixel| pixel[channel])));
            let arrays: Vec<Buffer<i32>> = (0..7).map(upload).collect::<Result<_>>()?;
            let views = std::array::from_fn(|channel| arrays[channel].view());
            let mut result = stream.zeros(start + n)?;
            fatbin_kernels::shade_arrays(stream, views.into(), result.slice_mut(start..)?)?;
            let expected: Vec<_> = pixels
                .iter()
                .map(|&pixel| cpu::shade(&pixel.into()))
                .collect();
            assert!(
                stream.download(result.slice(start..)?)? == expected,
                "n = {n}, start = {start}"
            );
        }
        Ok(())
    })
}

#[test]
fn a_short_buffer_is_an_error_and_nothing_is_written() -> Result<()> {
    let stream = Gpu::open(0)?.stream()?;
    let (x, mut y) = (stream.upload(&[1.0; 8])?, stream.zeros(7)?);
    let error = stream
        .launch(Saxpy {
            n: 8,
            a: 1.0,
            x: x.view(),
            y: y.view_mut(),
        })
        .unwrap_err();
    assert!(
        matches!(error.kind(), ErrorKind::Requirement { .. }),
        "{error}"
    );
    assert_eq!(stream.download(&y)?, [0.0; 7]);
    Ok(())
}
