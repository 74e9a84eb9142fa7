//! Images that cannot run, and kernels that only some images have.

use crate::{launch_once, message, on};
use fake_driver::FakeDriver;
use fatbin::abi::load_all;
use fatbin::arch::{Capability, CudaVersion, Image, PtxIsa};
use fatbin::{DynamicKernel, GpuSummary, Kernel, MismatchCause};
use runtime_suite::kernels::guarded::{BodyFrom80, KernelFrom80};
use runtime_suite::kernels::probes::ADDEND;
use runtime_suite::kernels::saxpy::Saxpy;

#[test]
fn no_image_names_the_gpu_the_images_and_the_cure() {
    on(FakeDriver::new().gpus(&["6.1"]), |gpu, stream| {
        let expected = "\
cuda/saxpy.cu cannot run: it has no image for this GPU
  GPU:    Fake GPU 6.1 (compute capability 6.1)
  images: sm_75, sm_90, PTX compute_75, PTX compute_90
The driver reports this as error 209 (CUDA_ERROR_NO_BINARY_FOR_GPU: no kernel image is available for execution on the device).
Rebuild with FATBIN_ARCHS=61 for this GPU, or FATBIN_ARCHS=portable for all.";
        assert_eq!(message(launch_once(stream)), expected);
        assert_eq!(launch_once(stream).unwrap_err().kernel(), Some("saxpy"));
        assert!(message(runtime_suite::kernels::load_all(gpu)).contains("no image for this GPU"));
        Ok(())
    });
}

#[test]
fn ptx_that_is_newer_than_the_driver_is_known_before_a_launch() {
    on(FakeDriver::new().gpus(&["8.6"]).version(11080), |gpu, _| {
        let text = message(load_all(gpu, &[Saxpy::info().module()]));
        assert!(
            text.contains("only PTX compute_75 fits") && text.contains("error 222"),
            "{text}"
        );
        Ok(())
    });
}

#[test]
fn the_cure_for_an_old_driver_depends_on_how_old_it_is() {
    let arch = "80".parse().unwrap();
    let diagnose = |capability, driver| {
        let gpu = GpuSummary {
            name: "G".into(),
            capability: Capability::from_number(capability),
        };
        let isa = Some(PtxIsa { major: 9, minor: 5 });
        fatbin::diagnose(
            &[Image::sass(arch), Image::ptx(arch)],
            isa,
            &gpu,
            CudaVersion::from_driver_number(driver),
        )
    };
    assert_eq!(diagnose(86, 13000), Ok(Image::sass(arch)));
    assert_eq!(diagnose(90, 13050), Ok(Image::ptx(arch)));
    let too_new = diagnose(90, 13000).unwrap_err();
    let expected = "\
only PTX compute_80 fits this GPU, and the driver is too old to compile it
  PTX:    version 9.5, which needs a driver for CUDA 13.5
  driver: supports CUDA 13.0
  GPU:    G (compute capability 9.0)
  images: sm_80, PTX compute_80
Either update the driver to one for CUDA 13.5,
or rebuild with FATBIN_ARCHS=90, which makes machine code that this driver runs.";
    assert_eq!(
        format!("{}\n{}", too_new.problem(), too_new.advice()),
        expected
    );
    assert!(
        diagnose(90, 12040)
            .unwrap_err()
            .advice()
            .contains("a CUDA 12 toolkit")
    );
    assert!(matches!(
        diagnose(86, 12040).unwrap_err().cause,
        MismatchCause::ToolkitTooNew { .. }
    ));
}

#[test]
fn a_variable_that_hides_the_only_image_is_named() {
    let machine = FakeDriver::new()
        .gpus(&["8.6"])
        .variable("CUDA_DISABLE_PTX_JIT", "1");
    on(machine.fail("cuModuleLoadData", 223), |gpu, _| {
        assert!(message(gpu.load::<Saxpy>()).ends_with("Unset CUDA_DISABLE_PTX_JIT."));
        Ok(())
    });
}

#[test]
fn a_kernel_or_its_body_is_absent_from_the_image_that_runs() {
    on(FakeDriver::new().gpus(&["8.6", "9.0"]), |gpu, _| {
        let expected = "\
the kernel is missing or empty in PTX compute_75, the image that runs on Fake GPU 8.6 (compute capability 8.6)
Only these images have it: sm_90, PTX compute_90.
The source leaves it out for other targets, as `#if __CUDA_ARCH__` does.
If that condition allows this GPU, rebuild with FATBIN_ARCHS=86. If not, use another kernel here.
If it is meant to do nothing, name it in `Build::allow_empty`.";
        assert_eq!(message(gpu.load::<BodyFrom80>()), expected);
        assert_eq!(message(gpu.load::<KernelFrom80>()), expected);
        let hopper = fatbin::Gpu::open(1)?;
        assert_eq!(hopper.load::<BodyFrom80>()?.to_string(), "sm_90");
        assert_eq!(hopper.load::<KernelFrom80>()?.to_string(), "sm_90");
        Ok(())
    });
}

#[test]
fn what_is_no_kernel_never_loads() {
    on(FakeDriver::new(), |gpu, stream| {
        assert!(message(ADDEND.get(stream)).contains("has no `addend`"));
        let whole = Saxpy::info().module().fatbinary();
        // SAFETY: the build made the bytes, and those that are cut off are refused before the driver sees them.
        let from_bytes = |bytes, symbol| unsafe { DynamicKernel::new("k.fatbin", bytes, symbol) };
        for cut in [0, 3, whole.len() - 1] {
            assert!(message(from_bytes(&whole[..cut], "k")).contains("cut off or corrupt"));
        }
        assert!(message(from_bytes(whole, "absent")?.load(gpu)).contains("has no `absent`"));
        Ok(())
    });
}
