//! Completions under tokio. A `hold` keeps a stream busy until the host lets go, so that no test
//! depends on how long anything takes.

use crate::{add_late, alone, open, saxpy};
use fatbin::{ErrorKind, Gpu, Pinned, Result, Scope, Shape, Stream, Unverified, View, Witness};
use runtime_suite::kernels::probes::{AddLate, Hold, WriteAt};
use runtime_suite::kernels::saxpy::Saxpy;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Wake, Waker};
use std::time::Duration;
use tokio::runtime::{Builder, Runtime};
use tokio::time::{sleep, timeout};

/// Well past the time for which a completion spins.
const A_WHILE: Duration = Duration::from_millis(50);

/// With one thread, a completion that blocked would keep the test from letting go.
fn one_thread() -> Runtime {
    Builder::new_current_thread().enable_time().build().unwrap()
}

pub struct Held(Pinned<i32>);

impl Held {
    pub fn on(stream: &Stream, flag: Pinned<i32>) -> Result<Self> {
        // SAFETY: the GPU can read pinned memory, and freeing that waits for the kernel.
        unsafe {
            let released = View::from_raw(flag.as_ptr().addr() as u64, 1);
            stream.launch_unchecked(Shape::new(1, 1), Hold { released })?;
        }
        Ok(Self(flag))
    }

    pub fn let_go(&mut self) {
        // SAFETY: the value is ours.
        unsafe { self.0.as_mut_ptr().write_volatile(1) };
    }
}

/// Loading a kernel and pinning memory may wait for a held stream, so they come first.
fn open_and_prepare() -> Result<(Gpu, Stream)> {
    let (gpu, stream) = open()?;
    gpu.load::<AddLate>()?;
    gpu.load::<WriteAt>()?;
    one_thread().block_on(stream.downloaded(&stream.zeros::<i32>(4)?))?;
    Ok((gpu, stream))
}

#[test]
fn downloads_and_transfers_are_awaited_by_many_tasks() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let runtime = Builder::new_multi_thread()
        .worker_threads(3)
        .build()
        .unwrap();
    let request = |number: i32| {
        let gpu = gpu.clone();
        runtime.spawn(async move {
            let (stream, mut host) = (gpu.stream()?, gpu.pinned(100)?);
            let (mut x, mut y) = (stream.zeros(100)?, stream.zeros(100)?);
            host.fill(number);
            let host = stream.upload_async(host, &mut x)?.await?;
            (0..3).try_for_each(|_| stream.launch(add_late(1, x.view(), y.view_mut())))?;
            assert_eq!(stream.downloaded(&y).await?, [number + 1; 100]);
            stream.launch(add_late(2, y.view(), x.view_mut()))?;
            assert_eq!(*stream.download_async(&x, host)?.await?, [number + 3; 100]);
            stream.launch(add_late(2, y.view(), x.view_mut()))?;
            let end = stream.record()?;
            stream.finished().await?;
            assert!(end.is_done()?);
            assert!(stream.downloaded(x.slice(..0)?).await?.is_empty());
            Result::Ok(())
        })
    };
    let tasks = Vec::from_iter((0..24).map(request));
    tasks
        .into_iter()
        .try_for_each(|task| runtime.block_on(task).unwrap())
}

#[test]
fn cancelling_blocks_nothing_and_loses_nothing() {
    alone(|| {
        let (gpu, stream) = open_and_prepare()?;
        let (x, host) = (stream.upload(&[5; 4])?, gpu.pinned(4)?);
        let mut held = Held::on(&stream, gpu.pinned(1)?)?;
        one_thread().block_on(async {
            assert!(timeout(A_WHILE, stream.downloaded(&x)).await.is_err());
            assert!(
                timeout(A_WHILE, stream.download_async(&x, host)?)
                    .await
                    .is_err()
            );
            assert!(timeout(A_WHILE, stream.finished()).await.is_err());
            let last = tokio::spawn(stream.finished());
            sleep(A_WHILE).await;
            assert!(!last.is_finished());
            held.let_go();
            last.await.unwrap()?;
            assert_eq!(stream.downloaded(&x).await?, [5; 4]);
            Ok(())
        })
    });
}

#[test]
fn each_completion_is_woken_by_its_own_work_whatever_else_is_awaited() {
    alone(|| {
        let (gpu, stream) = open_and_prepare()?;
        let (other, flags) = (gpu.stream()?, [(); 3].map(|()| gpu.pinned(1).unwrap()));
        let [first, second, elsewhere] = flags;
        let mut elsewhere = Held::on(&other, elsewhere)?;
        let (mut first, early) = (Held::on(&stream, first)?, stream.finished());
        let (mut second, late) = (Held::on(&stream, second)?, stream.finished());
        one_thread().block_on(async {
            let later = [late, other.finished(), stream.finished()].map(tokio::spawn);
            sleep(A_WHILE).await;
            let early = tokio::spawn(early);
            sleep(A_WHILE).await;
            first.let_go();
            early.await.unwrap()?;
            assert!(!later.iter().any(|it| it.is_finished()));
            second.let_go();
            let [late, on_other, last] = later;
            late.await.unwrap()?;
            last.await.unwrap()?;
            assert!(!on_other.is_finished());
            elsewhere.let_go();
            on_other.await.unwrap()
        })
    });
}

#[test]
fn a_long_wait_is_not_polled() {
    struct Wakes(AtomicUsize);

    impl Wake for Wakes {
        fn wake(self: Arc<Self>) {
            self.0.fetch_add(1, Relaxed);
        }
    }

    alone(|| {
        let (gpu, stream) = open_and_prepare()?;
        let mut held = Held::on(&stream, gpu.pinned(1)?)?;
        let (wakes, mut finished) = (
            Arc::new(Wakes(AtomicUsize::new(0))),
            pin!(stream.finished()),
        );
        let waker = Waker::from(wakes.clone());
        let mut poll = || finished.as_mut().poll(&mut Context::from_waker(&waker));
        for _ in 0..2 {
            wakes.0.store(0, Relaxed);
            assert!(poll().is_pending());
            std::thread::sleep(A_WHILE);
        }
        assert_eq!(wakes.0.load(Relaxed), 0);
        held.let_go();
        while wakes.0.load(Relaxed) == 0 {
            std::thread::yield_now();
        }
        assert!(poll().is_ready());
        Ok(())
    });
}

#[test]
fn a_crash_ends_every_completion_with_its_error() {
    alone(|| {
        let (gpu, stream) = open_and_prepare()?;
        let (mut x, host, other) = (stream.zeros(4)?, gpu.pinned(4)?, gpu.stream()?);
        let flag = gpu.pinned(1)?;
        let _never_let_go = Held::on(&other, gpu.pinned(1)?)?;
        let mut held = Held::on(&stream, flag)?;
        let (index, values) = (1 << 40, x.view_mut());
        // SAFETY: it crashes, in a process of its own, before it touches anything.
        unsafe { stream.launch_unchecked(Shape::new(1, 1), WriteAt { index, values }) }?;
        one_thread().block_on(async {
            let waits = [stream.finished(), other.finished()].map(tokio::spawn);
            let download = tokio::spawn(stream.downloaded(&x));
            let transfer = tokio::spawn(stream.download_async(&x, host)?.into_future());
            sleep(A_WHILE).await;
            held.let_go();
            let mut errors = vec![download.await.unwrap().err(), transfer.await.unwrap().err()];
            for wait in waits {
                errors.push(wait.await.unwrap().err());
            }
            errors.push(stream.finished().await.err());
            for error in errors.into_iter().map(Option::unwrap) {
                assert!(matches!(error.kind(), ErrorKind::Fault { .. }), "{error}");
                assert!(error.to_string().contains("`write_at`"), "{error}");
                assert!(error.location().file().ends_with("futures.rs"), "{error}");
            }
            Ok(())
        })
    });
}

#[test]
fn a_future_carries_its_scope_to_other_threads() -> Result<()> {
    let (gpu, stream) = open()?;
    let runtime = Builder::new_multi_thread()
        .worker_threads(3)
        .build()
        .unwrap();
    let request = || {
        let stream = stream.clone();
        async move {
            let (x, mut y) = (stream.zeros(1)?, stream.zeros(1)?);
            for _ in 0..5 {
                stream.launch(saxpy(&x, &mut y))?;
                stream.finished().await?;
                tokio::task::yield_now().await;
            }
            Result::Ok(())
        }
    };
    for witness in [Witness::Driver, Witness::Cupti] {
        let ((), report) = gpu.verifier().witness(witness).run(|| {
            let carried = (0..4).map(|_| runtime.spawn(Scope::current().carry(request())));
            let tasks = Vec::from_iter(carried.chain([runtime.spawn(request())]));
            tasks
                .into_iter()
                .try_for_each(|task| runtime.block_on(task).unwrap())
        })?;
        assert_eq!(report.launches::<Saxpy>(), 20);
    }
    let unfinished = gpu.verify(|| Ok(Scope::current().carry(request()))).err();
    assert!(matches!(
        unfinished.unwrap().kind(),
        ErrorKind::Unverified(Unverified::WorkersInside { threads: 1 })
    ));
    Ok(())
}
