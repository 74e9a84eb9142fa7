//! Each way of having no GPU gets its own error, and no failure of the driver is a panic or lost.

use crate::{launch_once, message, on};
use fake_driver::FakeDriver;
use fatbin::arch::Capability;
use fatbin::{ErrorKind, Gpu, OpenError, Requirement, Result};
use std::path::Path;
use std::{env, fs};

fn cause() -> OpenError {
    match Gpu::open(0).unwrap_err().kind() {
        ErrorKind::Unavailable(cause) => cause.clone(),
        other => panic!("{other}"),
    }
}

/// Runs `test` where the loader finds a copy of `file` before any real driver.
fn with_driver_file(name: &str, file: &Path, test: impl FnOnce()) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let prepare = |command: &mut std::process::Command| {
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("libcuda.so.1"), fs::read(file).unwrap()).unwrap();
        command.env("LD_LIBRARY_PATH", &folder);
    };
    fake_driver::rerun(prepare, test);
}

#[test]
fn a_driver_that_cannot_be_loaded() {
    with_driver_file("no-driver", Path::new("/dev/null"), || {
        assert!(
            matches!(cause(), OpenError::NoLibrary { reason } if reason.contains("libcuda.so.1"))
        );
        assert!(message(fatbin::devices()).contains("--gpus all"));
    });
}

#[test]
fn a_driver_that_lacks_functions() {
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let any_library = maps
        .split_whitespace()
        .find(|word| word.contains("/libgcc_s"))
        .unwrap();
    with_driver_file("old-driver", Path::new(any_library), || {
        assert!(
            matches!(cause(), OpenError::TooOld { reason } if reason.contains("undefined symbol: cu"))
        );
    });
}

#[test]
fn the_stub() {
    FakeDriver::new().stub().run(|| {
        let expected = "\
the libcuda.so.1 that was loaded is the toolkit's stub
The stub is for linking and runs nothing.
Take the `stubs` folder out of LD_LIBRARY_PATH, so that the real driver is found.";
        assert_eq!(message(Gpu::open(0)), expected);
    });
}

#[test]
fn hidden_gpus() {
    FakeDriver::new()
        .variable("CUDA_VISIBLE_DEVICES", "")
        .run(|| {
            let expected = "\
CUDA_VISIBLE_DEVICES=\"\" hides every GPU
Unset the variable, or list GPUs that exist, as in CUDA_VISIBLE_DEVICES=0.
`nvidia-smi -L` shows them all, whatever the variable says.";
            assert_eq!(message(Gpu::open(0)), expected);
        });
}

#[test]
fn a_driver_without_gpus() {
    // Which of the two depends on this machine's /dev. fatbin-sys tests that choice.
    FakeDriver::new().gpus(&[]).run(|| {
        assert!(matches!(
            cause(),
            OpenError::NoDeviceFiles | OpenError::NoDevice
        ))
    });
}

#[test]
fn a_driver_that_was_updated_without_a_restart() {
    FakeDriver::new().fail("cuInit", 803).run(|| {
        let text = message(Gpu::open(0));
        assert!(
            text.contains("CUDA_ERROR_SYSTEM_DRIVER_MISMATCH") && text.contains("Restart"),
            "{text}"
        );
    });
}

#[test]
fn gpus_are_chosen_by_index_or_by_requirement() {
    FakeDriver::new().gpus(&["7.5/40/16384", "8.6/80/8192", "9.0/20/4096"]).run(|| {
        let any = Requirement::default();
        let choose = |requirement| Gpu::choose(requirement).unwrap().index();
        assert_eq!(choose(any), 1);
        assert_eq!(choose(any.memory(9 << 30)), 0);
        assert_eq!(choose(any.capability(Capability::new(8, 9))), 2);
        let expected = "\
there is no GPU that allows computing, of compute capability 8.0 or more, with 9216 MiB or more. This process can see:
  0: Fake GPU 7.5 (compute capability 7.5, 16384 MiB, 40 multiprocessors)
  1: Fake GPU 8.6 (compute capability 8.6, 8192 MiB, 80 multiprocessors)
  2: Fake GPU 9.0 (compute capability 9.0, 4096 MiB, 20 multiprocessors)
If `nvidia-smi -L` lists more, CUDA_VISIBLE_DEVICES or the container hides them.";
        assert_eq!(message(Gpu::choose(any.memory(9 << 30).capability(Capability::new(8, 0)))), expected);
        assert!(message(Gpu::open(3)).starts_with("there is no GPU 3."));
    });
}

#[test]
fn whichever_driver_call_fails_the_error_names_it_and_the_caller() {
    // In the order of first use, so that what succeeded and was kept hides none of them.
    let calls = "cuCtxGetCurrent cuStreamCreateWithPriority cuMemPoolCreate cuMemAllocFromPoolAsync cuMemsetD8Async cuModuleLoadData \
                 cuModuleGetFunction cuFuncGetAttribute cuLaunchKernel cuMemcpyHtoDAsync_v2 \
                 cuStreamSynchronize cuEventCreate cuEventRecord cuStreamWaitEvent cuMemcpyDtoDAsync_v2 \
                 cuMemHostAlloc cuMemcpyDtoHAsync_v2 cuEventSynchronize cuEventElapsedTime cuCtxSynchronize";
    on(FakeDriver::new(), |gpu, other| {
        let everything = || -> Result<()> {
            let stream = gpu.stream()?;
            launch_once(&stream)?;
            let copy = other.duplicate(&stream.upload(&[1])?)?;
            other.download_async(&copy, gpu.pinned(1)?)?.wait()?;
            other.time(|| Ok(()))?;
            gpu.synchronize()
        };
        for call in calls.split_whitespace() {
            // SAFETY: this process runs one test, and nothing else in it reads variables.
            unsafe { env::set_var("FAKE_CUDA_FAIL", format!("{call}=1")) };
            let expected =
                format!("{call} failed with error 1 (CUDA_ERROR_INVALID_VALUE: invalid argument)");
            assert_eq!(message(everything()), expected);
        }
        Ok(())
    });
}
