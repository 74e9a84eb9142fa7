//! Long runs, whose last tenth must cost what their second did. The first fills pools and caches.

use crate::Result;
use fatbin::{DynamicKernel, Gpu, Kernel, Shape, Witness};
use fatbin_kernels::kernels::saxpy::Saxpy;
use fatbin_kernels::saxpy;
use std::fs;
use std::time::Instant;

mod launchers {
    include!(concat!(env!("OUT_DIR"), "/launchers.rs"));

    unsafe extern "C" {
        pub fn fill_with_ones(values: *mut f32, n: u32, stream: *mut std::ffi::c_void);
    }
}

const N: usize = 256;

pub fn requests(gpu: &Gpu) -> Result<()> {
    const REQUESTS: u64 = 100_000;
    let loader = gpu.stream()?;
    let mut weights = loader.zeros(N)?;
    loader.call(&launchers::LIBRARY, |call| {
        // SAFETY: it writes N values.
        unsafe { launchers::fill_with_ones(call.output(&mut weights)?, N as u32, call.stream()) };
        Ok(())
    })?;
    heading("100,000 requests, each on its own stream");
    for witness in [None, Some(Witness::Driver), Some(Witness::Cupti)] {
        measure(gpu, witness, REQUESTS, || {
            let stream = gpu.stream()?;
            let mut answer = stream.zeros(N)?;
            saxpy(&stream, 2.0, weights.view(), answer.view_mut())?;
            match stream.download(&answer)? == [2.0; N] {
                true => Ok(()),
                false => Err("a request's answer is wrong".into()),
            }
        })?;
    }
    Ok(())
}

pub fn long_verify(gpu: &Gpu) -> Result<()> {
    let stream = gpu.stream()?;
    let (x, mut y) = (stream.zeros(N)?, stream.zeros(N)?);
    heading("10 million launches");
    for witness in [Witness::Driver, Witness::Cupti] {
        let launch = || Ok(saxpy(&stream, 1.0, x.view(), y.view_mut())?);
        measure(gpu, Some(witness), 10_000_000, launch)?;
    }
    Ok(())
}

pub fn dynamic_kernels(gpu: &Gpu) -> Result<()> {
    let (stream, info) = (gpu.stream()?, Saxpy::info());
    let (x, mut y) = (stream.zeros::<f32>(N)?, stream.zeros::<f32>(N)?);
    heading("10,000 dynamic kernels, each made, launched and dropped");
    measure(gpu, Some(Witness::Driver), 10_000, || {
        // SAFETY: the build made the bytes, and the arguments are those of `saxpy`.
        unsafe {
            let kernel = DynamicKernel::new("copy", info.module().fatbinary(), info.symbols()[0])?;
            let shape = Shape::linear(N)?;
            Ok(stream.launch_dynamic(&kernel, shape, &[&N, &1.0_f32, &x.view(), &y.view_mut()])?)
        }
    })
}

fn heading(what: &str) {
    println!("{what}: second tenth, last tenth, and their ratio");
}

/// Takes `steps` that each launch `saxpy` once, inside one `verify` if there is a witness.
fn measure(
    gpu: &Gpu,
    witness: Option<Witness>,
    steps: u64,
    mut step: impl FnMut() -> Result<()>,
) -> Result<()> {
    let total = gpu.info()?.memory_bytes;
    let tenth = |_| {
        let start = Instant::now();
        (0..steps / 10).try_for_each(|_| step())?;
        let each = start.elapsed().as_secs_f64() * 1e7 / steps as f64;
        let on_gpu = (total - gpu.free_memory()?) as f64 / f64::from(1 << 20);
        Ok([each, host_mebibytes()?, on_gpu])
    };
    let run = || (0..10).map(tenth).collect::<Result<Vec<_>>>();
    let (name, tenths) = match witness {
        None => ("unverified".into(), run()?),
        Some(witness) => {
            let (tenths, report) = gpu.verifier().witness(witness).run(|| Ok(run()))?;
            if report.launches_named("saxpy")? != steps {
                return Err(format!("the count is wrong:\n{report}").into());
            }
            (format!("{witness} witness"), tenths?)
        }
    };
    print!("  {name:<15}");
    for (index, unit) in ["us each", "MiB host", "MiB GPU"].into_iter().enumerate() {
        let (early, late) = (tenths[1][index], tenths[9][index]);
        print!(" | {early:>6.1} {late:>6.1} {unit} {:.2}x", late / early);
    }
    println!();
    Ok(())
}

fn host_mebibytes() -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:"));
    let kibibytes = line.ok_or("no VmRSS")?.trim().trim_end_matches(" kB");
    Ok(kibibytes.parse::<f64>()? / 1024.0)
}
