use crate::{add_late, open};
use fatbin::{DynamicKernel, ErrorKind, Kernel, Result, Shape, ShapeError};
use runtime_suite::kernels::probes::{ClusterSize, Coordinates, CountBlocks, Paired, Reverse};
use runtime_suite::kernels::saxpy::Saxpy;
use std::time::Instant;

fn shape_error(result: Result<()>) -> ShapeError {
    match result.unwrap_err().kind() {
        ErrorKind::Shape(error) => *error,
        other => panic!("{other}"),
    }
}

#[test]
fn the_first_example_runs() -> Result<()> {
    let gpu = fatbin::Gpu::open(0)?;
    let stream = gpu.stream()?;
    let x = stream.upload(&[1.0_f32; 1024])?;
    let mut y = stream.upload(&[2.0_f32; 1024])?;
    let ((), report) = gpu.verify(|| {
        stream.launch(Saxpy {
            n: 1024,
            a: 3.0,
            x: x.view(),
            y: y.view_mut(),
        })
    })?;
    report.assert_ran::<Saxpy>();
    println!("{report}");
    let result: Vec<f32> = stream.download(&y)?;
    assert_eq!(result, [5.0; 1024]);
    Ok(())
}

#[test]
fn a_shape_covers_three_dimensions() -> Result<()> {
    let (_, stream) = open()?;
    let (width, height, depth) = (19, 9, 5);
    let mut out = stream.zeros(19 * 9 * 5)?;
    stream.launch(Coordinates {
        width,
        height,
        depth,
        out: out.view_mut(),
    })?;
    let expected = (0..19 * 9 * 5).map(|i| ((i / 19 / 9) << 16) | ((i / 19 % 9) << 8) | (i % 19));
    assert!(stream.download(&out)?.into_iter().eq(expected));
    Ok(())
}

#[test]
fn shared_memory_goes_up_to_the_limit_and_no_further() -> Result<()> {
    let (gpu, stream) = open()?;
    let limits = gpu.limits::<Reverse>()?;
    assert_eq!(
        (limits.max_threads_per_block(), limits.best_block()?),
        (128, 128)
    );
    let most = limits.max_shared_bytes() as i32 / 4;
    assert!(most * 4 > 48 << 10);
    for n in [100, most, 100] {
        let mut values = stream.upload(&Vec::from_iter(0..n))?;
        stream.launch(Reverse {
            n: n as u32,
            values: values.view_mut(),
        })?;
        assert!(stream.download(&values)?.into_iter().eq((0..n).rev()));
    }
    let mut values = stream.zeros(most as usize + 1)?;
    let too_much = stream.launch(Reverse {
        n: most as u32 + 1,
        values: values.view_mut(),
    });
    assert!(matches!(
        shape_error(too_much),
        ShapeError::SharedMemory { .. }
    ));
    // SAFETY: the kernel touches nothing when n is 0.
    let too_many = unsafe {
        stream.launch_unchecked(
            Shape::new(1, 256),
            Reverse {
                n: 0,
                values: values.view_mut(),
            },
        )
    };
    assert!(matches!(
        shape_error(too_many),
        ShapeError::Threads {
            limit: 128,
            gpu_limit: 1024,
            ..
        }
    ));
    Ok(())
}

#[test]
fn a_cooperative_launch_synchronises_all_resident_blocks() -> Result<()> {
    let (gpu, stream) = open()?;
    let blocks = gpu.limits::<CountBlocks>()?.resident_blocks(256, 0)?;
    let (mut arrived, mut seen) = (stream.zeros(1)?, stream.zeros(blocks as usize + 1)?);
    let too_many = stream.launch(CountBlocks {
        arrived: arrived.view_mut(),
        seen: seen.view_mut(),
    });
    assert!(
        matches!(shape_error(too_many), ShapeError::Cooperative { limit, .. } if limit == blocks)
    );
    stream.launch(CountBlocks {
        arrived: arrived.view_mut(),
        seen: seen.slice_mut(1..)?,
    })?;
    assert_eq!(
        stream.download(seen.slice(1..)?)?,
        vec![blocks; blocks as usize]
    );
    Ok(())
}

#[test]
fn clusters_come_from_the_shape_or_from_the_kernel() -> Result<()> {
    let (_, stream) = open()?;
    let (grid, mut sizes) = (Shape::new(16, 1), stream.zeros(16)?);
    // SAFETY: each of the 16 blocks has one thread, which writes its own element.
    unsafe {
        stream.launch_unchecked(
            grid.cluster(4),
            ClusterSize {
                sizes: sizes.view_mut(),
            },
        )?;
        assert_eq!(stream.download(&sizes)?, [4; 16]);
        stream.launch_unchecked(
            grid,
            Paired {
                sizes: sizes.view_mut(),
            },
        )?;
        assert_eq!(stream.download(&sizes)?, [2; 16]);
        let other = stream.launch_unchecked(
            grid.cluster(4),
            Paired {
                sizes: sizes.view_mut(),
            },
        );
        assert!(matches!(
            shape_error(other),
            ShapeError::DeclaredCluster { .. }
        ));
        let odd = stream.launch_unchecked(
            Shape::new(15, 1),
            Paired {
                sizes: sizes.view_mut(),
            },
        );
        assert!(matches!(shape_error(odd), ShapeError::Cluster { .. }));
    }
    Ok(())
}

#[test]
fn events_measure_the_time_on_the_gpu() -> Result<()> {
    let (_, stream) = open()?;
    let (x, mut y) = (stream.zeros(1)?, stream.zeros(1)?);
    let (wall, start) = (Instant::now(), stream.record()?);
    let ((), kernel) = stream.time(|| stream.launch(add_late(1, x.view(), y.view_mut())))?;
    let end = stream.record()?;
    let whole = end.since(&start)?;
    // No GPU counts the kernel's two million cycles in less.
    assert!(
        kernel.as_micros() > 400 && kernel <= whole && whole <= wall.elapsed(),
        "{kernel:?}, {whole:?}"
    );
    assert!(end.is_done()? && start.since(&end)?.is_zero());
    Ok(())
}

#[test]
fn a_kernel_that_is_loaded_from_bytes_runs() -> Result<()> {
    let (gpu, stream) = open()?;
    let (x, mut y) = (stream.upload(&[2.0_f32; 5])?, stream.zeros::<f32>(5)?);
    // SAFETY: the build made the bytes, and the arguments are those of `saxpy`.
    let ((), report) = gpu.verify(|| unsafe {
        let kernel = DynamicKernel::new(
            "copy",
            Saxpy::info().module().fatbinary(),
            Saxpy::info().symbols()[0],
        )?;
        stream.launch_dynamic(
            &kernel,
            Shape::new(1, 5),
            &[&5_i32, &3.0_f32, &x.view(), &y.view_mut()],
        )
    })?;
    assert_eq!(stream.download(&y)?, [6.0; 5]);
    assert!(
        report.ran_named("saxpy")? && !report.ran::<Saxpy>(),
        "{report}"
    );
    Ok(())
}
