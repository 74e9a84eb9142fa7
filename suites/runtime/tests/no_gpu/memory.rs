use crate::{message, on, saxpy};
use fake_driver::{FakeDriver, calls_of};
use fatbin::Gpu;
use std::mem;

/// The calls among those of `work` that wait or free.
fn waits_and_frees(work: impl FnOnce()) -> Vec<String> {
    let mut calls = calls_of(work);
    calls.retain(|call| {
        ["Wait", "Synchronize", "Free"]
            .iter()
            .any(|part| call.contains(part))
    });
    calls
}

#[test]
fn bad_sizes_and_ranges_are_errors() {
    on(FakeDriver::new(), |_, stream| {
        let (mut four, mut three) = (stream.zeros::<u16>(4)?, stream.zeros::<u16>(3)?);
        assert_eq!(
            message(four.slice(2..5)),
            "the range 2..5 is not within the 4 elements of this view\n\
             Give a range whose start is at most its end, and whose end is at most 4."
        );
        assert!(message(four.slice(..=usize::MAX)).contains("0..18446744073709551616"));
        assert!(message(four.slice(5..)).contains("5..4"));
        assert!(message(four.view_mut().split_at(5)).contains("0..5"));
        assert!(
            message(stream.copy(&four, &mut three)).starts_with("cannot copy 4 elements into 3")
        );
        assert!(
            message(stream.upload_into(&[1; 5], &mut four))
                .starts_with("cannot copy 5 elements into 4")
        );
        assert!(
            message(stream.download_into(&four, &mut [0; 3]))
                .starts_with("cannot copy 4 elements into 3")
        );
        assert!(message(three.view().cast::<u32>()).contains("6 bytes"));
        assert!(message(four.slice(1..3)?.cast::<u32>()).contains("alignment"));
        assert!(
            message(stream.zeros::<u8>(2 << 30))
                .starts_with("cannot allocate 2147483648 bytes on the GPU: 1024 of 1024 MiB")
        );
        // Its size in bytes would wrap to 8.
        assert!(
            message(stream.zeros::<u64>((1 << 61) + 1))
                .starts_with("cannot allocate 18446744073709551624 bytes")
        );
        assert!(
            message(stream.gpu().pinned::<u64>((1 << 61) + 1))
                .contains("bytes of pinned host memory")
        );
        Ok(())
    });
}

#[test]
fn memory_of_another_gpu_is_an_error() {
    on(FakeDriver::new().gpus(&["9.0", "9.0"]), |_, stream| {
        let (theirs, mut ours) = (Gpu::open(1)?.stream()?.zeros(4)?, stream.zeros(4)?);
        let expected = "\
memory of GPU 1 was used on a stream of GPU 0
Download it on a stream of GPU 1, and upload it on one of GPU 0.";
        let calls = calls_of(|| {
            assert_eq!(message(stream.launch(saxpy(&theirs, &mut ours))), expected);
            assert_eq!(message(stream.download(&theirs)), expected);
            assert_eq!(message(stream.copy(&theirs, &mut ours)), expected);
        });
        assert!(
            !calls
                .iter()
                .any(|call| call.contains("Launch") || call.contains("Memcpy")),
            "{calls:?}"
        );
        Ok(())
    });
}

#[test]
fn memory_is_freed_after_every_stream_that_read_it() {
    on(FakeDriver::new(), |gpu, stream| {
        let x = stream.zeros::<u8>(4)?;
        gpu.stream()?.duplicate(&x)?;
        gpu.stream()?.duplicate(&x)?;
        assert_eq!(
            waits_and_frees(|| drop(x)),
            ["cuStreamWaitEvent", "cuStreamWaitEvent", "cuMemFreeAsync"]
        );
        Ok(())
    });
}

#[test]
fn without_memory_pools_the_host_waits_before_it_frees() {
    let no_pools = format!(
        "{}=0",
        fatbin_sys::cuda::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED
    );
    on(
        FakeDriver::new().variable("FAKE_CUDA_ATTRIBUTES", no_pools),
        |_, stream| {
            let x = stream.zeros::<u8>(4)?;
            assert_eq!(
                waits_and_frees(|| drop(x)),
                ["cuStreamSynchronize", "cuMemFree_v2"]
            );
            Ok(())
        },
    );
}

#[test]
fn a_transfer_frees_its_host_memory_only_after_the_copy() {
    on(FakeDriver::new(), |gpu, stream| {
        let x = stream.zeros::<u8>(4)?;
        let start = || stream.download_async(&x, gpu.pinned(4).unwrap()).unwrap();
        assert_eq!(
            waits_and_frees(|| drop(start())),
            ["cuEventSynchronize", "cuMemFreeHost"]
        );
        assert_eq!(waits_and_frees(|| mem::forget(start())), [""; 0]);
        Ok(())
    });
}

#[test]
fn memory_whose_use_cannot_be_waited_for_is_leaked() {
    on(
        FakeDriver::new().fail("cuEventSynchronize", 1),
        |gpu, stream| {
            let x = stream.zeros::<u8>(4)?;
            let transfer = stream.download_async(&x, gpu.pinned(4)?)?;
            assert_eq!(waits_and_frees(|| drop(transfer)), ["cuEventSynchronize"]);
            Ok(())
        },
    );
}
