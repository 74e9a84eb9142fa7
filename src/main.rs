//! Runs the reference kernels, checks their results against the CPU's, and prints their speed.
//!
//! It exits with 0 only if every kernel ran and was right.

use fatbin::{Buffer, Gpu, Result, Stream};
use fatbin_kernels::{Pixel, Summer, cpu, kernels};
use std::process::ExitCode;
use std::time::Duration;

/// The arrays are larger than a GPU's cache, and small enough for any GPU's memory.
const MATRIX: (usize, usize) = (4096, 8192);
const FLOATS: usize = MATRIX.0 * MATRIX.1;
const PIXELS: usize = 1 << 23;

/// One timed run of a kernel.
struct Run {
    name: &'static str,
    /// What it has to read and write.
    bytes: usize,
    time: Duration,
    is_right: bool,
}

fn main() -> ExitCode {
    match run() {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => eprintln!("error: the GPU's results differ from the CPU's"),
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}

fn run() -> Result<bool> {
    let gpu = Gpu::open(0)?;
    println!("{gpu}, driver for CUDA {}", gpu.driver_version());
    kernels::load_all(&gpu)?;
    let stream = gpu.stream()?;
    let (runs, report) = gpu.verify(|| Ok([run_floats(&stream)?, run_pixels(&stream)?]))?;

    println!("\n{:<14} {:>9} {:>8}  Result", "Kernel", "Time", "GB/s");
    for Run {
        name,
        bytes,
        time,
        is_right,
    } in runs.iter().flatten()
    {
        let seconds = time.as_secs_f64();
        let result = if *is_right {
            "matches the CPU"
        } else {
            "WRONG"
        };
        println!(
            "{name:<14} {:>7.3}ms {:>8.0}  {result}",
            seconds * 1e3,
            *bytes as f64 / seconds / 1e9
        );
    }
    println!("\n{report}");
    Ok(runs.iter().flatten().all(|run| run.is_right))
}

fn run_floats(stream: &Stream) -> Result<Vec<Run>> {
    let host: Vec<f32> = (0..FLOATS).map(|index| (index % 251) as f32).collect();
    let x = stream.upload(&host)?;
    let mut y = stream.zeros(FLOATS)?;
    let bytes = size_of_val(&host[..]);

    let time = second_run(stream, || {
        fatbin_kernels::saxpy(stream, 0.5, x.view(), y.view_mut())
    })?;
    // Half of x has been added twice.
    let saxpy = Run {
        name: "saxpy",
        bytes: 3 * bytes,
        time,
        is_right: stream.download(&y)? == host,
    };

    let mut summer = Summer::new(stream)?;
    let time = second_run(stream, || summer.sum(stream, x.view()).map(drop))?;
    let ratio = f64::from(fatbin_kernels::sum(stream, x.view())?) / cpu::sum(&host);
    let sum = Run {
        name: "sum",
        bytes,
        time,
        is_right: (ratio - 1.0).abs() < 1e-5,
    };

    let time = second_run(stream, || {
        fatbin_kernels::transpose(stream, MATRIX, x.view(), y.view_mut())
    })?;
    let is_right = stream.download(&y)? == cpu::transpose(MATRIX, &host);
    Ok(vec![
        saxpy,
        sum,
        Run {
            name: "transpose",
            bytes: 2 * bytes,
            time,
            is_right,
        },
    ])
}

fn run_pixels(stream: &Stream) -> Result<Vec<Run>> {
    let value = |pixel: usize, channel: usize| (pixel * (2 * channel + 1) % (241 + channel)) as i32;
    let pixel = |index| Pixel::from(std::array::from_fn(|channel| value(index, channel)));
    let host: Vec<Pixel> = (0..PIXELS).map(pixel).collect();
    let expected: Vec<i32> = host.iter().map(cpu::shade).collect();
    let bytes = size_of_val(&host[..]);

    let mut pixels = stream.upload(&host)?;
    let time = second_run(stream, || {
        fatbin_kernels::shade_structs(stream, pixels.view_mut())
    })?;
    let is_right = stream
        .download(&pixels)?
        .iter()
        .map(|pixel| &pixel.result)
        .eq(&expected);
    let structs = Run {
        name: "shade_structs",
        bytes,
        time,
        is_right,
    };

    let upload = |channel| {
        stream.upload(&Vec::from_iter(
            (0..PIXELS).map(|index| value(index, channel)),
        ))
    };
    let arrays: Vec<Buffer<i32>> = (0..7).map(upload).collect::<Result<_>>()?;
    let channels = std::array::from_fn(|channel| arrays[channel].view());
    let mut result = stream.zeros(PIXELS)?;
    let time = second_run(stream, || {
        fatbin_kernels::shade_arrays(stream, channels.into(), result.view_mut())
    })?;
    let is_right = stream.download(&result)? == expected;
    Ok(vec![
        structs,
        Run {
            name: "shade_arrays",
            bytes,
            time,
            is_right,
        },
    ])
}

/// Times the second of two runs with CUDA events. The first loads the kernel and wakes the GPU.
fn second_run(stream: &Stream, mut launch: impl FnMut() -> Result<()>) -> Result<Duration> {
    launch()?;
    Ok(stream.time(launch)?.1)
}
