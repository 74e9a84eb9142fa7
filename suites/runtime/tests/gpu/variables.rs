//! Launches that bring the values of their variables.

use crate::futures::Held;
use crate::{LATE, alone, open};
use fatbin::{Buffer, Result, Stream};
use runtime_suite::kernels::described::{AddToTally, LookUpLate, OFFSET, TABLE, TALLY};
use std::thread;

/// Sets `found[at]` to the sum of the two values.
fn look_up(
    stream: &Stream,
    [entry, offset]: [i32; 2],
    cycles: i64,
    found: &mut Buffer<i32>,
    at: usize,
) -> Result<()> {
    let (index, found) = (8191, found.slice_mut(at..=at)?);
    let preset = stream
        .with(&TABLE, &[entry; 8192])?
        .with(&OFFSET, &offset)?;
    preset.launch(LookUpLate {
        cycles,
        index,
        found,
    })
}

#[test]
fn threads_streams_and_replays_each_find_their_own_values() -> Result<()> {
    let (gpu, shared) = open()?;
    let work = |number: i32| {
        let own = gpu.stream()?;
        // SAFETY: the stream outlives the wrapper and the buffer.
        let foreign = unsafe { Stream::from_raw(&gpu, own.as_raw()) };
        let (mut random, mut expected) = (fastrand::Rng::with_seed(number as u64), Vec::new());
        let (mut found, mut pair) = (own.zeros(200)?, own.zeros(2)?);
        let ((), mut graph) = gpu.graph(|stream| {
            let branch = stream.fork()?;
            look_up(stream, [number, 100], LATE / 50, &mut pair, 0)?;
            look_up(&branch, [number, 200], 0, &mut pair, 1)
        })?;
        for at in (0..200).step_by(2) {
            let stream = [&own, &shared, &foreign][random.usize(..3)];
            if random.u8(..4) == 0 {
                stream.replay(&mut graph, &mut pair)?;
                stream.copy(&pair, found.slice_mut(at..at + 2)?)?;
                expected.extend([number + 100, number + 200]);
            } else {
                let values = [random.i32(0..2), random.i32(0..2) * 10];
                look_up(stream, values, LATE / 50, &mut found, at)?;
                look_up(&own, values, 0, &mut found, at + 1)?;
                expected.extend([values[0] + values[1]; 2]);
            }
            if random.u8(..30) == 0 {
                OFFSET.set(stream, &-1000)?;
            }
        }
        assert_eq!(own.download(&found)?, expected);
        Ok(())
    };
    thread::scope(|threads| {
        let threads = [1, 2, 3, 4].map(|number| threads.spawn(move || work(number)));
        threads.into_iter().try_for_each(|it| it.join().unwrap())
    })
}

#[test]
fn launches_with_equal_values_overlap() {
    alone(|| {
        let (gpu, stream) = open()?;
        let other = gpu.stream()?;
        let (mut found, mut beside) = (stream.zeros(1)?, other.zeros(1)?);
        // As with a buffer, the first use on a second stream waits for all that the first has been given.
        look_up(&stream, [1, 2], 0, &mut found, 0)?;
        look_up(&other, [1, 2], 0, &mut beside, 0)?;
        other.fill_zero(&mut beside)?;
        let mut held = Held::on(&stream, gpu.pinned(1)?)?;
        look_up(&stream, [1, 2], 0, &mut found, 0)?;
        look_up(&other, [1, 2], 0, &mut beside, 0)?;
        assert_eq!(other.download(&beside)?, [3]);
        held.let_go();
        stream.synchronize()
    });
}

/// Queues launches with these values behind a kernel that ends only after that.
fn queue_behind_a_held_kernel(values: impl Iterator<Item = [i32; 2]>) -> Result<()> {
    let (gpu, stream) = open()?;
    let (values, streams) = (Vec::from_iter(values), [stream, gpu.stream()?]);
    let mut found = streams[0].zeros(values.len())?;
    look_up(&streams[0], [0, 0], 0, &mut found, 0)?;
    let mut held = Held::on(&streams[0], gpu.pinned(1)?)?;
    for (at, &pair) in values.iter().enumerate() {
        look_up(&streams[at / 8 % 2], pair, 0, &mut found, at)
            .inspect_err(|_| println!("launch {at} waited"))?;
    }
    held.let_go();
    let sums = Vec::from_iter(values.iter().map(|[entry, offset]| entry + offset));
    assert_eq!(streams[0].download(&found)?, sums);
    Ok(())
}

#[test]
fn the_host_does_not_wait_to_set_a_small_value() {
    alone(|| queue_behind_a_held_kernel((1..150).map(|offset| [0, offset])));
}

#[test]
fn the_host_does_not_wait_to_set_a_large_value() {
    alone(|| queue_behind_a_held_kernel((1..20).map(|entry| [entry, 0])));
}

#[test]
fn a_variable_that_kernels_write_is_set_for_each_launch() -> Result<()> {
    let (_, stream) = open()?;
    let (preset, mut found) = (stream.with(&TALLY, &5)?, stream.zeros(2)?);
    preset.launch(AddToTally {
        found: found.slice_mut(..1)?,
    })?;
    preset.launch(AddToTally {
        found: found.slice_mut(1..)?,
    })?;
    assert_eq!(
        (stream.download(&found)?, TALLY.get(&stream)?),
        (vec![5, 5], 6)
    );
    Ok(())
}
