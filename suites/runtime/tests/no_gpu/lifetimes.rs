//! A program that runs for ever keeps only so many streams, events, modules and allocations.

use crate::launchers::OPS;
use crate::{on, saxpy};
use fake_driver::{FakeDriver, calls_of};
use fatbin::{Buffer, DynamicKernel, Gpu, Kernel, Result, Shape, Stream, Witness};
use runtime_suite::kernels::probes::SayPositive;
use std::env;

/// How many more calls `make` than `destroy`.
fn left(calls: &[String], make: &str, destroy: &str) -> usize {
    count(calls, make) - count(calls, destroy)
}

fn count(calls: &[String], prefix: &str) -> usize {
    calls.iter().filter(|call| call.starts_with(prefix)).count()
}

/// Serves requests, each on its own stream, that read weights which a launcher filled.
fn assert_flat(
    gpu: &Gpu,
    stream: &Stream,
    read: fn(&Stream, &Buffer<f32>) -> Result<()>,
) -> Result<()> {
    let mut weights = stream.zeros(8)?;
    stream.call(&OPS, |call| {
        call.output(&mut weights).map(|_| call.stream::<()>())
    })?;
    let request = || {
        let own = gpu.stream()?;
        read(&own, &weights)?;
        own.synchronize()
    };
    let calls = calls_of(|| (0..500).for_each(|_| request().unwrap()));
    assert!(left(&calls, "cuStreamCreate", "cuStreamDestroy") <= 32);
    assert!(left(&calls, "cuEventCreate", "cuEventDestroy") <= 48);
    assert_eq!(left(&calls, "cuMemAlloc", "cuMemFree"), 0);
    assert!(count(&calls, "cuStreamQuery") + count(&calls, "cuEventQuery") <= 4 * 500);
    Ok(())
}

fn launch(stream: &Stream, weights: &Buffer<f32>) -> Result<()> {
    stream.launch(saxpy(weights, &mut stream.zeros(8)?))
}

#[test]
fn the_streams_of_requests_are_freed() {
    on(FakeDriver::new(), |gpu, stream| {
        assert_flat(gpu, stream, launch)?;
        assert_flat(gpu, stream, |own, weights| {
            own.call(&OPS, |call| {
                call.input(weights).map(|_| _ = call.stream::<()>())
            })
        })?;
        assert_flat(gpu, stream, |own, weights| {
            weights.view().raw_on(own).map(|_| _ = own.as_raw())
        })
    });
}

#[test]
fn the_streams_of_requests_are_freed_inside_verify() {
    on(FakeDriver::new(), |gpu, stream| {
        let verifier = gpu.verifier().witness(Witness::Driver);
        let ((), report) = verifier.run(|| assert_flat(gpu, stream, launch))?;
        assert_eq!(report.launches_named("saxpy")?, 500);
        Ok(())
    });
}

#[test]
fn a_dynamic_kernel_is_unloaded_after_its_last_clone_and_its_launches() {
    on(FakeDriver::new(), |gpu, stream| {
        let info = SayPositive::info();
        // SAFETY: the build made the bytes.
        let kernel =
            unsafe { DynamicKernel::new("k", info.module().fatbinary(), info.symbols()[0]) }?;
        for stream in [stream, &gpu.stream()?] {
            // SAFETY: that is its parameter.
            let launch =
                || unsafe { stream.launch_dynamic(&kernel.clone(), Shape::new(1, 1), &[&1]) };
            let calls = calls_of(|| launch().unwrap());
            assert_eq!(count(&calls, "cuStreamWaitEvent"), 0, "launches share it");
        }
        let mut calls = calls_of(|| drop(kernel));
        calls.retain(|call| {
            ["Wait", "Synchronize", "Unload"]
                .iter()
                .any(|it| call.contains(it))
        });
        assert_eq!(
            calls,
            ["cuStreamWaitEvent", "cuStreamSynchronize", "cuModuleUnload"]
        );
        Ok(())
    });
}

fn frees(work: impl FnOnce() -> Result<()>) -> usize {
    count(&calls_of(|| work().unwrap()), "cuMemFree")
}

#[test]
fn a_buffer_that_is_dropped_during_a_capture_is_freed_after_it() {
    on(FakeDriver::new(), |_, stream| {
        // SAFETY: this test has its process to itself.
        let capture = |value| unsafe { env::set_var("FAKE_CUDA_CAPTURING", value) };
        let (older, mut kept) = (stream.zeros::<u8>(4)?, None);
        stream.as_raw();
        capture("1");
        assert_eq!(count(&calls_of(|| drop(older)), "cuMemFree"), 0);
        assert_eq!(
            frees(|| stream.zeros::<u8>(4).map(drop)),
            1,
            "the graph's own"
        );
        capture("0");
        assert_eq!(frees(|| stream.zeros::<u8>(4).map(|it| kept = Some(it))), 1);
        assert_eq!(frees(|| stream.synchronize()), 0);
        Ok(())
    });
}

#[test]
fn an_address_that_a_graph_may_have_given_up_is_not_freed_again() {
    on(FakeDriver::new().fail("cuMemFreeAsync", 1), |_, stream| {
        // SAFETY: this test has its process to itself.
        let capture = |value| unsafe { env::set_var("FAKE_CUDA_CAPTURING", value) };
        stream.as_raw();
        capture("1");
        let graphs_own = stream.zeros::<u8>(4)?;
        capture("0");
        drop(graphs_own);
        assert_eq!(frees(|| stream.synchronize()), 0);
        Ok(())
    });
}

#[test]
fn a_wait_tries_every_free_that_was_put_off() {
    on(FakeDriver::new().fail("cuMemFreeAsync", 1), |_, stream| {
        drop(Result::<Vec<_>>::from_iter(
            (0..9).map(|_| stream.zeros::<u8>(4)),
        )?);
        assert_eq!(frees(|| stream.synchronize()), 9);
        Ok(())
    });
}

#[test]
fn a_capture_is_not_spoilt_by_questions_about_earlier_uses() {
    on(FakeDriver::new(), |gpu, stream| {
        let first = gpu.stream()?;
        let mut x = first.zeros::<u8>(100)?;
        let mut fill = |at| stream.fill_zero(x.slice_mut(at..=at).unwrap()).unwrap();
        (0..10).for_each(&mut fill);
        stream.as_raw();
        // SAFETY: this test has its process to itself.
        unsafe { env::set_var("FAKE_CUDA_CAPTURING", "1") };
        let calls = calls_of(|| (10..100).for_each(fill));
        assert_eq!(
            count(&calls, "cuStreamQuery") + count(&calls, "cuEventQuery"),
            0
        );
        Ok(())
    });
}

#[test]
fn a_buffer_whose_work_cannot_be_waited_for_is_freed_later() {
    on(
        FakeDriver::new()
            .fail_at_first("cuStreamSynchronize", 999, 1)
            .variable("FAKE_CUDA_ATTRIBUTES", "115=0"),
        |gpu, stream| {
            assert_eq!(frees(|| stream.zeros::<u8>(4).map(drop)), 0);
            assert_eq!(frees(|| gpu.synchronize()), 1);
            Ok(())
        },
    );
}

#[test]
fn pinned_memory_whose_copy_cannot_be_waited_for_is_freed_later() {
    let machine = FakeDriver::new().fail("cuEventSynchronize", 1);
    on(
        machine.fail_at_first("cuEventQuery", 1, 2),
        |gpu, stream| {
            let x = stream.zeros::<u8>(4)?;
            assert_eq!(
                frees(|| stream.download_async(&x, gpu.pinned(4)?).map(drop)),
                0
            );
            assert_eq!(frees(|| stream.synchronize()), 1);
            Ok(())
        },
    );
}
