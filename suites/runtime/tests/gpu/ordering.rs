//! Safe code cannot make streams race. Each test fails if a wait is left out.

use crate::{LATE, add_late, alone, open};
use fatbin::{Buffer, DynamicKernel, Kernel, Result, Shape, Stream};
use runtime_suite::kernels::probes::AddLate;
use std::sync::{Mutex, RwLock};
use std::{ptr, thread};

const N: usize = 1000;

#[test]
fn a_read_waits_for_another_streams_write() -> Result<()> {
    let (gpu, stream) = open()?;
    let (x, mut y, other) = (stream.zeros(N)?, stream.zeros(N)?, gpu.stream()?);
    stream.launch(add_late(1, x.view(), y.view_mut()))?;
    drop(stream);
    assert_eq!(other.download(&y)?, [1; N]);
    Ok(())
}

#[test]
fn a_write_waits_for_every_other_streams_read() -> Result<()> {
    let (gpu, stream) = open()?;
    let mut x = stream.upload(&[5; N])?;
    let mut results = Vec::new();
    for lateness in [8, 1, 4] {
        let reader = gpu.stream()?;
        let mut y = reader.zeros(N)?;
        reader.launch(AddLate {
            cycles: lateness * LATE,
            ..add_late(1, x.view(), y.view_mut())
        })?;
        results.push(y);
    }
    stream.fill_zero(&mut x)?;
    for y in &results {
        assert_eq!(stream.download(y)?, [6; N]);
    }
    Ok(())
}

#[test]
fn a_dropped_buffer_outlives_the_kernel_that_has_it() -> Result<()> {
    let (gpu, stream) = open()?;
    let (x, mut y) = (gpu.stream()?.upload(&[5; N])?, stream.zeros(N)?);
    stream.launch(AddLate {
        cycles: 20 * LATE,
        ..add_late(1, x.view(), y.view_mut())
    })?;
    // This stream uses it last, and gets the same memory again as soon as it is free.
    let last = gpu.stream()?;
    last.download(&x)?;
    drop(x);
    let _reused = last.zeros::<i32>(N)?;
    assert_eq!(stream.download(&y)?, [6; N]);
    Ok(())
}

#[test]
fn a_dropped_dynamic_kernel_finishes_its_launch() -> Result<()> {
    let (_, stream) = open()?;
    let (x, mut y, info) = (stream.zeros::<i32>(1)?, stream.zeros(1)?, AddLate::info());
    // SAFETY: the build made the bytes, and the arguments are those of `add_late`.
    unsafe {
        let kernel = DynamicKernel::new("copy", info.module().fatbinary(), info.symbols()[0])?;
        stream.launch_dynamic(
            &kernel,
            Shape::new(1, 1),
            &[&1, &(20 * LATE), &7, &x.view(), &y.view_mut()],
        )?;
    }
    assert_eq!(stream.download::<i32>(&y)?, [7]);
    Ok(())
}

#[test]
fn the_per_thread_default_stream_is_ordered_between_threads() -> Result<()> {
    let (gpu, stream) = open()?;
    // SAFETY: this is `CU_STREAM_PER_THREAD`, which always exists.
    let per_thread = unsafe { Stream::from_raw(&gpu, ptr::without_provenance_mut(2)) };
    let (x, mut y) = (stream.zeros(N)?, stream.zeros(N)?);
    per_thread.launch(AddLate {
        cycles: 20 * LATE,
        ..add_late(1, x.view(), y.view_mut())
    })?;
    let seen = thread::scope(|threads| threads.spawn(|| per_thread.download(&y)).join().unwrap())?;
    assert_eq!(seen, [1; N]);
    Ok(())
}

/// Keeps `stream` busy with memory of its own.
fn hold_up(stream: &Stream, cycles: i64) -> Result<()> {
    let (from, mut to) = (stream.zeros(1)?, stream.zeros(1)?);
    stream.launch(AddLate {
        cycles,
        ..add_late(0, from.view(), to.view_mut())
    })
}

#[test]
fn a_use_does_not_wait_for_what_came_after_the_one_that_it_conflicts_with() {
    // Another test's wait for the whole GPU could hold this one's calls up.
    alone(|| {
        let (gpu, copies) = open()?;
        let (kernels, host) = (gpu.stream()?, gpu.pinned(N)?);
        let (mut x, mut y) = (copies.upload(&[5; N])?, kernels.zeros(N)?);
        kernels.launch(add_late(1, x.view(), y.view_mut()))?;
        hold_up(&kernels, 1000 * LATE)?;
        let unrelated = kernels.record()?;
        let _host = copies.upload_async(host, &mut x)?.wait()?;
        assert!(!unrelated.is_done()?);
        assert_eq!(copies.download(&y)?, [6; N]);
        Ok(())
    });
}

/// A buffer, and what it must hold once the GPU has caught up.
type Modelled = RwLock<(Buffer<i32>, Vec<i32>)>;

#[test]
fn many_threads_on_many_streams_get_what_a_sequential_program_would() -> Result<()> {
    let (gpu, first) = open()?;
    let streams = (0..6)
        .map(|_| gpu.stream().map(Mutex::new))
        .collect::<Result<Vec<_>>>()?;
    let buffers = (0..5)
        .map(|_| Ok(RwLock::new((first.zeros(N)?, vec![0; N]))))
        .collect::<Result<Vec<Modelled>>>()?;
    let work = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..200 {
            let mut slot = streams[random.usize(..streams.len())].lock().unwrap();
            if random.u8(..20) == 0 {
                *slot = gpu.stream()?;
            }
            let stream = slot.clone();
            drop(slot);
            let (from, to) = (
                &buffers[random.usize(..buffers.len())],
                &buffers[random.usize(..buffers.len())],
            );
            let from = from.read().unwrap();
            match to.try_write() {
                Ok(mut to) => random_write(&mut random, [&stream, &first], &from, &mut to)?,
                Err(_) => assert!(stream.download(&from.0)? == from.1, "seed {seed}"),
            }
        }
        Ok(())
    };
    thread::scope(|threads| {
        let workers: Vec<_> = (0..8)
            .map(|seed| threads.spawn(move || work(seed)))
            .collect();
        workers
            .into_iter()
            .try_for_each(|worker| -> Result<()> { worker.join().unwrap() })
    })?;
    for modelled in buffers {
        let (buffer, model) = modelled.into_inner().unwrap();
        assert!(model.iter().any(|&value| value != 0) && first.download(&buffer)? == model);
    }
    Ok(())
}

fn random_write(
    random: &mut fastrand::Rng,
    streams: [&Stream; 2],
    (from, from_model): &(Buffer<i32>, Vec<i32>),
    (to, to_model): &mut (Buffer<i32>, Vec<i32>),
) -> Result<()> {
    let (amount, cycles, middle) = (random.i32(1..100), random.i64(0..LATE), random.usize(..N));
    let add = |from, to| AddLate {
        cycles,
        ..add_late(amount, from, to)
    };
    // A copy is too quick to be overtaken, unless its stream is held up first.
    hold_up(streams[0], cycles)?;
    match random.u8(..4) {
        0 => {
            *to = streams[0].duplicate(from)?;
            to_model.clone_from(from_model);
        }
        1 => {
            streams[0].copy(from.slice(middle..)?, to.slice_mut(..N - middle)?)?;
            to_model[..N - middle].copy_from_slice(&from_model[middle..]);
        }
        _ => {
            let (front, back) = to.view_mut().split_at(middle)?;
            streams[0].launch(add(from.slice(..middle)?, front))?;
            streams[1].launch(add(from.slice(middle..)?, back))?;
            *to_model = from_model.iter().map(|value| value + amount).collect();
        }
    }
    Ok(())
}

#[test]
fn a_write_follows_readers_whose_streams_were_dropped() -> fatbin::Result<()> {
    let gpu = fatbin::Gpu::open(0)?;
    let stream = gpu.stream()?;
    let original = Vec::from_iter(0..1_u32 << 18);
    let mut weights = stream.upload(&original)?;
    let mut copies = Vec::new();
    for number in 0..64 {
        let request = gpu.stream()?;
        let mut copy = request.zeros(original.len())?;
        // Some have ended when the buffer looks for readers to forget, and some have not.
        hold_up(&request, number % 2 * 100 * LATE)?;
        request.copy(&weights, &mut copy)?;
        copies.push(copy);
    }
    stream.fill_zero(&mut weights)?;
    for copy in &copies {
        assert!(stream.download(copy)? == original);
    }
    Ok(())
}
