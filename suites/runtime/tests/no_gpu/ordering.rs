//! Who waits for whom, as the driver is told it.

use crate::launchers::OPS;
use crate::{on, saxpy};
use fake_driver::{FakeDriver, Wait, waits_of};
use fatbin::{Result, Stream};

#[track_caller]
fn assert_waits(waiter: &Stream, ends: &[(&Stream, usize)], work: impl FnOnce() -> Result<()>) {
    let wait = |&(stream, work): &(&Stream, _)| Wait {
        waiter: waiter.as_raw().addr(),
        stream: stream.as_raw().addr(),
        work,
    };
    assert_eq!(
        waits_of(|| work().unwrap()),
        Vec::from_iter(ends.iter().map(wait))
    );
}

#[test]
fn in_double_buffering_each_use_waits_only_for_its_own_buffer() {
    on(FakeDriver::new(), |gpu, copies| {
        let kernels = &gpu.stream()?;
        let (mut slots, mut sum) = ([copies.zeros(8)?, copies.zeros(8)?], kernels.zeros(8)?);
        for round in 0..10 {
            let slot = &mut slots[round % 2];
            // The kernel of two rounds ago, which came after one fill.
            let computed = Vec::from_iter((round >= 2).then_some((kernels, round)));
            assert_waits(copies, &computed, || {
                copies.upload_async(gpu.pinned(8)?, &mut *slot).map(drop)
            });
            assert_waits(kernels, &[(copies, round + 3)], || {
                kernels.launch(saxpy(slot, &mut sum))
            });
        }
        Ok(())
    });
}

#[test]
fn a_launchers_use_ends_with_its_call_and_a_raw_one_with_its_stream() {
    on(FakeDriver::new(), |gpu, stream| {
        let other = &gpu.stream()?;
        let (mut x, mut unrelated) = (stream.zeros::<u8>(8)?, other.zeros::<u8>(8)?);
        other.call(&OPS, |call| {
            call.output(&mut x)?;
            other.fill_zero(&mut unrelated)
        })?;
        other.fill_zero(&mut unrelated)?;
        assert_waits(stream, &[(other, 2)], || stream.fill_zero(&mut x));

        x.view().raw_on(other)?;
        other.fill_zero(&mut unrelated)?;
        assert_waits(stream, &[(other, 4)], || stream.fill_zero(&mut x));
        Ok(())
    });
}

#[test]
fn a_capture_waits_for_no_event_from_before_it() {
    on(FakeDriver::new(), |gpu, stream| {
        let other = &gpu.stream()?;
        let (mut x, mut unrelated) = (stream.zeros::<u8>(8)?, other.zeros::<u8>(8)?);
        other.fill_zero(&mut x)?;
        other.fill_zero(&mut unrelated)?;
        stream.as_raw();
        // SAFETY: this test has its process to itself.
        unsafe { std::env::set_var("FAKE_CUDA_CAPTURING", "1") };
        assert_waits(stream, &[(other, 3)], || stream.fill_zero(&mut x));
        Ok(())
    });
}

#[test]
fn a_use_whose_end_could_not_be_marked_is_waited_for_with_its_whole_stream() {
    on(
        FakeDriver::new().fail("cuLaunchKernel", 1),
        |gpu, stream| {
            let other = &gpu.stream()?;
            let (mut x, mut y) = (stream.zeros(8)?, other.zeros(8)?);
            assert!(other.launch(saxpy(&y, &mut x)).is_err());
            other.fill_zero(&mut y)?;
            assert_waits(stream, &[(other, 2)], || stream.fill_zero(&mut x));
            Ok(())
        },
    );
}
