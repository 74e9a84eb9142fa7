use crate::{message, on, saxpy};
use fake_driver::{FakeDriver, calls_of};
use fatbin::{Code, Gpu, Result, Stream};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;
use std::{env, mem, thread};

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
Bring it over with `Stream::copy_from_peer`.";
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

/// Fails each copy that waits, then reuses its host memory and lets the driver catch up.
fn host_memory_is_left_alone_after_an_error(gpu: &Gpu, stream: &Stream) -> Result<()> {
    let catch_up = || gpu.synchronize();
    let mut device = stream.zeros::<u8>(1000)?;
    let mut host = [1; 1000];

    assert!(stream.download_into(&device, &mut host).is_err());
    host.fill(2);
    catch_up()?;
    assert!(host == [2; 1000], "a slice was written after its borrow");

    // The allocator hands out again what was freed last.
    assert!(stream.download(&device).is_err());
    let next = vec![3_u8; 1000];
    catch_up()?;
    assert!(next == [3; 1000], "a vector was written after it was freed");

    assert!(stream.upload_into(&host, &mut device).is_err());
    host.fill(4);
    catch_up()?;
    assert!(stream.download_into(&device, &mut host).is_err());
    assert!(host == [2; 1000], "a slice was read after its borrow");
    Ok(())
}

#[test]
fn a_copy_whose_wait_fails_ends_before_its_borrow() {
    on(
        FakeDriver::new().fail("cuStreamSynchronize", 999),
        host_memory_is_left_alone_after_an_error,
    );
}

#[test]
fn a_copy_ends_before_its_borrow_if_only_the_whole_gpu_can_be_waited_for() {
    on(
        FakeDriver::new()
            .fail("cuStreamSynchronize", 999)
            .fail("cuEventCreate", 2),
        host_memory_is_left_alone_after_an_error,
    );
}

#[test]
fn a_copy_outlasts_a_capture_that_forbids_every_wait() {
    let waits = [
        "cuStreamSynchronize",
        "cuEventSynchronize",
        "cuCtxSynchronize",
    ];
    let machine = waits.into_iter().fold(FakeDriver::new(), |fake, wait| {
        fake.fail_at_first(wait, 900, 5)
    });
    on(machine, |_, stream| {
        let mut host = [1_u8; 4];
        let result = stream.download_into(&stream.zeros(4)?, &mut host);
        assert_eq!(
            (result.unwrap_err().code(), host),
            (Some(Code(900)), [0; 4])
        );
        Ok(())
    });
}

#[test]
fn a_copy_during_a_capture_of_another_stream_fails_and_has_ended() {
    let machine = FakeDriver::new().variable("FAKE_CUDA_CAPTURING_ELSEWHERE", "1");
    on(machine, |_, stream| {
        let (device, mut host) = (stream.zeros(4)?, [1_u8; 4]);
        for _ in 0..2 {
            let error = stream.download_into(&device, &mut host).unwrap_err();
            assert_eq!((error.code(), host), (Some(Code(900)), [0; 4]));
        }
        Ok(())
    });
}

#[test]
fn no_slice_is_lent_to_a_stream_that_may_not_be_waited_for() {
    let machine = FakeDriver::new().variable("FAKE_CUDA_CAPTURING", "1");
    on(machine.fail("cuStreamQuery", 900), |gpu, stream| {
        let (mut device, joining) = (stream.zeros::<u8>(4)?, gpu.stream()?);
        stream.as_raw();
        let calls = calls_of(|| {
            for stream in [stream, &joining] {
                assert!(message(stream.download_into(&device, &mut [0; 4])).contains("900"));
                assert!(message(stream.upload_into(&[0; 4], &mut device)).contains("900"));
            }
        });
        assert!(
            !calls.iter().any(|call| call.contains("Memcpy")),
            "{calls:?}"
        );
        Ok(())
    });
}

#[test]
fn a_crash_ends_a_copy_and_is_an_error() {
    on(
        FakeDriver::new().fail("cuStreamSynchronize", 700),
        |_, stream| {
            let result = stream.download_into(&stream.zeros::<u8>(4)?, &mut [0; 4]);
            assert_eq!(result.unwrap_err().code(), Some(Code(700)));
            Ok(())
        },
    );
}

#[test]
fn a_copy_that_nothing_can_wait_for_ends_the_process() -> Result<()> {
    const IS_CHILD: &str = "COPY_THAT_NEVER_ENDS";
    if env::var_os(IS_CHILD).is_some() {
        let stream = Gpu::open(0)?.stream()?;
        return stream.download_into(&stream.zeros::<u8>(4)?, &mut [0; 4]);
    }
    let mut command = Command::new(env::current_exe().unwrap());
    let child = FakeDriver::new()
        .fail("cuStreamSynchronize", 999)
        .fail("cuEventSynchronize", 999)
        .fail("cuCtxSynchronize", 999)
        .variable(IS_CHILD, "1")
        .apply(command.args(["--exact", thread::current().name().unwrap()]))
        // Where a core file may be left.
        .current_dir(env!("CARGO_TARGET_TMPDIR"))
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(&child.stderr);
    assert_eq!(child.status.signal(), Some(6), "{text}");
    assert!(
        text.contains("cuStreamSynchronize") && text.contains("tests/no_gpu/memory.rs"),
        "{text}"
    );
    Ok(())
}
