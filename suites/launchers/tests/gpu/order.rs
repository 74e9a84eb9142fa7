//! Launchers that do not use the stream which they are given.

use crate::{call, open};
use fatbin::{Result, Stream};
use suite_launchers::{streams::LIBRARY, *};

/// Runs `launcher` between two slow additions of 7, and gives the first value.
fn between_others(stream: &Stream, launcher: Launcher) -> Result<i32> {
    // The first launch of a kernel loads it, which waits for the whole GPU and would hide a race.
    let mut values = stream.zeros(8)?;
    for launcher in [add_as_told, launcher] {
        call(stream, &LIBRARY, launcher, &mut values)?;
    }
    stream.gpu().synchronize()?;

    let mut values = stream.upload(&[100; 8])?;
    for launcher in [add_as_told, launcher, add_as_told] {
        call(stream, &LIBRARY, launcher, &mut values)?;
    }
    Ok(stream.download(&values)?[0])
}

#[test]
fn work_on_the_per_thread_stream_is_in_order() -> Result<()> {
    let (_, stream) = open()?;
    assert_eq!(between_others(&stream, add_per_thread)?, 121);
    assert_eq!(between_others(&stream, clear_per_thread)?, 7);
    assert_eq!(between_others(&stream, add_by_per_thread_graph)?, 121);
    Ok(())
}

#[test]
fn work_on_the_legacy_stream_is_in_order_with_any_stream() -> Result<()> {
    let (gpu, stream) = open()?;
    assert_eq!(between_others(&stream, add_on_legacy)?, 121);
    // SAFETY: the stream is of the current context, which `open` has set, and is never destroyed.
    let foreign = unsafe { Stream::from_raw(&gpu, non_blocking_stream()) };
    assert_eq!(between_others(&foreign, add_on_legacy)?, 121);
    Ok(())
}

#[test]
fn work_on_the_launchers_own_stream_is_in_order() -> Result<()> {
    assert_eq!(between_others(&open()?.1, add_on_its_own)?, 121);
    assert_eq!(between_others(&open()?.1, add_in_halves)?, 121);
    Ok(())
}

#[test]
fn downloads_and_frees_wait_for_a_launcher_that_names_no_stream() -> Result<()> {
    let (gpu, stream) = open()?;
    for _ in 0..3 {
        let mut values = stream.upload(&[1; 8])?;
        call(&stream, &LIBRARY, add_per_thread, &mut values)?;
        assert_eq!(gpu.stream()?.download(&values)?, [8; 8]);

        call(&stream, &LIBRARY, add_per_thread, &mut values)?;
        drop(values);
        let in_its_place = stream.zeros::<i32>(8)?;
        gpu.synchronize()?;
        assert_eq!(stream.download(&in_its_place)?, [0; 8]);
    }
    Ok(())
}

#[test]
fn another_threads_waits_do_not_spoil_a_launchers_capture() -> Result<()> {
    let (gpu, stream) = open()?;
    let mut values = stream.zeros(8)?;
    std::thread::scope(|threads| {
        let add = |_| call(&stream, &LIBRARY, add_twice_by_graph, &mut values);
        let adding = threads.spawn(move || (0..20).try_for_each(add));
        while !adding.is_finished() {
            gpu.synchronize()?;
        }
        adding.join().unwrap()
    })?;
    assert_eq!(stream.download(&values)?, [20 * 2 * 7; 8]);
    Ok(())
}
