//! The reference kernels beside a device-to-device copy. Bytes that are read and written both count.

use crate::Result;
use crate::turns::median;
use fatbin::{Buffer, Gpu};
use fatbin_kernels::{Pixel, Summer};

/// 1 GiB of floats.
const SIDE: usize = 1 << 14;
const FLOATS: usize = SIDE * SIDE;
/// 1 GiB in each layout.
const PIXELS: usize = 1 << 25;
const ROUNDS: usize = 21;
/// Runs in one timing, so that the GPU never waits for the host.
const REPEATS: u32 = 10;

pub fn run(gpu: &Gpu) -> Result<()> {
    let stream = &gpu.stream()?;
    // Data that varies, since zeros draw less power and skip the divisions.
    let scramble = |index: usize| (index.wrapping_mul(0x9E37_79B9) >> 20) as u8;
    let x = stream.upload(&Vec::from_iter(
        (0..FLOATS).map(|index| f32::from(scramble(index))),
    ))?;
    let mut y = stream.zeros(FLOATS)?;
    let value = |pixel, channel| i32::from(scramble(7 * pixel + channel));
    let pixel = |index| Pixel::from(std::array::from_fn(|channel| value(index, channel)));
    let mut pixels = stream.upload(&Vec::from_iter((0..PIXELS).map(pixel)))?;
    let upload = |channel| {
        stream.upload(&Vec::from_iter(
            (0..PIXELS).map(|index| value(index, channel)),
        ))
    };
    let arrays: Vec<Buffer<i32>> = (0..7).map(upload).collect::<fatbin::Result<_>>()?;
    let channels = std::array::from_fn(|channel| arrays[channel].view());
    let (mut result, mut summer) = (stream.zeros(PIXELS)?, Summer::new(stream)?);

    let cases = [
        ("device copy", 2),
        ("saxpy", 3),
        ("sum", 1),
        ("transpose", 2),
        ("shade_arrays", 1),
        ("shade_structs", 1),
    ];
    let mut queue = |case| match case {
        0 => stream.copy(&x, &mut y),
        1 => fatbin_kernels::saxpy(stream, 0.5, x.view(), y.view_mut()),
        2 => summer.sum(stream, x.view()).map(drop),
        3 => fatbin_kernels::transpose(stream, (SIDE, SIDE), x.view(), y.view_mut()),
        4 => fatbin_kernels::shade_arrays(stream, channels.into(), result.view_mut()),
        _ => fatbin_kernels::shade_structs(stream, pixels.view_mut()),
    };
    let mut samples = cases.map(|_| Vec::new());
    for _ in 0..ROUNDS {
        for (case, samples) in samples.iter_mut().enumerate() {
            queue(case)?;
            samples.push(
                stream
                    .time(|| (0..REPEATS).try_for_each(|_| queue(case)))?
                    .1
                    / REPEATS,
            );
        }
    }

    println!("Bandwidth over arrays of 1 GiB (median of {ROUNDS} timings of {REPEATS} runs)");
    let mut copy_speed = None;
    for ((name, gibibytes), time) in cases.into_iter().zip(samples.map(median)) {
        let speed = f64::from(gibibytes) * f64::from(1 << 30) / time.as_secs_f64() / 1e9;
        let percent = 100.0 * speed / *copy_speed.get_or_insert(speed);
        println!(
            "  {name:<14} {:>7.3} ms {speed:>6.0} GB/s {percent:>6.1}%",
            time.as_secs_f64() * 1e3
        );
    }
    Ok(())
}
