//! What variants are in Rust, and what the tuner decides. A fake driver stands in, so no kernel runs
//! and all times are equal.
#![cfg(target_os = "linux")]

use fake_driver::{FakeDriver, calls_of};
use fatbin::{ErrorKind, Gpu, GpuModel, GraphError, Kernel, Result, Stream, Tuner, View, ViewMut};
use std::fs;
use suite_tuning::kernels::{self, varied::*};
use suite_tuning::update;

fn on(machine: FakeDriver, test: impl FnOnce(&Gpu, &Stream) -> Result<()>) {
    machine.variable("FAKE_CUDA_VARIABLES", "GAIN=4").run(|| {
        let gpu = Gpu::open(0).unwrap();
        test(&gpu, &gpu.stream().unwrap()).unwrap();
    });
}

fn count(function: &str, work: impl FnOnce() -> Result<()>) -> usize {
    let calls = calls_of(|| work().unwrap());
    calls.iter().filter(|it| it.starts_with(function)).count()
}

/// How many kernels are launched for an update of `n` elements.
fn launches(tuner: &Tuner, stream: &Stream, key: u32, n: usize) -> Result<usize> {
    let (x, mut y) = (stream.zeros(n)?, stream.zeros(n)?);
    let launch = || tuner.launch(stream, key, update(x.view(), y.view_mut()));
    Ok(count("cuLaunchKernel", launch))
}

#[test]
fn variants_share_a_struct_and_differ_in_name_constants_and_module() -> Result<()> {
    assert_eq!(
        UpdateEach2SignNeg1::info().name(),
        "update<EACH=2, SIGN=-1>"
    );
    assert_eq!(
        Add::<f32, 1, 3, -1>::info().name(),
        "add<float, 1, EACH=3, SIGN=-1>"
    );
    assert_eq!(
        (THREADS, Update::<1, -1>::SPAN, Last::<3, -1>::SPAN),
        (64, 64, 192)
    );
    assert_eq!(size_of::<<() as LastInstance<3, -1>>::Row>(), 12);
    let code = [Update::<1, -1>::info(), Update::<2, -1>::info()].map(|it| it.module().fatbinary());
    assert_ne!(code[0], code[1]);
    let own = kernels::KERNELS
        .iter()
        .filter(|it| it().module().source() == "cuda/varied.cu");
    assert_eq!(own.count(), 3 + 3 + 2 * 3);

    let plain = GpuModel::H100.dry_run(update(View::mock(600)?, ViewMut::mock(600)?))?;
    assert_eq!(plain.block().x, 64);
    Ok(())
}

#[test]
fn a_key_is_tuned_once_and_the_table_tells_what_was_skipped() {
    on(FakeDriver::new().gpus(&["9.0", "9.0"]), |_, stream| {
        let tuner = Tuner::new();
        assert!(launches(&tuner, stream, 7, 1000)? > 4 * 3);
        assert_eq!(launches(&tuner, stream, 7, 1000)?, 1);
        let table = tuner.to_string();
        let lines = |text: &str| table.lines().filter(|it| it.contains(text)).count();
        assert_eq!(
            lines("Tuned update<EACH=1, SIGN=-1> for 7 on Fake GPU"),
            1,
            "{table}"
        );
        assert_eq!(
            lines("update<EACH=2, SIGN=-1> in 2 x 1 x 1 blocks of 256"),
            1,
            "{table}"
        );
        assert_eq!(
            [" blocks of ", "2048 threads", "EACH=3"].map(lines),
            [4, 2, 1],
            "{table}"
        );

        assert!(launches(&tuner, stream, 8, 1000)? > 1);
        assert!(launches(&tuner, &Gpu::open(1)?.stream()?, 7, 1000)? > 1);
        // Arguments with nothing to do decide nothing.
        assert_eq!(launches(&tuner, stream, 9, 0)?, 0);
        assert!(launches(&tuner, stream, 9, 1000)? > 1);
        Ok(())
    });
}

#[test]
fn arguments_that_the_winner_refuses_go_to_the_next_and_at_last_fail_as_a_launch_does() {
    on(FakeDriver::new(), |_, stream| {
        let (tuner, x, mut y) = (Tuner::new(), stream.zeros(6)?, stream.zeros(7)?);
        let mut tune = |key: u8, n| {
            let (x, y) = (x.view(), y.view_mut());
            let job = Job { n, x, y };
            tuner.tune(stream, key, Update::<2, -1> { job })
        };
        assert_eq!(tune(0, 6)?.name, "update<EACH=2, SIGN=-1>");
        assert_eq!(tune(0, 5)?.name, "update<EACH=1, SIGN=-1>");
        for key in [0, 1] {
            let error = tune(key, 7).unwrap_err();
            assert!(
                matches!(error.kind(), ErrorKind::Requirement { .. }),
                "{error}"
            );
            assert_eq!(error.kernel(), Some("update<EACH=2, SIGN=-1>"));
            assert_eq!(error.location().file(), file!());
        }
        Ok(())
    });
}

#[test]
fn candidates_keep_the_types_and_what_is_fixed_and_have_each_shape_once() {
    on(FakeDriver::new(), |_, stream| {
        let candidates = |tuner: &Tuner| {
            let table = tuner.to_string();
            let mut rows = Vec::from_iter(table.lines().skip(2).map(|it| it[25..].to_owned()));
            rows.sort();
            rows.join("\n")
                .replace(" in 1 x 1 x 1 blocks of 1 x 1 x 1", "")
        };
        let (tuner, mut out) = (Tuner::new(), stream.zeros(1)?);
        let out = out.view_mut();
        tuner.launch(stream, (), Add::<i32, 2, 3, -1> { out })?;
        let expected = "add<int, 2, EACH=1, SIGN=-1>\nadd<int, 2, EACH=3, SIGN=-1>";
        assert_eq!(candidates(&tuner), expected);

        let (tuner, mut out) = (Tuner::new(), stream.zeros(1)?);
        let (row, view) = (Default::default(), out.view_mut());
        tuner.launch(stream, (), Last::<2, -1> { row, out: view })?;
        let shapes = [
            "",
            " with 16 shared bytes",
            " with 32 shared bytes",
            " with 48 shared bytes",
        ];
        assert_eq!(
            candidates(&tuner),
            shapes
                .map(|it| format!("last<EACH=2, SIGN=-1>{it}"))
                .join("\n")
        );

        let (row, out) = (Default::default(), out.view_mut());
        let error = tuner
            .launch(stream, (), Last::<3, -1> { row, out })
            .unwrap_err();
        assert!(
            error
                .to_string()
                .contains(r#""output", but the kernel's outputs are ["out"]"#),
            "{error}"
        );
        Ok(())
    });
}

#[test]
fn a_stored_choice_saves_the_tuning_and_a_bad_file_only_costs_one() {
    on(
        FakeDriver::new().gpus(&["9.0", "9.0/66/40000"]),
        |_, stream| {
            let top = tempfile::tempdir().unwrap();
            let folder = top.path().join("new folder");
            let fresh = |stream, key| launches(&Tuner::with_folder(&folder), stream, key, 1000);
            assert!(fresh(stream, 1)? > 1);
            assert_eq!(fresh(stream, 1)?, 1);
            let files = Vec::from_iter(fs::read_dir(&folder).unwrap().map(|it| it.unwrap().path()));
            let [file] = &files[..] else {
                panic!("{files:?}")
            };
            let whole = fs::read_to_string(file).unwrap();
            for damaged in [
                &b"\xff\0"[..],
                b"",
                whole.replace("tuning 1", "tuning 2").as_bytes(),
            ] {
                fs::write(file, damaged).unwrap();
                assert!(fresh(stream, 1)? > 1);
                assert_eq!(fresh(stream, 1)?, 1);
            }
            assert!(fresh(stream, 2)? > 1);
            assert!(fresh(&Gpu::open(1)?.stream()?, 1)? > 1);

            let blocked = Tuner::with_folder(file);
            assert!(launches(&blocked, stream, 1, 1000)? > 1);
            assert!(
                blocked.to_string().contains("Not kept: cannot write"),
                "{blocked}"
            );
            Ok(())
        },
    );
}

#[test]
fn a_recording_takes_only_what_has_been_tuned() {
    on(FakeDriver::new(), |gpu, stream| {
        let (tuner, x, mut y) = (Tuner::new(), stream.zeros(6)?, stream.zeros(6)?);
        let record = |y: ViewMut<'_, f32>| {
            gpu.graph(|on| tuner.launch(on, 6, update(x.view(), y)))
                .map(drop)
        };
        let error = record(y.view_mut()).unwrap_err();
        assert!(
            matches!(error.kind(), ErrorKind::Graph(GraphError::Untuned)),
            "{error}"
        );
        tuner.tune(stream, 6, update(x.view(), y.view_mut()))?;
        assert_eq!(count("cuLaunchKernel", || record(y.view_mut())), 1);
        Ok(())
    });
}

#[test]
fn a_constant_has_one_value_in_all_variants() {
    on(FakeDriver::new(), |_, stream| {
        assert_eq!(count("cuMemcpyHtoD", || GAIN.set(stream, &2.0)), 3);
        let (x, mut y) = (stream.zeros(6)?, stream.zeros(6)?);
        let job = update(x.view(), y.view_mut()).job;
        let launch = || stream.with(&GAIN, &5.0)?.launch(Update::<3, -1> { job });
        assert_eq!(count("cuMemcpyHtoD", launch), 3);
        assert_eq!(GAIN.get(stream)?, 5.0);
        Ok(())
    });
}
