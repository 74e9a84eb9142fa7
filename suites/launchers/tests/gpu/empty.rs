//! Kernels that have no body, or no image, on this GPU. It must not be an Orin.

use crate::{call, open};
use fatbin::{Error, ErrorKind, Library, Result, Witness, arch::Capability};
use suite_launchers::*;

fn outcome(library: &'static Library, launcher: Launcher) -> Result<Vec<i32>> {
    let (_, stream) = open()?;
    let mut out = stream.zeros(8)?;
    call(&stream, library, launcher, &mut out)?;
    stream.download(&out)
}

#[track_caller]
fn refusal(library: &'static Library, launcher: Launcher, kernel: &str) -> Error {
    let error = outcome(library, launcher).unwrap_err();
    println!("{error}");
    assert_eq!(error.kernel(), Some(kernel), "{error}");
    error
}

#[test]
fn a_kernel_that_is_empty_on_the_only_target_is_refused_however_it_is_launched() -> Result<()> {
    let launchers: [(Launcher, _); 6] = [
        (guarded_by_chevrons, "guarded"),
        (guarded_and_swallowed, "guarded"),
        (guarded_by_configuration, "guarded"),
        (guarded_cooperatively, "guarded"),
        (guarded_as_a_node, "guarded"),
        (stub_by_chevrons, "stub"),
    ];
    for (launcher, kernel) in launchers {
        let error = refusal(&single::LIBRARY, launcher, kernel);
        assert!(matches!(error.kind(), ErrorKind::NotInImage { .. }));
        assert!(error.to_string().contains("FATBIN_ARCHS="));
        assert_eq!(outcome(&single::LIBRARY, fill_by_namesake)?, [7; 8]);
    }
    Ok(())
}

#[test]
fn a_kernel_that_prints_its_argument_takes_none_or_is_allowed_runs() -> Result<()> {
    outcome(&single::LIBRARY, launch_the_harmless).map(drop)
}

#[test]
fn the_refusal_names_the_images_that_have_the_body() -> Result<()> {
    let error = refusal(&hollow::LIBRARY, fill_if_orin, "fill_only_on_orin");
    assert!(error.to_string().contains("sm_87"));
    if open()?.0.capability() == Capability::new(9, 0) {
        assert_eq!(outcome(&hollow::LIBRARY, fill_if_hopper)?, [7; 8]);
    } else {
        let error = refusal(&hollow::LIBRARY, fill_if_hopper, "fill_only_on_hopper");
        assert!(error.to_string().contains("sm_90a"));
    }
    Ok(())
}

#[test]
fn a_kernel_that_only_calls_an_empty_function_of_another_file_is_refused() {
    refusal(&linked::LIBRARY, fill_by_delegate, "delegate");
}

#[test]
fn a_file_for_another_gpu_is_an_error_though_cpp_clears_it() -> Result<()> {
    for launcher in [orin_swallowed as Launcher, orin_given_up] {
        let error = refusal(&single::LIBRARY, launcher, "orin_kernel");
        assert!(matches!(error.kind(), ErrorKind::Incompatible { .. }));
        let text = error.to_string();
        assert!(text.contains("orin.cu") && text.contains("sm_87"));
    }
    assert_eq!(outcome(&single::LIBRARY, orin_or_another)?, [7; 8]);
    Ok(())
}

#[test]
fn outside_a_checked_call_cpp_gets_the_error_and_so_does_verify() -> Result<()> {
    const INVALID_DEVICE_FUNCTION: i32 = 98;
    assert_eq!(status_of_guarded(), INVALID_DEVICE_FUNCTION);
    let (gpu, _) = open()?;
    for witness in [Witness::Driver, Witness::Cupti] {
        let beside_a_good_one = || {
            status_of_guarded();
            outcome(&single::LIBRARY, fill_by_namesake)
        };
        let verified = gpu.verifier().witness(witness).run(beside_a_good_one);
        assert_eq!(verified.unwrap_err().kernel(), Some("guarded"));
    }
    Ok(())
}
