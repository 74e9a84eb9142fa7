//! A shape means the same for every kernel, and a kernel that is empty does not launch.

use crate::open;
use fatbin::abi::KernelInfo;
use fatbin::{DynamicKernel, ErrorKind, Kernel, Result, Shape};
use runtime_suite::kernels::required::CountThreads;
use runtime_suite::kernels::stubs::{AllowedI32, Job, real, stub};

fn from_bytes(kernel: &KernelInfo) -> Result<DynamicKernel> {
    // SAFETY: the build made the bytes.
    unsafe { DynamicKernel::new("copy", kernel.module().fatbinary(), kernel.symbols()[0]) }
}

#[track_caller]
fn assert_wrong_block(result: Result<()>, block: &str) {
    let text = result.unwrap_err().to_string();
    let expected = format!("blocks of {block}, and the kernel requires 32 x 2 x 1");
    assert!(text.contains(&expected), "{text}");
}

#[test]
fn a_required_block_is_never_put_in_place_of_the_shapes() -> Result<()> {
    let (_, stream) = open()?;
    let (dynamic, mut count) = (from_bytes(CountThreads::info())?, stream.zeros::<u32>(1)?);
    for is_typed in [true, false] {
        // SAFETY: the kernel adds to one value, atomically.
        let mut launch = |shape| unsafe {
            let count = count.view_mut();
            match is_typed {
                true => stream.launch_unchecked(shape, CountThreads { arg0: count.into() }),
                false => stream.launch_dynamic(&dynamic, shape, &[&count]),
            }
        };
        assert_wrong_block(launch(Shape::new(3, 1)), "1 x 1 x 1");
        assert_wrong_block(launch(Shape::new(3, 64)), "64 x 1 x 1");
        launch(Shape::new(3, (32, 2)))?;
    }
    assert_eq!(stream.download(&count)?, [2 * 3 * 64]);
    Ok(())
}

#[cfg(has_block_size)]
mod block_size {
    use super::*;
    use fatbin::arch::ImageKind;
    use fatbin::{ShapeError, ViewMut};
    use runtime_suite::kernels::{blocks, blocks_as_ptx};

    fn check(
        launch: impl Fn(&fatbin::Stream, Shape, ViewMut<'_, u32>) -> Result<()>,
    ) -> Result<()> {
        let (_, stream) = open()?;
        let shape = Shape::new((4, 6), (32, 2));
        for shape in [shape, shape.cluster((2, 3)), shape.cooperative()] {
            let mut seen = stream.zeros(5)?;
            launch(&stream, shape, seen.view_mut())?;
            assert_eq!(stream.download(&seen)?, [24, 4, 6, 32, 2], "{shape:?}");
        }
        let mut seen = stream.zeros(5)?;
        assert_wrong_block(
            launch(&stream, shape.with_block(1), seen.view_mut()),
            "1 x 1 x 1",
        );
        let ragged = launch(&stream, Shape::new((4, 5), (32, 2)), seen.view_mut()).unwrap_err();
        assert!(matches!(
            ragged.kind(),
            ErrorKind::Shape(ShapeError::Cluster { .. })
        ));
        assert_eq!(stream.download(&seen)?, [0; 5]);
        Ok(())
    }

    #[test]
    fn a_typed_kernels_grid_counts_blocks() -> Result<()> {
        // SAFETY: the kernel touches five values, with any shape.
        unsafe {
            check(|on, shape, seen| on.launch_unchecked(shape, blocks::InClusters { seen }))?;
            check(|on, shape, seen| on.launch_unchecked(shape, blocks_as_ptx::InClusters { seen }))
        }
    }

    #[test]
    fn a_dynamic_kernels_grid_counts_blocks() -> Result<()> {
        for (info, kind) in [
            (blocks::InClusters::info(), ImageKind::Sass),
            (blocks_as_ptx::InClusters::info(), ImageKind::Ptx),
        ] {
            let kernel = from_bytes(info)?;
            assert_eq!(kernel.load(&open()?.0)?.kind, kind);
            // SAFETY: the kernel takes one pointer, and touches five values with any shape.
            check(|on, shape, seen| unsafe { on.launch_dynamic(&kernel, shape, &[&seen]) })?;
        }
        Ok(())
    }

    #[test]
    fn without_clusters_only_the_block_is_fixed() -> Result<()> {
        let (gpu, stream) = open()?;
        let mut seen = stream.zeros(5)?;
        // SAFETY: the kernel touches five values, with any shape.
        let mut launch = |shape| unsafe {
            stream.launch_unchecked(
                shape,
                blocks::Alone {
                    seen: seen.view_mut(),
                },
            )
        };
        assert_wrong_block(launch(Shape::new(3, 1)), "1 x 1 x 1");
        launch(Shape::new(3, (32, 2)))?;
        assert_eq!(stream.download(&seen)?, [3, 3, 1, 32, 2]);
        assert_eq!(gpu.limits::<blocks::Alone>()?.best_block()?, 64);
        Ok(())
    }
}

#[test]
fn a_kernel_that_is_empty_on_its_only_target_does_not_launch() -> Result<()> {
    let (gpu, stream) = open()?;
    let (one, mut out) = (Shape::new(1, 1), stream.zeros(1)?);
    // SAFETY: each kernel writes at most one value.
    let results = unsafe {
        [
            stream.launch_unchecked(
                one,
                stub::Guarded {
                    job: Job {
                        out: out.view_mut(),
                        count: 7,
                    },
                },
            ),
            stream.launch_unchecked(
                one,
                stub::Prints {
                    job: Job {
                        out: out.view_mut(),
                        count: 7,
                    },
                },
            ),
            stream.launch_unchecked(
                one,
                stub::Asserts {
                    out: out.view_mut(),
                    n: 7,
                },
            ),
        ]
    };
    for result in results {
        let error = result.unwrap_err();
        assert!(
            matches!(error.kind(), ErrorKind::NotInImage { .. }),
            "{error}"
        );
        assert!(error.to_string().contains("FATBIN_ARCHS=90a"), "{error}");
    }
    // SAFETY: none of these touches a buffer.
    let ((), report) = gpu.verify(|| unsafe {
        stream.launch_unchecked(one, real::Hello { n: 7 })?;
        stream.launch_unchecked(one, real::WarmUp {})?;
        stream.launch_unchecked(one, real::SetsAVariable { value: 7 })?;
        stream.launch_unchecked(
            one,
            AllowedI32 {
                arg0: out.view_mut(),
            },
        )
    })?;
    report.assert_ran::<real::Hello>();
    report.assert_ran::<real::WarmUp>();
    report.assert_ran::<AllowedI32>();
    assert_eq!(runtime_suite::kernels::stubs::TOTAL.get(&stream)?, 7);
    Ok(())
}
