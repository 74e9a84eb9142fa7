//! How long after a kernel's end the host goes on, and what the wait costs meanwhile.

use crate::Result;
use crate::kernels::dwell::DwellAndTell;
use crate::turns::{self, Side, take_turns};
use fatbin::{Gpu, Shape, Stream, ViewMut};
use fatbin_sys::{Code, cuda};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{fs, ptr, thread};

/// Waits for the stream, and tells when the code after that began.
type Wait<'a> = &'a dyn Fn() -> Result<Instant>;

pub fn run(gpu: &Gpu) -> Result<()> {
    let (stream, mut pinned) = (&gpu.stream()?, gpu.pinned::<i32>(1)?);
    // SAFETY: the value outlives this, and the host uses it in no other way.
    let flag = unsafe { AtomicI32::from_ptr(pinned.as_mut_ptr()) };
    let (driver, mut event) = (fatbin_sys::driver()?, ptr::null_mut());
    let sleeping = cuda::CU_EVENT_BLOCKING_SYNC | cuda::CU_EVENT_DISABLE_TIMING;
    // SAFETY: writes one handle, and making the stream has made the context current.
    Code::check(unsafe { driver.cuEventCreate(&mut event, sleeping) })?;
    let tokio = tokio::runtime::Builder::new_current_thread().build()?;
    let now = |()| Instant::now();
    let waits: [(&str, Wait<'_>); 3] = [
        ("synchronize, which spins", &|| {
            Ok(stream.synchronize().map(now)?)
        }),
        ("the driver's sleeping wait", &|| {
            // SAFETY: the event and the stream are alive.
            unsafe {
                Code::check(driver.cuEventRecord(event, stream.as_raw().cast()))?;
                Ok(Code::check(driver.cuEventSynchronize(event)).map(now)?)
            }
        }),
        ("a future under tokio", &|| {
            Ok(tokio.block_on(async { stream.finished().await.map(now) })?)
        }),
    ];

    for (micros, rounds) in [(100, 501), (500, 501), (10_000, 61)] {
        println!(
            "From the end of a kernel of {micros} us to the host's next step (median of {rounds})"
        );
        let length = Duration::from_micros(micros);
        let sides = waits.map(|(name, wait)| -> (_, Side<'_>) {
            (name, Box::new(move || lateness(stream, flag, length, wait)))
        });
        turns::print(&take_turns(rounds, sides.into())?, 1);
    }
    println!("The process's use of a core while it waits for a kernel of one second");
    for (name, wait) in waits {
        let before = clock_ticks()?;
        launch(stream, flag, Duration::from_secs(1))?;
        wait()?;
        println!("  {name:<38} {:>5}%", clock_ticks()? - before);
    }
    Ok(())
}

/// A thread that watches the flag tells when the kernel ended.
fn lateness(
    stream: &Stream,
    flag: &AtomicI32,
    length: Duration,
    wait: Wait<'_>,
) -> Result<Duration> {
    const WATCHED: i32 = 0;
    flag.store(-1, Relaxed);
    thread::scope(|threads| {
        let ended = threads.spawn(|| {
            flag.store(WATCHED, Relaxed);
            while flag.load(Relaxed) == WATCHED {}
            Instant::now()
        });
        while flag.load(Relaxed) != WATCHED {}
        let woken = launch(stream, flag, length).and_then(|()| wait());
        flag.store(1, Relaxed);
        let ended = ended.join().map_err(|_| "the watcher panicked")?;
        Ok(woken?.saturating_duration_since(ended))
    })
}

fn launch(stream: &Stream, flag: &AtomicI32, length: Duration) -> Result<()> {
    let nanoseconds = length.as_nanos().try_into()?;
    // SAFETY: the GPU can write pinned memory, and one thread writes this one value.
    unsafe {
        let flag = ViewMut::from_raw(flag.as_ptr().addr() as u64, 1);
        Ok(stream.launch_unchecked(Shape::new(1, 1), DwellAndTell { nanoseconds, flag })?)
    }
}

/// The process's time on all cores, in hundredths of a second.
fn clock_ticks() -> Result<u64> {
    let status = fs::read_to_string("/proc/self/stat")?;
    let (_, after_name) = status.rsplit_once(") ").ok_or("an odd /proc/self/stat")?;
    let user_and_system = after_name.split(' ').skip(11).take(2);
    Ok(user_and_system
        .map(str::parse::<u64>)
        .sum::<Result<_, _>>()?)
}
