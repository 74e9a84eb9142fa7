//! Right kernels give what they give without checks, and what is not checked says so.

use crate::open;
use fatbin::types::DevicePtr;
use fatbin::{Gpu, Kernel, Result, Shape, Stream};
use suite_bounds::{checked, plain};

/// Tells whether the report calls the kernel checked.
fn run<K: Kernel>(stream: &Stream, shape: Shape, kernel: K) -> Result<bool> {
    // SAFETY: each test gives its kernel all that it touches.
    let launch = || unsafe { stream.launch_unchecked(shape, kernel) };
    let ((), report) = stream.gpu().verify(launch)?;
    let is_checked = report.kernels()[0].is_bounds_checked();
    assert_eq!(
        report.to_string().contains("Bounds were checked in all"),
        is_checked,
        "{report}"
    );
    Ok(is_checked)
}

#[test]
fn pointers_are_compared_subtracted_and_hashed_as_they_are() -> Result<()> {
    let (_, stream) = open()?;
    let (mut values, mut facts) = (stream.upload(&[1.0; 100])?, stream.zeros(5)?);
    let (front, back) = values.view_mut().split_at(60)?;
    // SAFETY: the kernel has one thread, which reads each element before it writes it.
    let ((begin, out), end) = (unsafe { front.in_place() }, back.view());
    let hash = end.address().wrapping_mul(31) ^ begin.address() >> 7;
    let kernel = checked::right::Inspect {
        begin,
        end,
        out,
        facts: facts.view_mut(),
    };
    assert!(run(&stream, Shape::new(1, 1), kernel)?);
    assert_eq!(stream.download(&facts)?, [1, 60, 1, hash, 0]);
    assert_eq!(
        stream.download(&values)?,
        [[2.0; 60].as_slice(), &[1.0; 40]].concat()
    );
    Ok(())
}

#[test]
fn the_distance_between_two_views_is_an_index() -> Result<()> {
    let (_, stream) = open()?;
    let (mut values, mut out) = (stream.upload(&[1.0, 2.0, 3.0])?, stream.zeros(3)?);
    let (front, back) = values.view_mut().split_at(2)?;
    let kernel = checked::right::Append {
        begin: front.into(),
        end: back.into(),
        out: out.view_mut(),
    };
    assert!(run(&stream, Shape::new(1, 1), kernel)?);
    assert_eq!(stream.download(&out)?, [0.0, 0.0, 4.0]);
    Ok(())
}

#[test]
fn a_pointer_that_is_kept_works_later_and_is_not_called_checked() -> Result<()> {
    let (_, stream) = open()?;
    let (mut values, mut place) = (stream.zeros::<f32>(2)?, stream.zeros::<DevicePtr<f32>>(1)?);
    let address = values.view().address();
    let keep = checked::right::Keep {
        pointer: values.view_mut(),
        place: place.view_mut(),
    };
    assert!(run(&stream, Shape::new(1, 1), keep)?);
    assert_eq!(stream.download(place.view().cast::<u64>()?)?, [address + 4]);
    let follow = checked::right::Follow {
        place: place.view(),
        value: 5.0,
    };
    assert!(!run(&stream, Shape::new(1, 1), follow)?);
    assert_eq!(stream.download(&values)?, [0.0, 5.0]);
    Ok(())
}

#[test]
fn an_instruction_that_cannot_be_checked_is_not_called_checked() -> Result<()> {
    let (_, stream) = open()?;
    let mut y = stream.zeros(32)?;
    assert!(!run(
        &stream,
        Shape::new(1, 1),
        checked::right::Discard { y: y.view_mut() }
    )?);
    Ok(())
}

#[test]
fn products_and_sums_are_rounded_as_without_checks() -> Result<()> {
    let (_, stream) = open()?;
    let x = stream.upload(&Vec::from_iter((0..1024).map(|i| (i as f32).sin())))?;
    let (mut with, mut without) = (stream.zeros(2048)?, stream.zeros(2048)?);
    let (n, x, shape) = (1024, x.view(), Shape::linear(1024)?);
    assert!(run(
        &stream,
        shape,
        checked::right::Fuse {
            n,
            x,
            y: with.view_mut()
        }
    )?);
    assert!(!run(
        &stream,
        shape,
        plain::right::Fuse {
            n,
            x,
            y: without.view_mut()
        }
    )?);
    assert!(stream.download(&with)? == stream.download(&without)?);
    Ok(())
}

#[test]
fn a_read_between_a_product_and_its_sum_changes_no_bit() -> Result<()> {
    let (_, stream) = open()?;
    let x = stream.upload(&Vec::from_iter((0..1024).map(|i| (i as f32).sin())))?;
    // Near 1, as halves and as bfloats.
    let bits = stream.upload(&Vec::from_iter((0..1024).map(|i| 0x3c00 + i * 37 % 1021)))?;
    let (mut with, mut without) = (stream.zeros(7 * 256)?, stream.zeros(7 * 256)?);
    let (n, x, bits) = (256, x.view(), bits.view());
    let shape = Shape::new(1, 256).shared_bytes(1024);
    let y = with.view_mut();
    assert!(run(
        &stream,
        shape,
        checked::right::FuseAroundReads { n, x, bits, y }
    )?);
    let y = without.view_mut();
    assert!(!run(
        &stream,
        shape,
        plain::right::FuseAroundReads { n, x, bits, y }
    )?);
    assert!(stream.download(&with)? == stream.download(&without)?);
    Ok(())
}

#[test]
fn each_block_of_a_cluster_has_its_own_dynamic_shared_memory() -> Result<()> {
    let (_, stream) = open()?;
    let (x, mut y) = (stream.upload(&[1.0, 2.0, 3.0, 4.0])?, stream.zeros(4)?);
    let kernel = checked::right::ReverseInACluster {
        x: x.view(),
        y: y.view_mut(),
    };
    assert!(run(&stream, Shape::new(2, 2).shared_bytes(8), kernel)?);
    assert_eq!(stream.download(&y)?, [2.0, 1.0, 4.0, 3.0]);
    Ok(())
}

#[test]
fn as_many_blocks_run_at_once_as_without_checks() -> Result<()> {
    fn limits<K: Kernel>(gpu: &Gpu) -> Result<[u32; 3]> {
        let on = gpu.limits::<K>()?;
        Ok([
            on.max_threads_per_block(),
            on.best_block()?,
            on.resident_blocks(128, 0)?,
        ])
    }
    let (gpu, _) = open()?;
    assert_eq!(
        limits::<checked::seeded::ThroughAReference>(&gpu)?,
        limits::<plain::seeded::ThroughAReference>(&gpu)?
    );
    assert_eq!(
        limits::<checked::rdc::linked::InAnotherFile>(&gpu)?,
        limits::<plain::rdc::linked::InAnotherFile>(&gpu)?
    );
    Ok(())
}
