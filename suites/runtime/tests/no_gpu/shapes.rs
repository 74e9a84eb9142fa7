//! Grids of no blocks, and blocks that a kernel does not take.

use crate::{message, on};
use fake_driver::{FakeDriver, calls_of};
use fatbin::arch::ImageKind;
use fatbin::{DynamicKernel, Kernel, Result, Shape};
use runtime_suite::kernels::probes::{Coordinates, WriteAt};
use runtime_suite::kernels::required::CountThreads;
use runtime_suite::kernels::saxpy::Saxpy;

#[track_caller]
fn assert_may_have_wrapped(result: Result<()>) {
    let text = message(result);
    assert!(
        text.contains("has no blocks") && text.contains("`size!`"),
        "{text}"
    );
}

#[test]
fn an_empty_grid_that_could_come_from_a_wrap_is_an_error() {
    on(FakeDriver::new(), |_, stream| {
        let wrapped = Shape::linear(65_536_u32.wrapping_mul(65_536))?;
        let mut values = stream.zeros(8)?;
        let info = WriteAt::info();
        // SAFETY: the build made the bytes, and a grid of no blocks touches nothing.
        unsafe {
            let dynamic = DynamicKernel::new("k", info.module().fatbinary(), info.symbols()[0])?;
            let mut typed = |shape| {
                let values = values.view_mut();
                stream.launch_unchecked(shape, WriteAt { index: 0, values })
            };
            assert_may_have_wrapped(typed(wrapped));
            typed(wrapped.may_be_empty())?;
            assert_may_have_wrapped(stream.launch_dynamic(&dynamic, wrapped, &[]));
            stream.launch_dynamic(&dynamic, wrapped.may_be_empty(), &[])?;
        }
        // With these, the 0 could be an offset, and the grid a product of the others.
        let mut out = stream.zeros(8)?;
        let (width, height, depth, out) = (65_536, 65_536, 0, out.view_mut());
        assert_may_have_wrapped(stream.launch(Coordinates {
            width,
            height,
            depth,
            out,
        }));
        Ok(())
    });
}

#[test]
fn an_empty_grid_that_the_arguments_explain_does_nothing() {
    on(FakeDriver::new(), |gpu, stream| {
        gpu.load::<Saxpy>()?;
        let (x, mut y) = (stream.zeros(8)?, stream.zeros(8)?);
        let launches = || -> Result<()> {
            stream.launch(Saxpy {
                n: 0,
                a: 1.0,
                x: x.view(),
                y: y.view_mut(),
            })?;
            let no_output = Saxpy {
                n: 1 << 20,
                a: 1.0,
                x: x.view(),
                y: y.slice_mut(..0)?,
            };
            // SAFETY: a grid of no blocks touches nothing.
            unsafe { stream.launch_unchecked(Shape::new(0, 1), no_output) }
        };
        assert_eq!(calls_of(move || { launches }().unwrap()), [""; 0]);
        Ok(())
    });
}

fn refuses_another_block(capability: &str, kind: ImageKind) {
    on(FakeDriver::new().gpus(&[capability]), |gpu, stream| {
        assert_eq!(gpu.load::<CountThreads>()?.kind, kind);
        let kernel = CountThreads { arg0: 0_u64.into() };
        // SAFETY: the fake driver runs nothing.
        let text = message(unsafe { stream.launch_unchecked(Shape::new(1, 1), kernel) });
        let expected = "the shape has blocks of 1 x 1 x 1, and the kernel requires 32 x 2 x 1";
        assert_eq!(text.lines().next(), Some(expected));
        Ok(())
    });
}

#[test]
fn a_required_block_is_read_from_machine_code() {
    refuses_another_block("9.0", ImageKind::Sass);
}

#[test]
fn a_required_block_is_read_from_compressed_ptx() {
    refuses_another_block("12.0", ImageKind::Ptx);
}
