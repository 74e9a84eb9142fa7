//! Kernels that we do not launch ourselves: from C++, and from graphs.

use crate::witnesses::no_kernel_ran;
use crate::{alone, open, saxpy};
use fatbin::{Buffer, Code, ErrorKind, Result, Stream, Unverified, Witness};
use runtime_suite::kernels::saxpy::Saxpy;
use runtime_suite::launchers::{self, LIBRARY};

fn fill(stream: &Stream, values: &mut Buffer<i32>, value: i32) -> Result<()> {
    let n = values.len() as u32;
    stream.call(&LIBRARY, |call| {
        // SAFETY: it writes `n` values.
        unsafe { launchers::fill(call.output(values)?, n, value, call.stream()) };
        Ok(())
    })
}

#[test]
fn only_cupti_can_say_that_a_kernel_did_not_run() -> Result<()> {
    let (gpu, stream) = open()?;
    let mut values = stream.zeros(8)?;
    let ((), seen) = gpu
        .verifier()
        .witness(Witness::Cupti)
        .run(|| fill(&stream, &mut values, 1))?;
    println!("{seen}");
    assert_eq!(
        (seen.kernels()[0].name(), seen.launches_named("fill_late")?),
        ("ops::fill_late<int>", 1)
    );
    assert!(!seen.ran_named("another")? && seen.unconfirmed_calls() == 0);

    let ((), by_driver) = gpu
        .verifier()
        .witness(Witness::Driver)
        .run(|| fill(&stream, &mut values, 2))?;
    println!("{by_driver}");
    assert_eq!(by_driver.launches_named("fill_late")?, 1);
    assert!(
        by_driver
            .ran_named("another")
            .unwrap_err()
            .to_string()
            .starts_with("cannot observe")
    );
    Ok(())
}

#[test]
fn a_launchers_work_is_ordered_even_on_the_default_stream() -> Result<()> {
    let (gpu, stream) = open()?;
    let (mut values, other) = (stream.zeros(8)?, gpu.stream()?);
    fill(&stream, &mut values, 3)?;
    assert_eq!(other.download(&values)?, [3; 8]);
    stream.call(&LIBRARY, |call| {
        // SAFETY: it writes 8 values.
        unsafe { launchers::fill(call.output(&mut values)?, 8, 4, std::ptr::null_mut()) };
        Ok(())
    })?;
    assert_eq!(other.download(&values)?, [4; 8]);
    Ok(())
}

#[test]
fn a_launch_error_that_cpp_ignored_is_an_error() -> Result<()> {
    let (gpu, stream) = open()?;
    let (mut few, mut too_many) = (stream.zeros(8)?, stream.zeros(2048)?);
    let verifier = gpu.verifier().witness(Witness::Cupti);
    // An error that its caller has seen does not fail the scope.
    let (error, _) = verifier.run(|| {
        let error = fill(&stream, &mut too_many, 1).unwrap_err();
        fill(&stream, &mut few, 1).map(|()| error)
    })?;
    println!("{error}");
    assert!(
        error.to_string().contains("at most 1024 threads"),
        "{error}"
    );

    let unchecked = verifier.run(|| {
        fill(&stream, &mut few, 1)?;
        // SAFETY: it writes 2048 values, or none.
        unsafe {
            launchers::fill(
                too_many.view_mut().raw_on(&stream)?,
                2048,
                1,
                stream.as_raw(),
            )
        };
        Ok(())
    });
    assert!(matches!(
        unchecked.unwrap_err().kind(),
        ErrorKind::Unverified(Unverified::Refused { .. })
    ));
    let next = fill(&stream, &mut few, 1).unwrap_err();
    assert!(
        matches!(next.kind(), ErrorKind::Launcher { earlier: true, .. }),
        "{next}"
    );
    Ok(())
}

#[test]
fn a_buffer_that_is_dropped_during_a_capture_spoils_nothing_and_is_freed_later() {
    alone(|| {
        let (gpu, stream) = open()?;
        let (x, mut y) = (stream.upload(&[1.0])?, stream.zeros(1)?);
        let unrelated = stream.zeros::<u8>(1 << 26)?;
        let address = unrelated.view().address();
        gpu.load::<Saxpy>()?;
        // SAFETY: the buffers that the graph uses outlive it, and are only used on this stream.
        unsafe { launchers::begin_capture(stream.as_raw()) };
        drop(unrelated);
        stream.launch(saxpy(&x, &mut y))?;
        // SAFETY: as above.
        unsafe { launchers::end_capture_and_replay(stream.as_raw(), 2) };
        assert_eq!(stream.zeros::<u8>(1 << 26)?.view().address(), address);
        assert_eq!(stream.download(&y)?, [2.0]);
        Ok(())
    });
}

#[test]
fn a_copy_during_a_capture_of_another_stream_fails_and_has_ended() {
    alone(|| {
        let (gpu, captured) = open()?;
        let stream = gpu.stream()?;
        let (device, mut host) = (stream.upload(&[7_u8; 1 << 16])?, gpu.pinned(1 << 16)?);
        // SAFETY: nothing is captured, and the process ends with this test.
        unsafe { launchers::begin_capture(captured.as_raw()) };
        let error = stream.download_into(&device, &mut host).unwrap_err();
        assert_eq!((error.code(), host[65_535]), (Some(Code(900)), 7));
        Ok(())
    });
}

#[test]
fn a_launch_that_joins_a_capture_through_its_buffers_has_not_run() {
    alone(|| {
        let (gpu, first) = open()?;
        let second = gpu.stream()?;
        let (x, mut y, mut z) = (first.upload(&[1.0])?, first.zeros(1)?, second.zeros(1)?);
        gpu.load::<Saxpy>()?;
        // SAFETY: the buffers outlive the graph, which never runs.
        unsafe { launchers::begin_capture(first.as_raw()) };
        first.launch(saxpy(&x, &mut y))?;
        let verifier = gpu.verifier().witness(Witness::Driver);
        assert!(no_kernel_ran(verifier.run(|| {
            second.launch(saxpy(&y, &mut z))?;
            first.wait(&second.record()?)?;
            // SAFETY: as above.
            unsafe { launchers::end_capture_and_replay(first.as_raw(), 0) };
            Ok(())
        })));
        assert_eq!(second.download(&z)?, [0.0]);
        Ok(())
    });
}

#[test]
fn a_captured_launch_has_not_run_and_each_replay_has() {
    alone(|| {
        let (gpu, stream) = open()?;
        let (x, mut y, mut values) = (stream.upload(&[1.0])?, stream.zeros(1)?, stream.zeros(8)?);
        gpu.load::<Saxpy>()?;
        // SAFETY: the buffers outlive the graph, and are only used on this stream.
        unsafe { launchers::begin_capture(stream.as_raw()) };
        for witness in [Witness::Driver, Witness::Cupti] {
            let verifier = gpu.verifier().witness(witness);
            assert!(no_kernel_ran(
                verifier.run(|| stream.launch(saxpy(&x, &mut y)))
            ));
            assert!(no_kernel_ran(verifier.run(|| fill(
                &stream,
                &mut values,
                1
            ))));
        }
        let ((), report) = gpu.verifier().witness(Witness::Cupti).run(|| {
            // SAFETY: as above.
            unsafe { launchers::end_capture_and_replay(stream.as_raw(), 3) };
            Ok(())
        })?;
        println!("{report}");
        assert_eq!(
            (
                report.launches::<Saxpy>(),
                report.launches_named("fill_late")?
            ),
            (6, 6)
        );
        assert_eq!(stream.download(&y)?, [6.0]);
        Ok(())
    });
}
