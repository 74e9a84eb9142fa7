//! What the real driver does when things go wrong, and what needs the GPU to itself.

use crate::{LATE, alone, open, saxpy};
use fatbin::{ErrorKind, MismatchCause, Result, Shape, Witness};
use runtime_suite::kernels::guarded::BodyFrom80;
use runtime_suite::kernels::probes::{Meet, SayPositive, WriteAt};
use runtime_suite::kernels::saxpy::Saxpy;
use runtime_suite::kernels::turing::OnlyTuring;

#[test]
fn a_file_without_an_image_for_this_gpu_is_explained() -> Result<()> {
    let (gpu, _) = open()?;
    let error = gpu.load::<OnlyTuring>().unwrap_err();
    let cure = format!("FATBIN_ARCHS={}", gpu.capability().number());
    assert!(
        error.to_string().contains(&cure) && error.to_string().contains("sm_75"),
        "{error}"
    );
    Ok(())
}

#[test]
fn forcing_ptx_changes_the_reported_image() {
    fake_driver::rerun(
        |command| _ = command.env("CUDA_FORCE_PTX_JIT", "1"),
        || {
            let (gpu, _) = open().unwrap();
            assert_eq!(
                gpu.load::<BodyFrom80>().unwrap().to_string(),
                "PTX compute_90"
            );
            let error = gpu.load::<OnlyTuring>().unwrap_err();
            assert!(
                matches!(error.kind(), ErrorKind::Incompatible { mismatch, .. } if mismatch.cause == MismatchCause::NoImage)
            );
        },
    );
}

#[test]
fn running_out_of_memory_is_an_error_that_can_be_recovered_from() -> Result<()> {
    let (_, stream) = open()?;
    let error = stream.zeros::<u64>(1 << 42).unwrap_err();
    assert!(
        matches!(error.kind(), ErrorKind::OutOfMemory { .. }),
        "{error}"
    );
    assert_eq!(stream.download(&stream.upload(&[1])?)?, [1]);
    Ok(())
}

fn crash_under(witness: Witness) {
    alone(|| {
        let (gpu, stream) = open()?;
        let (x, mut y, mut values) = (stream.zeros(1)?, stream.zeros(1)?, stream.zeros(1)?);
        stream.launch(saxpy(&x, &mut y))?;
        stream.synchronize()?;
        // SAFETY: it is not safe. The address is far from any allocation, so the GPU traps.
        let wild = || unsafe {
            stream.launch_unchecked(
                Shape::new(1, 1),
                WriteAt {
                    index: 1 << 44,
                    values: values.view_mut(),
                },
            )
        };
        let error = gpu.verifier().witness(witness).run(wild).unwrap_err();
        println!("{error}");
        let ErrorKind::Fault { in_flight, .. } = error.kind() else {
            panic!("{error}")
        };
        assert!(matches!(in_flight.launches[..], [("write_at", at)] if at.file() == file!()));
        let later = gpu
            .stream()
            .and_then(|stream| stream.download(&x))
            .unwrap_err()
            .to_string();
        assert!(
            later.contains("`write_at`") && later.contains("context is lost"),
            "{later}"
        );
        Ok(())
    });
}

#[test]
fn a_crash_names_the_kernel_under_the_driver_witness() {
    crash_under(Witness::Driver);
}

#[test]
fn a_crash_names_the_kernel_under_cupti() {
    crash_under(Witness::Cupti);
}

#[test]
fn printf_and_a_failed_assertion_reach_the_terminal() {
    let output = alone(|| {
        let (_, stream) = open()?;
        stream.launch(SayPositive { value: 42 })?;
        stream.synchronize()?;
        let error = stream
            .launch(SayPositive { value: -1 })
            .and_then(|()| stream.synchronize())
            .unwrap_err();
        assert!(error.to_string().contains("CUDA_ERROR_ASSERT"), "{error}");
        Ok(())
    });
    if let Some(output) = output {
        assert!(
            output.contains("the GPU says 42") && output.contains("value > 0"),
            "{output}"
        );
    }
}

#[test]
fn a_launch_survives_another_library_changing_the_context() -> Result<()> {
    let (gpu, stream) = open()?;
    let (x, mut y) = (stream.upload(&[1.0])?, stream.zeros(1)?);
    let forget_context = || {
        let driver = fatbin_sys::driver().unwrap();
        // SAFETY: a null context unbinds the current one.
        assert_eq!(unsafe { driver.cuCtxSetCurrent(std::ptr::null_mut()) }, 0);
    };
    stream.launch(saxpy(&x, &mut y))?;
    forget_context();
    stream.launch(saxpy(&x, &mut y))?;
    let ((), report) = gpu.verify(|| {
        forget_context();
        stream.launch(saxpy(&x, &mut y))
    })?;
    assert_eq!(
        (stream.download(&y)?[0], report.launches::<Saxpy>()),
        (3.0, 1)
    );
    Ok(())
}

#[test]
fn two_streams_work_on_halves_of_one_buffer_at_the_same_time() {
    alone(|| {
        let (gpu, stream) = open()?;
        let mut met = stream.zeros(2)?;
        let (front, back) = met.view_mut().split_at(1)?;
        gpu.load::<Meet>()?;
        for (stream, met) in [(gpu.stream()?, front), (gpu.stream()?, back)] {
            // SAFETY: one thread writes one element.
            unsafe {
                stream.launch_unchecked(
                    Shape::new(1, 1),
                    Meet {
                        cycles: 2000 * LATE,
                        met,
                    },
                )
            }?;
        }
        assert_eq!(stream.download(&met)?, [1, 1]);
        Ok(())
    });
}
