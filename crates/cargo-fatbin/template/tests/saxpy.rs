use fatbin::{GpuModel, Kernel, View, ViewMut};

use ::@crate@::Saxpy;

#[test]
fn the_kernel_was_compiled() {
    assert!(!Saxpy::info().images().is_empty());
}

#[test]
fn the_contract_refuses_a_short_buffer() -> fatbin::Result<()> {
    let with_x_of = |len| {
        let (x, y) = (View::mock(len)?, ViewMut::mock(8)?);
        GpuModel::H100.dry_run(Saxpy { n: 8, a: 3.0, x, y })
    };
    assert_eq!(with_x_of(8)?.grid().x, 1);
    let error = with_x_of(7).unwrap_err().to_string();
    assert!(error.contains("self.x.len() >= self.n"), "{error}");
    Ok(())
}

#[cfg(feature = "gpu")]
mod gpu {
    use ::@crate@::{Saxpy, saxpy};

    #[test]
    fn the_gpu_agrees_with_the_cpu() -> fatbin::Result<()> {
        let gpu = fatbin::Gpu::open(0)?;
        let stream = gpu.stream()?;
        // Not a multiple of the block size, so the last block is partly idle.
        let x: Vec<f32> = (0..1001).map(|i| i as f32).collect();
        let y: Vec<f32> = x.iter().rev().copied().collect();

        let (result, report) = gpu.verify(|| saxpy(&stream, 3.0, &x, &y))?;
        report.assert_ran::<Saxpy>();
        let expected: Vec<f32> = x.iter().zip(&y).map(|(x, y)| 3.0 * x + y).collect();
        assert_eq!(result, expected);
        Ok(())
    }

    /// With `FATBIN_DEBUG=bounds cargo test --features gpu`, every test checks every access.
    #[test]
    fn only_bounds_checks_notice_a_kernel_that_leaves_its_view() -> fatbin::Result<()> {
        let stream = fatbin::Gpu::open(0)?.stream()?;
        let (x, mut y) = (stream.upload(&[1.0; 9])?, stream.zeros(9)?);
        let too_far = Saxpy {
            n: 9,
            a: 3.0,
            x: x.view(),
            y: y.view_mut().slice(..8)?,
        };
        // SAFETY: the element after the view is in the same buffer, and nothing else uses it.
        unsafe { stream.launch_unchecked(fatbin::Shape::linear(9)?, too_far) }?;

        if option_env!("FATBIN_DEBUG").is_some_and(|modes| modes.contains("bounds")) {
            let error = stream.synchronize().unwrap_err().to_string();
            assert!(error.contains("y[8], and `y` has 8 elements"), "{error}");
            assert_eq!(stream.download(&y)?[8], 0.0);
        } else {
            assert_eq!(stream.download(&y)?[8], 3.0);
        }
        Ok(())
    }
}
