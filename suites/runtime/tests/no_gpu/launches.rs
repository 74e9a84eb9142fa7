//! Launches that are refused, and crashes.

use crate::{launch_once, message, on, saxpy};
use fake_driver::{FakeDriver, calls_of};
use fatbin::{ErrorKind, Shape};
use runtime_suite::kernels::probes::SayPositive;
use runtime_suite::kernels::saxpy::Saxpy;

#[test]
fn a_shape_beyond_a_limit_names_the_limit_and_the_value() {
    on(FakeDriver::new().gpus(&["8.6"]), |_, stream| {
        let (x, mut y) = (stream.zeros(0)?, stream.zeros(0)?);
        let one = Shape::new(1, 1);
        for (shape, first_line) in [
            (
                Shape::new(1, 2048),
                "a block of 2048 x 1 x 1 has 2048 threads, and the limit is 1024",
            ),
            (
                Shape::new(1, (1 << 16, 1 << 16)),
                "a block of 65536 x 65536 x 1 has 4294967296 threads, and the limit is 1024",
            ),
            (
                Shape::new(1, (1, 1, 65)),
                "a block of 1 x 1 x 65 exceeds this GPU's limit of 1024 x 1024 x 64",
            ),
            (Shape::new(1, 0), "a block of 0 x 1 x 1 has no threads"),
            (
                Shape::new((1, 65536), 1),
                "a grid of 1 x 65536 x 1 blocks exceeds this GPU's limit of 2147483647 x 65535 x 65535",
            ),
            (
                one.shared_bytes(1 << 32),
                "a block asks for 4294967296 bytes of dynamic shared memory, and the limit is 101376",
            ),
            (
                Shape::new(21, 1024).cooperative(),
                "a cooperative grid of 21 x 1 x 1 has 21 blocks, and only 20 can run at once",
            ),
            (
                one.cluster(1),
                "this GPU does not support clusters, which need compute capability 9.0",
            ),
        ] {
            // SAFETY: with n = 0 the kernel touches nothing.
            let text = message(unsafe { stream.launch_unchecked(shape, saxpy(&x, &mut y)) });
            assert_eq!(text.lines().next(), Some(first_line));
            assert!(text.lines().count() > 1, "no next step in: {text}");
        }
        Ok(())
    });
}

#[test]
fn a_short_buffer_shows_both_values_the_kernel_and_both_places() {
    on(FakeDriver::new(), |_, stream| {
        let (x, mut y) = (stream.zeros(1024)?, stream.zeros(1000)?);
        let (error, line) = (stream.launch(saxpy(&x, &mut y)).unwrap_err(), line!());
        let ErrorKind::Requirement { written_at, .. } = error.kind() else {
            panic!("{error}")
        };
        assert!(written_at.file().ends_with("src/lib.rs"));
        assert_eq!(
            (error.location().file(), error.location().line()),
            (file!(), line)
        );
        let expected = format!(
            "\
the requirement `self.y.len() >= self.n` does not hold
  self.y.len() is 1000
  self.n is 1024
Nothing was launched. Pass arguments that meet it; it is written at {written_at}.
  for kernel `saxpy`, at {}",
            error.location()
        );
        assert_eq!(format!("{error:?}"), expected);
        Ok(())
    });
}

#[test]
fn zero_elements_launch_nothing() {
    on(FakeDriver::new(), |gpu, stream| {
        gpu.load::<Saxpy>()?;
        let (x, mut y) = (stream.zeros(0)?, stream.zeros(0)?);
        assert_eq!(
            calls_of(|| stream.launch(saxpy(&x, &mut y)).unwrap()),
            [""; 0]
        );
        Ok(())
    });
}

#[test]
fn a_crash_names_the_kernels_in_flight_on_every_stream() {
    on(
        FakeDriver::new().fail("cuCtxSynchronize", 700),
        |gpu, stream| {
            stream.launch(SayPositive { value: 1 })?;
            stream.synchronize()?;
            let (launched, line) = (gpu.stream()?.launch(SayPositive { value: 2 }), line!());
            launched?;
            let busy = gpu.stream()?;
            (0..40).try_for_each(|_| launch_once(&busy))?;

            let error = gpu.synchronize().unwrap_err();
            let ErrorKind::Fault { in_flight, .. } = error.kind() else {
                panic!("{error}")
            };
            let [(_, first), (_, second)] = in_flight.launches[..] else {
                panic!("{error}")
            };
            assert_eq!(first.line(), line);
            let expected = format!(
            "\
a kernel crashed on the GPU with error 700 (CUDA_ERROR_ILLEGAL_ADDRESS: an illegal memory access was encountered)
Launches are asynchronous, so this call only noticed it. In flight:
  `say_positive`, launched at {first}
  `saxpy`, launched at {second}
  and 8 earlier launches
The CUDA context is lost: every call on this GPU fails until the process restarts.
To find the line, build with FATBIN_DEBUG=bounds. If that finds nothing, run `compute-sanitizer PROGRAM`."
        );
            assert_eq!(error.kind().to_string(), expected);
            assert_eq!(message(stream.zeros::<u8>(1)), expected);
            Ok(())
        },
    );
}

#[test]
fn one_thread_alternates_between_gpus_and_another_library_changes_the_context() {
    on(FakeDriver::new().gpus(&["9.0", "7.5"]), |_, first| {
        let second = fatbin::Gpu::open(1)?.stream()?;
        let (x, mut y) = (first.zeros(1)?, first.zeros(1)?);
        first.launch(saxpy(&x, &mut y))?;
        launch_once(&second)?;
        let mut launch = || calls_of(|| first.launch(saxpy(&x, &mut y)).unwrap());
        assert_eq!(
            launch(),
            ["cuCtxGetCurrent", "cuCtxSetCurrent", "cuLaunchKernel"]
        );
        // SAFETY: a null context unbinds the current one.
        unsafe {
            fatbin_sys::driver()
                .unwrap()
                .cuCtxSetCurrent(std::ptr::null_mut())
        };
        assert_eq!(
            launch(),
            [
                "cuLaunchKernel",
                "cuCtxGetCurrent",
                "cuCtxSetCurrent",
                "cuLaunchKernel"
            ]
        );
        Ok(())
    });
}
