//! Kernels that take arguments and can do nothing with them.

use crate::{message, on};
use fake_driver::FakeDriver;
use runtime_suite::kernels::stubs::{AllowedI32, stub::Guarded};
use runtime_suite::{debug_kernels, kernels};

#[test]
fn stubs_have_no_image_and_all_others_have_theirs_with_and_without_optimisation() {
    for kernels in [kernels::KERNELS, debug_kernels::KERNELS] {
        let kernels = kernels.iter().map(|info| info());
        let kernels: Vec<_> = kernels
            .filter(|it| it.module().source() == "cuda/stubs.cu")
            .collect();
        assert_eq!(kernels.len(), 25);
        for kernel in kernels {
            let is_stub = kernel.name().starts_with("stub::");
            assert_eq!(kernel.images().is_empty(), is_stub, "{kernel:?}");
        }
    }
}

#[test]
fn a_kernel_that_is_empty_on_every_target_says_how_to_find_the_one_it_needs() {
    on(FakeDriver::new().gpus(&["9.0"]), |gpu, _| {
        let expected = "\
the kernel is missing or empty in sm_90, the image that runs on Fake GPU 9.0 (compute capability 9.0)
It does nothing with its arguments on any target that was built. The `#if` around its body, or in a function that it calls, tells which target it needs.
If that condition allows this GPU, rebuild with FATBIN_ARCHS=90a. If not, use another kernel here.
If it is meant to do nothing, name it in `Build::allow_empty`.";
        assert_eq!(message(gpu.load::<Guarded>()), expected);
        assert_eq!(gpu.load::<AllowedI32>()?.to_string(), "sm_90");
        Ok(())
    });
}
