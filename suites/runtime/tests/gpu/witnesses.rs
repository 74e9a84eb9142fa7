use crate::{add_late, alone, open, saxpy};
use fatbin::{
    Activity, AnyArg, DynamicKernel, ErrorKind, Kernel, Result, Scope, Shape, Unverified, Witness,
};
use runtime_suite::kernels::probes::AddLate;
use runtime_suite::kernels::saxpy::Saxpy;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;
use std::{fs, thread};

const WITNESSES: [Witness; 2] = [Witness::Driver, Witness::Cupti];

pub fn no_kernel_ran<T>(result: Result<T>) -> bool {
    result.is_err_and(|error| {
        matches!(
            error.kind(),
            ErrorKind::Unverified(Unverified::NoKernelRan { .. })
        )
    })
}

#[test]
fn both_witnesses_count_every_launch_and_only_cupti_times_them() -> Result<()> {
    let (gpu, stream) = open()?;
    let (x, mut y) = (stream.upload(&[1.0])?, stream.zeros(1)?);
    for witness in WITNESSES {
        let many = || (0..20_000).try_for_each(|_| stream.launch(saxpy(&x, &mut y)));
        let ((), report) = gpu.verifier().witness(witness).run(many)?;
        println!("{report}");
        assert_eq!(
            (report.witness(), report.launches::<Saxpy>()),
            (witness, 20_000)
        );
        assert_eq!(report.image::<Saxpy>(), Some(gpu.load::<Saxpy>()?));
        assert_eq!(
            report.kernels()[0].times().total().is_zero(),
            witness == Witness::Driver
        );
        assert!(!report.ran::<AddLate>());
    }
    assert_eq!(stream.download(&y)?, [40_000.0]);
    Ok(())
}

#[test]
fn copies_and_empty_launches_are_no_kernels() -> Result<()> {
    let (gpu, stream) = open()?;
    for witness in WITNESSES {
        let idle = || stream.launch(saxpy(&stream.upload(&[])?, &mut stream.zeros(100)?));
        assert!(no_kernel_ran(
            gpu.verifier().witness(witness).copies().run(idle)
        ));
    }
    Ok(())
}

#[test]
fn one_scopes_kernels_never_satisfy_anothers() {
    const THREADS: u64 = 8;
    let start = Barrier::new(THREADS as usize);
    let work = |launches: u64| {
        let (gpu, stream) = open()?;
        let (x, mut y) = (stream.zeros(1)?, stream.zeros(1)?);
        start.wait();
        for _ in 0..25 {
            let result = gpu.verifier().witness(Witness::Cupti).run(|| {
                thread::yield_now();
                (0..launches).try_for_each(|_| {
                    stream.launch(AddLate {
                        cycles: 50_000,
                        ..add_late(1, x.view(), y.view_mut())
                    })
                })
            });
            match launches {
                0 => assert!(no_kernel_ran(result)),
                _ => assert_eq!(
                    result?
                        .1
                        .kernels()
                        .iter()
                        .map(Activity::calls)
                        .collect::<Vec<_>>(),
                    [launches]
                ),
            }
        }
        Ok::<_, fatbin::Error>(())
    };
    thread::scope(|threads| {
        for launches in 0..THREADS {
            threads.spawn(move || work(launches).unwrap());
        }
    });
}

#[test]
fn workers_count_only_once_they_enter_the_scope() -> Result<()> {
    let (gpu, stream) = open()?;
    let launch = || stream.launch(saxpy(&stream.zeros(1)?, &mut stream.zeros(1)?));
    for witness in WITNESSES {
        let ((), report) = gpu.verifier().witness(witness).run(|| {
            let scope = Scope::current();
            thread::scope(|threads| {
                threads.spawn(|| scope.enter(launch).unwrap());
                threads.spawn(|| scope.enter(launch).unwrap());
                threads.spawn(|| launch().unwrap());
            });
            Ok(())
        })?;
        assert_eq!(report.launches::<Saxpy>(), 2);
    }
    Ok(())
}

#[test]
fn scopes_nest_and_survive_a_panic() -> Result<()> {
    let (gpu, stream) = open()?;
    let launch = || stream.launch(saxpy(&stream.zeros(1)?, &mut stream.zeros(1)?));
    for (outer, inner) in WITNESSES
        .into_iter()
        .flat_map(|outer| WITNESSES.map(|inner| (outer, inner)))
    {
        let inner = gpu.verifier().witness(inner);
        let ((), report) = gpu.verifier().witness(outer).run(|| {
            launch()?;
            assert!(no_kernel_ran(inner.run(|| Ok(()))));
            assert_eq!(inner.run(launch)?.1.launches::<Saxpy>(), 1);
            let panics =
                || inner.run(|| launch().map(|()| std::panic::resume_unwind(Box::new(()))));
            assert!(catch_unwind(AssertUnwindSafe(panics)).is_err());
            launch()
        })?;
        assert_eq!(report.launches::<Saxpy>(), 4);
    }
    Ok(())
}

#[test]
fn copies_and_api_calls_are_reported_on_request() -> Result<()> {
    let (gpu, stream) = open()?;
    let work = || {
        let mut y = stream.zeros(100)?;
        stream.launch(saxpy(&stream.upload(&[1.0; 100])?, &mut y))?;
        stream.download(&y)
    };
    let verifier = gpu.verifier().witness(Witness::Cupti);
    let (_, plain) = verifier.run(work)?;
    assert!(plain.copies().is_empty() && plain.api_calls().is_empty());
    let (_, report) = verifier.copies().api_calls().run(work)?;
    println!("{report}");
    let calls = |rows: &[Activity], name| {
        rows.iter()
            .find(|row| row.name() == name)
            .map(Activity::calls)
    };
    for copy in ["[CUDA memcpy HtoD]", "[CUDA memcpy DtoH]", "[CUDA memset]"] {
        assert_eq!(calls(report.copies(), copy), Some(1), "{copy}");
    }
    assert_eq!(calls(report.api_calls(), "cuLaunchKernel"), Some(1));
    Ok(())
}

#[test]
fn cupti_is_loaded_only_by_a_check_that_wants_it() {
    alone(|| {
        let is_loaded = || {
            fs::read_to_string("/proc/self/maps")
                .unwrap()
                .contains("libcupti")
        };
        let (gpu, stream) = open()?;
        let launch = || stream.launch(saxpy(&stream.zeros(1)?, &mut stream.zeros(1)?));
        launch()?;
        gpu.verifier().witness(Witness::Driver).run(launch)?;
        assert!(!is_loaded());
        // What runs between the checks is traced too, and counts for none of them.
        for _ in 0..3 {
            launch()?;
            let ((), report) = gpu.verify(launch)?;
            assert_eq!(report.kernels()[0].times().count(), 1, "{report}");
        }
        assert!(is_loaded());
        Ok(())
    });
}

#[test]
fn kernels_that_are_loaded_while_cupti_starts_are_recorded() {
    alone(|| {
        let (gpu, stream) = open()?;
        let (info, x, mut y) = (
            Saxpy::info(),
            stream.zeros::<f32>(1)?,
            stream.zeros::<f32>(1)?,
        );
        // SAFETY: the build made the bytes.
        let copy =
            || unsafe { DynamicKernel::new("copy", info.module().fatbinary(), info.symbols()[0]) };
        let kernels: Vec<_> = (0..300).map(|_| copy()).collect::<Result<_>>()?;
        let ((), report) = thread::scope(|threads| {
            let loader = threads.spawn(|| {
                kernels
                    .iter()
                    .try_for_each(|kernel| kernel.load(&gpu).map(drop))
            });
            gpu.verifier().witness(Witness::Cupti).run(|| {
                loader.join().unwrap()?;
                let arguments: [&dyn AnyArg; 4] = [&1, &1.0_f32, &x.view(), &y.view_mut()];
                // SAFETY: these are the arguments of `saxpy`, and the launches run one after another.
                kernels.iter().try_for_each(|kernel| unsafe {
                    stream.launch_dynamic(kernel, Shape::new(1, 1), &arguments)
                })
            })
        })?;
        assert_eq!(report.launches_named("saxpy")?, 300);
        Ok(())
    });
}
