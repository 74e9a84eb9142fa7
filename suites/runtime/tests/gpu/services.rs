//! The pool, priorities, and copies in the manner of two GPUs.

use crate::{add_late, alone, open};
use fatbin::{Priority, Result, Stream};

#[test]
fn the_pool_keeps_memory_until_it_is_trimmed() {
    alone(|| {
        const BYTES: usize = 1 << 30;
        let (gpu, stream) = open()?;
        let kept = stream.upload(&[7_u8; 100])?;
        // Other processes change what is free, so one undisturbed round must do.
        let mut least_change = usize::MAX;
        for _ in 0..10 {
            drop(stream.zeros::<u8>(BYTES)?);
            gpu.synchronize()?;
            let before = gpu.free_memory()?;
            assert!(gpu.trim()? > BYTES * 9 / 10);
            least_change = least_change.min(gpu.free_memory()?.abs_diff(before));
        }
        assert!(least_change < BYTES / 10);
        assert_eq!(gpu.trim()?, 0);
        assert_eq!(stream.download(&kept)?, [7; 100]);
        Ok(())
    });
}

#[test]
fn memory_that_the_pool_keeps_serves_any_later_allocation() {
    alone(|| {
        let (gpu, stream) = open()?;
        let most = gpu.free_memory()? / 10 * 6;
        drop([stream.zeros::<u8>(most / 2)?, stream.zeros(most / 2)?]);
        gpu.synchronize()?;
        let whole = gpu.stream()?.zeros::<u8>(most)?;
        assert_eq!(stream.download(whole.slice(most - 1..)?)?, [0]);
        Ok(())
    });
}

#[test]
fn the_driver_has_the_priorities_and_a_fork_inherits_its_own() -> Result<()> {
    let level = |stream: &Stream| {
        let (driver, mut level) = (fatbin_sys::driver().unwrap(), 1);
        // SAFETY: the stream is alive.
        let status = unsafe { driver.cuStreamGetPriority(stream.as_raw().cast(), &mut level) };
        assert_eq!(status, 0);
        level
    };
    let (gpu, normal) = open()?;
    let (high, highest) = (
        gpu.stream_with(Priority::High)?,
        gpu.stream_with(Priority::Highest)?,
    );
    assert!(level(&highest) < level(&high) && level(&high) < level(&normal));
    assert_eq!(level(&high.fork()?), level(&high));
    Ok(())
}

/// With one GPU, this is the same path and the same driver calls as with two.
#[test]
fn a_copy_from_a_peer_is_in_order_on_both_sides() -> Result<()> {
    let (gpu, here) = open()?;
    let there = gpu.stream()?;
    let (zero, mut from, mut to) = (here.zeros(100)?, there.zeros(100)?, here.zeros(100)?);
    let mut busy = here.zeros(100)?;
    for (round, delays) in [(1, 0), (2, 5)] {
        there.launch(add_late(round, zero.view(), from.view_mut()))?;
        (0..delays).try_for_each(|_| here.launch(add_late(0, zero.view(), busy.view_mut())))?;
        here.copy_from_peer(&from, &mut to)?;
        there.fill_zero(&mut from)?;
        assert_eq!(there.download(&to)?, [round; 100]);
    }
    Ok(())
}
