//! The tuner on a real GPU, of capability 9.0 or more.

use fatbin::types::{Bf16, F8E4M3, F16, Swizzle, TensorMap, Tiling};
use fatbin::{Buffer, ErrorKind, Gpu, Result, Stream, Tuner, Variants};
use std::thread;
use suite_tuning::kernels::{trials::*, varied::*};
use suite_tuning::update;

fn open() -> Result<Stream> {
    Gpu::open(0)?.stream()
}

/// The tuner's objection to two variants that give these outputs, if it has one.
fn objection<T: PickInstance<0>>(first: &[T], second: &[T]) -> Result<Option<String>>
where
    for<'a> Pick<'a, T, 0>: Variants,
{
    let stream = open()?;
    let (first, second) = (stream.upload(first)?, stream.upload(second)?);
    let mut out = stream.zeros(first.len())?;
    let pick = Pick::<T, 0> {
        n: first.len() as i32,
        first: first.view(),
        second: second.view(),
        out: out.view_mut(),
    };
    match Tuner::new().launch(&stream, (), pick) {
        Ok(()) => Ok(None),
        Err(error) if matches!(error.kind(), ErrorKind::Disagreement { .. }) => {
            let after = stream.download(out.view().cast::<u8>()?)?;
            assert!(
                after.iter().all(|&it| it == 0),
                "the output was not restored"
            );
            Ok(Some(error.kind().to_string()))
        }
        Err(error) => Err(error),
    }
}

#[test]
fn floats_agree_within_their_types_tolerance() -> Result<()> {
    let (nan, infinity) = (f32::NAN, f32::INFINITY);
    for (a, b, agree) in [
        (1.0, 1.0001, true),
        (1.0, 1.0003, false),
        (1.0, -1.0, false),
        (0.0, -0.0, true),
        (1e-9, -5e-5, true),
        (1e-9, 2e-4, false),
        (-1e30, -1.00005e30, true),
        (nan, -f32::from_bits(0x7f80_0001), true),
        (nan, 1.0, false),
        (1.0, nan, false),
        (infinity, nan, false),
        (infinity, infinity, true),
        (infinity, -infinity, false),
        (infinity, f32::MAX, false),
    ] {
        let found = objection(&[1.0, f32::MIN, 1.0, 1.0, a], &[1.0, f32::MIN, 1.0, 1.0, b])?;
        assert_eq!(found.is_none(), agree, "{a} and {b}: {found:?}");
    }
    assert_eq!(objection(&[3.0_f64], &[3.0 + 1e-9])?, None);
    assert!(objection(&[3.0_f64], &[3.0 + 1e-6])?.is_some());
    let [one, next, far] = [0x3c00, 0x3c02, 0x3c20].map(F16::from_bits);
    assert_eq!(objection(&[one], &[next])?, None);
    assert!(
        objection(&[one], &[far])?
            .unwrap()
            .contains("1.03125 from pick<__half, 1>")
    );
    let [one, next, far] = [0x3f80, 0x3f81, 0x3f90].map(Bf16::from_bits);
    assert_eq!(objection(&[one], &[next])?, None);
    assert!(objection(&[one], &[far])?.is_some());
    let [most, less, nan] = [0x7e, 0x7d, 0x7f].map(F8E4M3::from_bits);
    assert_eq!(
        objection(&[most, nan], &[less, F8E4M3::from_bits(0xff)])?,
        None
    );
    assert!(objection(&[most], &[nan])?.is_some());
    Ok(())
}

#[test]
fn the_first_difference_in_integers_or_members_is_named() -> Result<()> {
    let first = vec![-2_000_000_000; 3_000_001];
    let mut second = first.clone();
    assert_eq!(objection(&first, &second)?, None);
    for at in [3_000_000, 1_234_567, 0] {
        second[at] += 1;
        let message = objection(&first, &second)?.unwrap();
        assert!(
            message.contains(&format!("`out[{at}]`\n  -2000000000 from pick<int, 0>")),
            "{message}"
        );
    }

    let body = Body {
        tag: 5,
        mass: 1e30,
        ends: [[1.0, 2.0].into(); 2],
    };
    let first = vec![body; 5000];
    let mut second = first.clone();
    (second[7].mass, second[9].ends[1].y) = (1.000000001e30, 2.0001);
    assert_eq!(objection(&first, &second)?, None);
    second[4999].ends[1].y = 2.01;
    let message = objection(&first, &second)?.unwrap();
    println!("{message}");
    assert!(message.contains("`out[4999]`, at its byte 28"), "{message}");
    second[3].tag = 6;
    assert!(
        objection(&first, &second)?
            .unwrap()
            .contains("`out[3]`, at its byte 0")
    );
    Ok(())
}

#[test]
fn an_output_that_already_holds_the_result_does_not_hide_a_forgotten_element() -> Result<()> {
    let (stream, given) = (open()?, Vec::from_iter(1..=1000));
    let (mut x, mut out) = (stream.upload(&given)?, stream.upload(&given)?);
    for (forgotten, objection) in [(0, None), (1, Some("`out[999]`"))] {
        let forget = Forget::<0> {
            n: 900 + 100 * forgotten,
            forgotten,
            x: x.view_mut(),
            out: out.view_mut(),
        };
        let error = Tuner::new().launch(&stream, (), forget).err();
        match (error.map(|it| it.to_string()), objection) {
            (Some(message), Some(words)) => assert!(message.contains(words), "{message}"),
            (error, objection) => assert_eq!(error.as_deref(), objection),
        }
        assert_eq!(stream.download(&x)?, given);
        assert_eq!(stream.download(&out)?, given);
    }
    Ok(())
}

#[test]
fn the_fastest_variant_and_shape_win_and_run_once() -> Result<()> {
    // Other tests' kernels would be timed too.
    let test = || -> Result<()> {
        let (stream, tuner) = (open()?, Tuner::new());
        let (mut runs, mut threads) = (stream.upload(&[10])?, stream.zeros(1)?);
        let mut launch = || {
            let (runs, threads) = (runs.view_mut(), threads.view_mut());
            tuner.launch(&stream, (), Dawdle::<0> { runs, threads })
        };
        stream.gpu().verify(&mut launch)?;
        let ((), report) = stream.gpu().verify(launch)?;
        println!("{tuner}");
        assert_eq!(
            (report.launches::<Dawdle<1>>(), report.kernels().len()),
            (1, 1)
        );
        assert_eq!(
            [stream.download(&runs)?, stream.download(&threads)?],
            [[12], [128]]
        );
        assert_eq!(tuner.to_string().matches("skipped").count(), 8);
        Ok(())
    };
    fake_driver::rerun(|_| {}, || test().unwrap());
    Ok(())
}

#[test]
fn trials_see_the_variables_and_leave_them_alone() -> Result<()> {
    let stream = open()?;
    TICKETS.set(&stream, &40)?;
    BASE.set(&stream, &1000)?;
    let mut out = stream.zeros(1)?;
    Tuner::new().launch(
        &stream,
        (),
        Ticket::<0> {
            out: out.view_mut(),
        },
    )?;
    assert_eq!(
        (stream.download(&out)?[0], TICKETS.get(&stream)?),
        (1040, 41)
    );

    // No ticket is lost to another thread's tuning.
    let draw = || {
        let stream = open()?;
        let mut out = stream.zeros(1)?;
        (0..3).try_for_each(|_| {
            (0..500).try_for_each(|_| {
                stream.launch(Ticket::<1> {
                    out: out.view_mut(),
                })
            })?;
            Tuner::new().launch(
                &stream,
                (),
                Ticket::<0> {
                    out: out.view_mut(),
                },
            )
        })
    };
    thread::scope(|all| {
        [(); 3]
            .map(|()| all.spawn(draw))
            .into_iter()
            .try_for_each(|it| it.join().unwrap())
    })?;
    assert_eq!(TICKETS.get(&stream)?, 41 + 9 * 501);
    Ok(())
}

#[test]
fn each_variant_is_its_own_kernel_and_an_update_happens_once() -> Result<()> {
    let (stream, tuner) = (open()?, Tuner::new());
    let x = stream.upload(&[1.0; 6000])?;
    GAIN.set(&stream, &2.0)?;
    let work = || -> Result<Buffer<f32>> {
        // Another stream has the buffer first, and the kernel gets only its middle.
        let mut y = open()?.upload(&[100.0; 8000])?;
        tuner.launch(
            &open()?,
            6000,
            update(x.view(), y.view_mut().slice(1000..7000)?),
        )?;
        Ok(y)
    };
    for y in thread::scope(|all| {
        [(); 4]
            .map(|()| all.spawn(work))
            .map(|it| it.join().unwrap())
    }) {
        let expected = [vec![100.0; 1000], vec![98.0; 6000], vec![100.0; 1000]];
        assert_eq!(stream.download(&y?)?, expected.concat());
    }
    assert_eq!(tuner.to_string().matches("Tuned").count(), 1);

    let mut y = stream.zeros(6000)?;
    tuner.tune(&stream, "graph", update(x.view(), y.view_mut()))?;
    let record = |on: &Stream| tuner.launch(on, "graph", update(x.view(), y.view_mut()));
    let ((), mut graph) = stream.gpu().graph(record)?;
    stream.replay(&mut graph, (&x, &mut y))?;
    assert_eq!(stream.download(&y)?, [-2.0; 6000]);

    let ((), report) = stream.gpu().verify(|| {
        let job = update(x.view(), y.view_mut()).job;
        stream.with(&GAIN, &10.0)?.launch(Update::<3, -1> { job })?;
        let job = update(x.view(), y.view_mut()).job;
        stream.launch(Update::<2, -1> { job })
    })?;
    assert_eq!(stream.download(&y)?, [-22.0; 6000]);
    assert!(
        report.ran::<Update<3, -1>>() && !report.ran::<Update<1, -1>>(),
        "{report}"
    );
    assert_eq!(report.launches_named("update")?, 2);
    assert_eq!(report.launches_named("update<EACH=2, SIGN=-1>")?, 1);
    Ok(())
}

#[test]
fn memory_behind_a_tensor_map_is_restored_and_compared_as_its_elements() -> Result<()> {
    let stream = open()?;
    let mut y = stream.upload(&[7.0_f32; 32])?;
    let mut tune = |nudge| {
        let map = TensorMap::new_mut(
            &stream,
            &mut y,
            Tiling {
                size: [32],
                strides: [1],
                tile: [32],
                swizzle: Swizzle::None,
            },
        )?;
        Tuner::new().launch(&stream, (), ThroughMap::<0> { map, nudge })
    };
    let error = tune(0.5).unwrap_err().to_string();
    assert!(
        error.contains("`map[0]`") && error.contains("8.5 from"),
        "{error}"
    );
    tune(0.125)?;
    let after = stream.download(&y)?;
    assert!(after == [8.0; 32] || after == [8.125; 32], "{after:?}");
    Ok(())
}
