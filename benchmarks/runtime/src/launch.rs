//! The host's time to queue one launch of `saxpy`, with each way of launching.

use crate::Result;
use crate::kernels::scale::{ScaleByTap, TAPS};
use crate::turns::{self, Side, take_turns};
use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use fatbin::{Contract, Gpu, Kernel, Limits, Shape, Stream, Witness, require};
use fatbin_kernels::kernels::saxpy::Saxpy;
use fatbin_sys::Code;
use std::ffi::{CString, c_void};
use std::hint::black_box;
use std::ptr;
use std::time::{Duration, Instant};

/// One block's worth, so that the GPU keeps up.
const N: usize = 1024;
/// Fewer than fill a stream's queue, where a launch would wait for the GPU.
const BATCH: u32 = 500;
const ROUNDS: usize = 301;

pub fn run(gpu: &Gpu) -> Result<()> {
    let (plain, shared) = (gpu.stream()?, gpu.stream()?);
    // A stream whose handle has been given out could be captured, so `verify` asks at each launch.
    shared.as_raw();
    let (driver, cupti) = (Some(Witness::Driver), Some(Witness::Cupti));

    println!("Host time of a launch (median of {ROUNDS} batches of {BATCH})");
    let times = take_turns(
        ROUNDS,
        vec![
            ("bare cuLaunchKernel", bare(&shared, None)?),
            ("the same again, to show the noise", bare(&shared, None)?),
            ("fatbin", ours(&shared, None)?),
            ("fatbin, driver witness", ours(&plain, driver)?),
            (
                "fatbin, driver witness, shared stream",
                ours(&shared, driver)?,
            ),
            ("fatbin, buffers on the move", on_the_move(gpu)?),
            ("fatbin, with the same constants", with_taps(&plain, 0.0)?),
            (
                "fatbin, with other constants each time",
                with_taps(&plain, 1.0)?,
            ),
            ("fatbin, in replays of 100", replayed(&plain)?),
            ("cudarc 0.19", cudarc(gpu)?),
        ],
    )?;
    // CUPTI slows every later launch of the process, so it comes last, against the earlier baseline.
    let with_cupti = take_turns(
        ROUNDS,
        vec![
            ("fatbin, CUPTI witness", ours(&plain, cupti)?),
            ("bare cuLaunchKernel, CUPTI witness", bare(&shared, cupti)?),
        ],
    )?;
    turns::print(&[times, with_cupti].concat(), BATCH);
    Ok(())
}

fn bare(stream: &Stream, witness: Option<Witness>) -> Result<Side<'static>> {
    let (x, y) = (stream.upload(&[1.0_f32; N])?, stream.zeros::<f32>(N)?);
    let (driver, fatbinary) = (fatbin_sys::driver()?, Saxpy::info().module().fatbinary());
    let (mut module, mut function) = (ptr::null_mut(), ptr::null_mut());
    let symbol = CString::new(Saxpy::info().symbols()[0])?;
    // SAFETY: the build made the fatbinary, and the upload has made the context current.
    unsafe {
        Code::check(driver.cuModuleLoadData(&mut module, fatbinary.as_ptr().cast()))?;
        Code::check(driver.cuModuleGetFunction(&mut function, module, symbol.as_ptr()))?;
    }
    let (stream, handle, block) = (stream.clone(), stream.as_raw().cast(), Shape::LINEAR_BLOCK);
    Ok(Box::new(move || {
        let (n, a, x, y) = (N, 1.0_f32, x.view().address(), y.view().address());
        let params: [*const c_void; 4] = [
            (&raw const n).cast(),
            (&raw const a).cast(),
            (&raw const x).cast(),
            (&raw const y).cast(),
        ];
        let (params, no_extra) = (params.as_ptr().cast_mut().cast(), ptr::null_mut());
        batch_on(&stream, witness, || {
            // SAFETY: these are the kernel's parameters, and the buffers are used on no other stream.
            Code::check(unsafe {
                driver.cuLaunchKernel(function, 1, 1, 1, block, 1, 1, 0, handle, params, no_extra)
            })
        })
    }))
}

fn ours(stream: &Stream, witness: Option<Witness>) -> Result<Side<'static>> {
    let (x, mut y, stream) = (stream.upload(&[1.0; N])?, stream.zeros(N)?, stream.clone());
    Ok(Box::new(move || {
        // The size is hidden from the optimiser, so that the contract is checked each time.
        batch_on(&stream, witness, || {
            stream.launch(Saxpy {
                n: black_box(N),
                a: 1.0,
                x: x.view(),
                y: y.view_mut(),
            })
        })
    }))
}

// SAFETY: the kernel touches x[i] and y[i] only for i < n, one thread each.
unsafe impl Contract for ScaleByTap<'_> {
    fn shape(&self, _on: &Limits) -> fatbin::Result<Shape> {
        require!(self.x.len() >= self.n && self.y.len() >= self.n);
        Shape::linear(self.n)
    }
}

/// A tap grows by `step` from one launch to the next.
fn with_taps(stream: &Stream, step: f32) -> Result<Side<'static>> {
    let (x, mut y, stream) = (stream.upload(&[1.0; N])?, stream.zeros(N)?, stream.clone());
    Ok(Box::new(move || {
        let mut taps = [1.0; 16];
        batch_on(&stream, None, || {
            taps[0] += step;
            stream.with(&TAPS, &taps)?.launch(ScaleByTap {
                n: black_box(N),
                x: x.view(),
                y: y.view_mut(),
            })
        })
    }))
}

/// Each launch records an event, since another stream has the output between the batches.
fn on_the_move(gpu: &Gpu) -> Result<Side<'static>> {
    let (stream, other) = (gpu.stream()?, gpu.stream()?);
    let (x, mut y) = (stream.upload(&[1.0; N])?, stream.zeros(N)?);
    Ok(Box::new(move || {
        other.fill_zero(&mut y)?;
        batch_on(&stream, None, || {
            fatbin_kernels::saxpy(&stream, 1.0, x.view(), y.view_mut())
        })
    }))
}

fn replayed(stream: &Stream) -> Result<Side<'static>> {
    const KERNELS: u32 = 100;
    let (x, mut y, stream) = (stream.upload(&[1.0; N])?, stream.zeros(N)?, stream.clone());
    let ((), mut graph) = stream.gpu().graph(|it| {
        (0..KERNELS).try_for_each(|_| fatbin_kernels::saxpy(it, 1.0, x.view(), y.view_mut()))
    })?;
    Ok(Box::new(move || {
        let start = Instant::now();
        (0..BATCH / KERNELS).try_for_each(|_| stream.replay(&mut graph, (&x, &mut y)))?;
        let time = start.elapsed();
        stream.synchronize()?;
        Ok(time)
    }))
}

fn cudarc(gpu: &Gpu) -> Result<Side<'static>> {
    let context = CudaContext::new(gpu.index())?;
    let stream = context.new_stream()?;
    let fatbinary = cudarc::nvrtc::Ptx::from_binary(Saxpy::info().module().fatbinary().to_vec());
    let function = context
        .load_module(fatbinary)?
        .load_function(Saxpy::info().symbols()[0])?;
    let (x, mut y) = (
        stream.clone_htod(&[1.0_f32; N])?,
        stream.alloc_zeros::<f32>(N)?,
    );
    let config = LaunchConfig {
        grid_dim: (1, 1, 1),
        block_dim: (Shape::LINEAR_BLOCK, 1, 1),
        shared_mem_bytes: 0,
    };
    Ok(Box::new(move || {
        let time = batch(|| {
            let mut launch = stream.launch_builder(&function);
            // SAFETY: these are the kernel's parameters.
            unsafe {
                launch
                    .arg(&N)
                    .arg(&1.0_f32)
                    .arg(&x)
                    .arg(&mut y)
                    .launch(config)
            }
            .map(drop)
        })?;
        stream.synchronize()?;
        Ok(time)
    }))
}

/// Times a batch, inside `verify` if there is a witness, and then waits for it.
fn batch_on<E: std::error::Error + 'static>(
    stream: &Stream,
    witness: Option<Witness>,
    launch: impl FnMut() -> Result<(), E>,
) -> Result<Duration> {
    let time = match witness {
        Some(witness) => {
            stream
                .gpu()
                .verifier()
                .witness(witness)
                .run(|| Ok(batch(launch)))?
                .0?
        }
        None => batch(launch)?,
    };
    stream.synchronize()?;
    Ok(time)
}

fn batch<E>(mut launch: impl FnMut() -> Result<(), E>) -> Result<Duration, E> {
    let start = Instant::now();
    (0..BATCH).try_for_each(|_| launch())?;
    Ok(start.elapsed())
}
