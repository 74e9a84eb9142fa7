//! The host's time to queue one launch of `saxpy`, with each way of launching.

use crate::{Result, median};
use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use fatbin::{Gpu, Kernel, Shape, Witness};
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

/// A name, and a function that times one batch and then waits for it.
type Side<'a> = (&'static str, &'a mut dyn FnMut() -> Result<Duration>);

pub fn run(gpu: &Gpu) -> Result<()> {
    let stream = &gpu.stream()?;
    let x = stream.upload(&[1.0_f32; N])?;
    let (fatbinary, symbol) = (
        Saxpy::info().module().fatbinary(),
        Saxpy::info().symbols()[0],
    );

    let driver = fatbin_sys::driver()?;
    let (mut module, mut function, name) =
        (ptr::null_mut(), ptr::null_mut(), CString::new(symbol)?);
    // SAFETY: the build made the fatbinary, and creating the stream has made the context current.
    unsafe {
        Code::check(driver.cuModuleLoadData(&mut module, fatbinary.as_ptr().cast()))?;
        Code::check(driver.cuModuleGetFunction(&mut function, module, name.as_ptr()))?;
    }
    let bare_y = stream.zeros::<f32>(N)?;
    let mut bare = || {
        let (mut n, mut a, mut x, mut y) =
            (N, 1.0_f32, x.view().address(), bare_y.view().address());
        let mut params: [*mut c_void; 4] = [
            (&raw mut n).cast(),
            (&raw mut a).cast(),
            (&raw mut x).cast(),
            (&raw mut y).cast(),
        ];
        let (block, raw_stream) = (Shape::LINEAR_BLOCK, stream.as_raw().cast());
        // SAFETY: these are the kernel's parameters, and the buffers are used on no other stream.
        let time = batch(|| {
            Code::check(unsafe {
                driver.cuLaunchKernel(
                    function,
                    1,
                    1,
                    1,
                    block,
                    1,
                    1,
                    0,
                    raw_stream,
                    params.as_mut_ptr(),
                    ptr::null_mut(),
                )
            })
        })?;
        stream.synchronize()?;
        Ok(time)
    };

    let ours = |witness| -> Result<_> {
        let (x, mut y) = (&x, stream.zeros(N)?);
        Ok(move || {
            // Hidden from the optimiser, so that the contract is checked each time.
            let mut launches = || {
                batch(|| {
                    stream.launch(black_box(Saxpy {
                        n: N,
                        a: 1.0,
                        x: x.view(),
                        y: y.view_mut(),
                    }))
                })
            };
            let time = match witness {
                Some(witness) => gpu.verifier().witness(witness).run(launches)?.0,
                None => launches()?,
            };
            stream.synchronize()?;
            Ok(time)
        })
    };

    let context = CudaContext::new(gpu.index())?;
    let their_stream = context.new_stream()?;
    let their_module = context.load_module(cudarc::nvrtc::Ptx::from_binary(fatbinary.to_vec()))?;
    let their_function = their_module.load_function(symbol)?;
    let (their_x, mut their_y) = (
        their_stream.clone_htod(&[1.0_f32; N])?,
        their_stream.alloc_zeros::<f32>(N)?,
    );
    let config = LaunchConfig {
        grid_dim: (1, 1, 1),
        block_dim: (Shape::LINEAR_BLOCK, 1, 1),
        shared_mem_bytes: 0,
    };
    let mut cudarc = || {
        let time = batch(|| {
            let mut launch = their_stream.launch_builder(&their_function);
            // SAFETY: these are the kernel's parameters.
            unsafe {
                launch
                    .arg(&N)
                    .arg(&1.0_f32)
                    .arg(&their_x)
                    .arg(&mut their_y)
                    .launch(config)
            }
            .map(drop)
        })?;
        their_stream.synchronize()?;
        Ok(time)
    };

    println!("Host time of a launch (median of {ROUNDS} batches of {BATCH})");
    let times = take_turns(&mut [
        ("bare cuLaunchKernel", &mut bare),
        ("fatbin", &mut ours(None)?),
        (
            "fatbin in verify, driver witness",
            &mut ours(Some(Witness::Driver))?,
        ),
        ("cudarc 0.19", &mut cudarc),
    ])?;
    let baseline = times[0].1;
    // CUPTI slows every later launch of the process, so it comes last, against the earlier baseline.
    let with_cupti = take_turns(&mut [
        (
            "fatbin in verify, CUPTI witness",
            &mut ours(Some(Witness::Cupti))?,
        ),
        ("bare cuLaunchKernel after CUPTI", &mut bare),
    ])?;
    for (name, time) in times.into_iter().chain(with_cupti) {
        let microseconds = time.as_secs_f64() * 1e6 / f64::from(BATCH);
        println!(
            "  {name:<34} {microseconds:>6.3} us {:>6.3}x",
            time.div_duration_f64(baseline)
        );
    }
    Ok(())
}

fn batch<E>(
    mut launch: impl FnMut() -> std::result::Result<(), E>,
) -> std::result::Result<Duration, E> {
    let start = Instant::now();
    (0..BATCH).try_for_each(|_| launch())?;
    Ok(start.elapsed())
}

/// The median of each side. Their order is shuffled, so that none always follows the same one.
fn take_turns(sides: &mut [Side<'_>]) -> Result<Vec<(&'static str, Duration)>> {
    let mut samples = vec![Vec::new(); sides.len()];
    let (mut order, mut random) = (Vec::from_iter(0..sides.len()), fastrand::Rng::with_seed(1));
    for _ in 0..ROUNDS {
        random.shuffle(&mut order);
        for &side in &order {
            samples[side].push(sides[side].1()?);
        }
    }
    Ok(sides
        .iter()
        .map(|side| side.0)
        .zip(samples.into_iter().map(median))
        .collect())
}
