//! Checked calls of C++ launchers, with a stand-in for the CUDA runtime's last error.

use crate::{launch_once, message, on};
use fake_driver::FakeDriver;
use fatbin::arch::{Arch, Capability, Image};
use fatbin::{Library, Result, Stream, Witness};
use std::cell::Cell;

thread_local! {
    static LAST_ERROR: Cell<i32> = const { Cell::new(0) };
}

extern "C" fn last_error() -> i32 {
    LAST_ERROR.take()
}

const IMAGES: &[Image] = &[Image::sass(Arch::plain(Capability::new(9, 0)))];
// SAFETY: the function is safe to call.
pub static OPS: Library = unsafe { Library::new("ops", IMAGES, None, last_error) };
// SAFETY: as above.
static PLACEHOLDER: Library = unsafe { Library::new("ops", &[], None, last_error) };

fn ignoring(code: i32, stream: &Stream) -> Result<()> {
    stream.call(&OPS, |_| {
        LAST_ERROR.set(code);
        Ok(())
    })
}

#[test]
fn a_library_without_an_image_is_an_error_even_if_it_clears_its_own() {
    on(FakeDriver::new().gpus(&["8.6"]), |_, stream| {
        for code in [0, 98, 209] {
            let text = message(ignoring(code, stream));
            assert!(
                text.starts_with("ops cannot run: it has no image")
                    && text.contains("FATBIN_ARCHS=86"),
                "{text}"
            );
        }
        Ok(())
    });
}

#[test]
fn an_ignored_error_comes_back_with_our_diagnosis() {
    on(FakeDriver::new(), |_, stream| {
        let expected = "\
a CUDA call in the library `ops` failed with error 9 (cudaErrorInvalidConfiguration: invalid launch configuration)
If it was a launch, the kernel did not run. Check the values between <<< and >>>:
no dimension may be 0, a block has at most 1024 threads, and more than 48 KB of shared
memory needs cudaFuncSetAttribute first. `cargo fatbin devices` lists the limits.";
        assert_eq!(message(ignoring(9, stream)), expected);
        let returning = |status: u32| stream.call(&OPS, |call| call.check(status));
        assert_eq!(message(returning(9)), expected);
        assert_eq!(message(returning(209)), message(ignoring(209, stream)));
        returning(0)?;
        assert!(message(ignoring(700, stream)).contains("`ops`, launched at"));
        ignoring(0, stream)
    });
}

#[test]
fn a_launcher_is_not_called_after_an_unseen_error_or_in_a_placeholder() {
    on(FakeDriver::new(), |_, stream| {
        let refusal =
            |library| message(stream.call(library, |_| -> Result<()> { panic!("it was called") }));
        LAST_ERROR.set(9);
        assert!(refusal(&OPS).starts_with("an earlier, unchecked call into the library `ops`"));
        assert!(refusal(&PLACEHOLDER).contains("documentation build"));
        Ok(())
    });
}

#[test]
fn without_cupti_a_call_that_launches_nothing_is_not_verified() {
    on(FakeDriver::new(), |gpu, stream| {
        let verifier = gpu.verifier().witness(Witness::Driver);
        let text = message(verifier.run(|| ignoring(0, stream)));
        assert!(
            text.starts_with("no kernel ran") && text.contains("such as cuBLAS"),
            "{text}"
        );
        let ((), report) = verifier.run(|| ignoring(0, stream).and(launch_once(stream)))?;
        assert_eq!((report.unconfirmed_calls(), report.kernels().len()), (1, 1));
        assert!(
            message(report.ran_named("scale")).starts_with("cannot observe whether `scale` ran")
        );
        Ok(())
    });
}
