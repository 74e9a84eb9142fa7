//! Every way in which the execution check must not pass.

use crate::{launch_once, message, on, saxpy};
use fake_driver::FakeDriver;
use fatbin::{CuptiUnavailable, DynamicKernel, Gpu, Kernel, Scope, Witness};
use runtime_suite::kernels::probes::SayPositive;
use runtime_suite::kernels::saxpy::Saxpy;
use std::sync::{Barrier, mpsc};
use std::thread;
use std::time::Duration;

#[test]
fn a_closure_that_runs_no_kernel_here_is_an_error() {
    on(
        FakeDriver::new().gpus(&["9.0", "9.0"]).cupti(),
        |gpu, stream| {
            launch_once(stream)?;
            let nothing_here = || {
                stream.launch(saxpy(&stream.zeros(0)?, &mut stream.zeros(0)?))?;
                launch_once(&Gpu::open(1)?.stream()?)?;
                thread::scope(|threads| threads.spawn(|| launch_once(stream)).join().unwrap())
            };
            let expected = "\
no kernel ran inside `verify`
  launches over no elements: 1
  launches on other GPUs: 1
Launch inside the closure. Another thread's launches count only within `Scope::enter`.";
            assert_eq!(message(gpu.verify(nothing_here)), expected);
            assert!(
                message(gpu.verifier().witness(Witness::Driver).run(nothing_here))
                    .contains("could not be seen")
            );
            Ok(())
        },
    );
}

#[test]
fn a_captured_launch_is_not_counted() {
    on(
        FakeDriver::new().variable("FAKE_CUDA_CAPTURING", "1"),
        |gpu, stream| {
            // Only a stream whose handle is known can be captured, and then one that waits for it.
            stream.as_raw();
            let joined = gpu.stream()?;
            joined.wait(&stream.record()?)?;
            let both = || launch_once(stream).and_then(|()| launch_once(&joined));
            let text = message(gpu.verifier().witness(Witness::Driver).run(both));
            assert!(text.contains("launches captured into a graph: 2"), "{text}");
            Ok(())
        },
    );
}

#[test]
fn a_crash_is_an_error() {
    on(
        FakeDriver::new().fail("cuStreamSynchronize", 700).cupti(),
        |gpu, stream| {
            assert!(message(gpu.verify(|| launch_once(stream))).contains("`saxpy`, launched at"));
            Ok(())
        },
    );
}

#[test]
fn a_launch_that_the_gpu_did_not_record_is_an_error() {
    on(FakeDriver::new().cupti(), |gpu, stream| {
        let text = message(gpu.verify(|| launch_once(stream)));
        assert!(
            text.starts_with(
                "of the launches of `saxpy`, the driver accepted 1 and the GPU recorded 0"
            ),
            "{text}"
        );
        Ok(())
    });
}

#[test]
fn dropped_records_are_an_error() {
    on(
        FakeDriver::new().cupti().variable("FAKE_CUDA_DROPPED", "3"),
        |gpu, stream| {
            assert!(
                message(gpu.verify(|| launch_once(stream))).starts_with("CUPTI lost 3 records")
            );
            Ok(())
        },
    );
}

#[test]
fn under_a_profiler_the_check_steps_aside_unless_cupti_is_demanded() {
    on(
        FakeDriver::new().cupti().fail("cuptiSubscribe", 39),
        |gpu, stream| {
            let ((), report) = gpu.verify(|| launch_once(stream))?;
            assert_eq!(report.without_cupti(), Some(&CuptiUnavailable::Held));
            let expected = "\
Verified on Fake GPU 9.0 (compute capability 9.0). Witness: driver (a tool such as ncu, nsys or compute-sanitizer holds CUPTI)
  Calls  Name
      1  saxpy [sm_90]";
            assert_eq!(report.to_string(), expected);
            assert!(
                std::panic::catch_unwind(std::panic::AssertUnwindSafe(
                    || report.assert_ran::<SayPositive>()
                ))
                .is_err()
            );

            let demanded = gpu
                .verifier()
                .witness(Witness::Cupti)
                .run(|| -> fatbin::Result<()> { panic!("the work ran") });
            assert!(message(demanded).starts_with("the CUPTI witness cannot be used"));
            Ok(())
        },
    );
}

#[test]
fn a_worker_that_is_still_inside_is_an_error() {
    on(FakeDriver::new(), |gpu, stream| {
        let (entered, checked) = (&Barrier::new(2), &Barrier::new(2));
        thread::scope(|threads| {
            let result = gpu.verifier().witness(Witness::Driver).run(|| {
                let scope = Scope::current();
                threads.spawn(move || scope.enter(|| [entered.wait(), checked.wait()]));
                entered.wait();
                launch_once(stream)
            });
            checked.wait();
            assert!(message(result).contains("1 of its threads still in `Scope::enter`"));
        });
        Ok(())
    });
}

#[test]
fn cupti_starts_while_an_unload_waits_between_two_captures() {
    on(FakeDriver::new().cupti(), |gpu, stream| {
        launch_once(stream)?;
        let info = Saxpy::info();
        // SAFETY: the bytes are from the build.
        let kernel =
            unsafe { DynamicKernel::new("k", info.module().fatbinary(), info.symbols()[0]) }?;
        kernel.load(gpu)?;
        let (sender, ended) = mpsc::channel();
        let start = |job: Box<dyn FnOnce(&Gpu) + Send>| {
            let (gpu, sender) = (gpu.clone(), sender.clone());
            thread::spawn(move || {
                job(&gpu);
                sender.send(())
            });
            thread::sleep(Duration::from_millis(100));
        };
        gpu.graph(|recording| {
            let meanwhile = || {
                start(Box::new(|_| drop(kernel)));
                start(Box::new(|gpu| drop(gpu.graph(launch_once))));
                start(Box::new(|gpu| drop(gpu.verify(|| Ok(())))));
                launch_once(recording)
            };
            // SAFETY: it records a safe launch.
            unsafe { recording.assume_replayable(meanwhile) }
        })?;
        let has_ended = |_| ended.recv_timeout(Duration::from_secs(20)).is_ok();
        assert!((0..3).all(has_ended), "the threads wait for each other");
        Ok(())
    });
}
