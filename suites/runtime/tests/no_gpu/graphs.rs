//! What a recording and a replay refuse, and whom a replay waits for.

use crate::launchers::OPS;
use crate::{message, on, saxpy};
use fake_driver::{FakeDriver, calls_of, waits_of};
use fatbin::{Buffer, ErrorKind, Gpu, GraphError, Lend, Result, Shape, Stream, View, Witness};
use runtime_suite::kernels::{probes, saxpy::Saxpy};
use std::sync::Arc;
use std::thread;

/// The name of the cause.
#[track_caller]
fn cause<T>(result: Result<T>) -> String {
    let error = result.err().expect("an error");
    assert!(error.location().file().ends_with("graphs.rs"), "{error}");
    let ErrorKind::Graph(cause) = error.kind() else {
        panic!("{error}");
    };
    format!("{cause:?}").split(' ').next().unwrap().into()
}

fn count(calls: &[String], prefix: &str) -> usize {
    calls.iter().filter(|it| it.starts_with(prefix)).count()
}

#[test]
fn a_replay_must_be_lent_all_that_the_graph_uses() {
    on(FakeDriver::new(), |gpu, stream| {
        let (x, mut y, mut like_y) = (stream.zeros(8)?, stream.zeros(8)?, stream.zeros::<f32>(8)?);
        let ((), mut graph) = gpu.graph(|stream| stream.launch(saxpy(&x, &mut y)))?;
        let calls = calls_of(|| {
            assert_eq!(cause(stream.replay(&mut graph, &mut y)), "NotLent");
            assert_eq!(
                cause(stream.replay(&mut graph, (&x, &mut like_y))),
                "NotLent"
            );
            let part = y.slice_mut(1..).unwrap();
            assert_eq!(cause(stream.replay(&mut graph, (&x, part))), "NotLent");
            let text = message(stream.replay(&mut graph, (&x, &y)));
            for words in ["writes 32 bytes", "`saxpy` at suites/runtime", "by `&mut`"] {
                assert!(text.contains(words), "{text}");
            }
        });
        assert_eq!(count(&calls, "cuGraphLaunch"), 0);
        stream.replay(&mut graph, (y.view_mut().split_at(3)?, x.view(), &like_y))?;
        stream.replay(&mut graph, (&x, &mut y))?;
        assert_eq!(cause(stream.replay(&mut graph, (&x, &y))), "NotLent");

        drop(y);
        stream.synchronize()?;
        let mut perhaps_at_its_address = stream.zeros::<f32>(8)?;
        let text = message(stream.replay(&mut graph, (&x, &mut perhaps_at_its_address)));
        assert!(text.contains("has been dropped"), "{text}");
        Ok(())
    });
}

#[derive(Lend)]
struct Model<'a, T: Copy = f32, const N: usize = 2>
where
    T: Send,
{
    /// Documented: with a colon.
    pub(crate) layers: Vec<Layer<Buffer<T>>>,
    shared: Arc<Buffer<T>>,
    borrowed: [Option<View<'a, T>>; N],
    #[lend(skip)]
    _no_memory: (Stream, Vec<u32>),
    #[lend(skip)]
    _function: fn(u8, u8) -> Result<u8, u8>,
}

#[derive(Lend)]
struct Layer<A>(
    #[allow(dead_code)]
    #[lend(skip)]
    String,
    pub A,
    pub (Tree<u8>, Tree<f32>),
);

#[derive(Default, Lend)]
struct Tree<T> {
    leaf: Option<Buffer<T>>,
    branches: Vec<Tree<T>>,
    next: Option<Box<Self>>,
}

#[test]
fn a_derived_struct_lends_what_it_owns_for_writing_and_the_rest_for_reading() {
    on(FakeDriver::new(), |gpu, stream| {
        let outside = stream.zeros(8)?;
        let mut model: Model = Model {
            layers: vec![Layer("first".into(), stream.zeros(8)?, Default::default())],
            shared: Arc::new(stream.zeros(8)?),
            borrowed: [None, Some(outside.view())],
            _no_memory: (stream.clone(), Vec::new()),
            _function: |a, _| Ok(a),
        };
        let ((), mut graph) = gpu.graph(|stream| {
            stream.copy(&outside, &mut model.layers[0].1)?;
            stream.launch(saxpy(&model.shared, &mut model.layers[0].1))
        })?;
        stream.replay(&mut graph, &mut model)?;
        assert_eq!(cause(stream.replay(&mut graph, &model)), "NotLent");
        graph.update(|stream| stream.fill_zero(Arc::get_mut(&mut model.shared).unwrap()))?;
        assert_eq!(cause(stream.replay(&mut graph, &mut model)), "NotLent");
        Ok(())
    });
}

#[test]
fn what_cannot_be_recorded_is_an_error_and_the_recording_goes_on() {
    on(FakeDriver::new(), |gpu, other| {
        let (x, mut y) = (other.zeros(8)?, other.zeros(8)?);
        let (((), mut older), outside) = (gpu.graph(|_| Ok(()))?, other.record()?);
        let ((kept, inside), mut graph) = gpu.graph(|stream| {
            assert!(stream.is_recording() && !other.is_recording());
            let inside = stream.record()?;
            for refused in [
                stream.synchronize(),
                gpu.synchronize(),
                stream.time(|| Ok(())).map(drop),
                inside.synchronize(),
                probes::ADDEND.set(stream, &1),
            ] {
                assert_eq!(cause(refused), "Wait");
            }
            for refused in [
                stream.upload(&[1]).map(drop),
                stream.download(&x).map(drop),
                stream.download_into(&x, &mut [0.0; 8]),
                stream.upload_async(gpu.pinned(8)?, &mut y).map(drop),
                stream.copy_from_peer(&x, &mut y),
            ] {
                assert_eq!(cause(refused), "Transfer");
            }
            for refused in [
                other.launch(saxpy(&x, &mut y)),
                gpu.stream()?.fill_zero(&mut y),
                x.view().raw_on(other).map(drop),
            ] {
                assert_eq!(cause(refused), "OtherStream");
            }
            assert_eq!(cause(stream.wait(&outside)), "OtherEvent");
            assert_eq!(cause(other.wait(&inside)), "OtherEvent");
            assert_eq!(cause(gpu.graph(|_| Ok(()))), "Nested");
            assert_eq!(cause(stream.replay(&mut older, ())), "Nested");
            stream.launch(saxpy(&x, &mut y))?;
            Ok((stream.clone(), inside))
        })?;
        assert_eq!(format!("{graph:?}"), "graph of 1 kernels on GPU 0");
        assert_eq!(cause(kept.launch(saxpy(&x, &mut y))), "Ended");
        assert_eq!(cause(kept.synchronize()), "Ended");
        assert_eq!(cause(older.update(|it| it.wait(&inside))), "OtherEvent");
        other.replay(&mut older, ())?;
        other.replay(&mut graph, (&x, &mut y))?;
        other.launch(saxpy(&x, &mut y))
    });
}

#[test]
fn work_that_no_contract_covers_takes_its_own_unsafe() {
    on(FakeDriver::new(), |gpu, other| {
        let (x, mut y) = (other.zeros(8)?, other.zeros(8)?);
        // SAFETY: `x` outlives it.
        let raw = unsafe { View::<f32>::from_raw(x.view().address(), 8) };
        let mut unchecked = |stream: &Stream| {
            [
                // SAFETY: it is the contract's shape.
                unsafe { stream.launch_unchecked(Shape::new(1, 8), saxpy(&x, &mut y)) },
                stream.call(&OPS, |call| call.input(&x).map(drop)),
                x.view().raw_on(stream).map(drop),
                stream.copy(raw, &mut y),
            ]
        };
        let ((), mut graph) = gpu.graph(|stream| {
            assert_eq!(unchecked(stream).map(cause), ["Unvouched"; 4]);
            // SAFETY: all of it is safe whatever the buffers hold.
            unsafe { stream.assume_replayable(|| unchecked(stream).into_iter().collect()) }
        })?;
        assert_eq!(cause(other.replay(&mut graph, &mut y)), "NotLent");
        other.replay(&mut graph, (&x, &mut y))?;

        // Whatever got the handle would run at once, and never again.
        let leaked = gpu.graph(|stream| Ok(stream.as_raw()));
        assert_eq!(cause(leaked), "Unvouched");
        Ok(())
    });
}

#[test]
fn scratch_is_reused_within_a_graph_and_freed_with_it() {
    on(FakeDriver::new(), |gpu, stream| {
        let (mut y, mut graph) = (stream.zeros(8)?, None);
        let mut work =
            |it: &Stream| (0..5).try_for_each(|_| it.launch(saxpy(&it.zeros(8)?, &mut y)));
        let calls = calls_of(|| graph = Some(gpu.graph(&mut work).unwrap().1));
        assert_eq!(
            (count(&calls, "cuMemAlloc"), count(&calls, "cuMemFree")),
            (1, 0)
        );
        stream.replay(graph.as_mut().unwrap(), &mut y)?;
        assert_eq!(count(&calls_of(|| drop(graph)), "cuMemFree"), 1);
        Ok(())
    });
}

#[test]
fn a_buffer_from_a_recording_cannot_be_used_until_its_graph_has_set_it() {
    let machine = FakeDriver::new().fail_at_first("cuGraphLaunch", 1, 1);
    on(machine, |gpu, stream| {
        let x = stream.zeros::<u8>(8)?;
        let (mut copy, mut graph) = gpu.graph(|stream| stream.duplicate(&x))?;
        let (_, mut reader) = gpu.graph(|stream| stream.duplicate(&copy).map(drop))?;
        assert!(stream.replay(&mut graph, (&x, &mut copy)).is_err());
        assert_eq!(cause(stream.download(&copy)), "Unset");
        assert_eq!(cause(stream.replay(&mut reader, &copy)), "Unset");
        stream.replay(&mut graph, (&x, &mut copy))?;
        stream.replay(&mut reader, &copy)?;
        stream.download(&copy).map(drop)
    });
}

#[test]
fn a_replay_is_ordered_as_one_launch_with_its_uses_would_be() {
    on(FakeDriver::new(), |gpu, stream| {
        let (writer, reader) = (gpu.stream()?, gpu.stream()?);
        let (x, mut y) = (writer.zeros(8)?, stream.zeros(8)?);
        let mut unused = reader.zeros::<u8>(1)?;
        let ((), mut graph) = gpu.graph(|stream| stream.launch(saxpy(&x, &mut y)))?;
        let awaited = |work: &mut dyn FnMut() -> Result<()>| {
            Vec::from_iter(
                waits_of(|| work().unwrap())
                    .iter()
                    .map(|it| (it.stream, it.work)),
            )
        };
        let mut replay = || stream.replay(&mut graph, (&x, &mut y, &mut unused));
        assert_eq!(awaited(&mut replay), [(writer.as_raw().addr(), 1)]);
        let replayed = (stream.as_raw().addr(), 2);
        assert_eq!(awaited(&mut || reader.duplicate(&y).map(drop)), [replayed]);
        Ok(())
    });
}

#[test]
fn the_driver_witness_counts_replays_and_not_recordings() {
    on(FakeDriver::new(), |gpu, stream| {
        let (x, mut y) = (stream.zeros(8)?, stream.zeros(8)?);
        let ((), report) = gpu.verifier().witness(Witness::Driver).run(|| {
            let twice = |it: &Stream| (0..2).try_for_each(|_| it.launch(saxpy(&x, &mut y)));
            let ((), mut graph) = gpu.graph(twice)?;
            (0..3).try_for_each(|_| stream.replay(&mut graph, (&x, &mut y)))
        })?;
        assert_eq!(
            (report.launches::<Saxpy>(), report.captured_launches()),
            (6, 2)
        );
        Ok(())
    });
}

/// The fake fails a wait for the GPU, or a free of pinned memory, while any capture is open.
#[test]
fn other_threads_can_wait_and_free_while_a_recording_waits_for_them() {
    on(FakeDriver::new(), |gpu, stream| {
        let (mut y, pinned) = (stream.zeros::<u8>(8)?, gpu.pinned::<u8>(8)?);
        let calls = calls_of(|| {
            let recorded = gpu.graph(|stream| {
                stream.fill_zero(&mut y)?;
                thread::scope(|threads| threads.spawn(|| gpu.synchronize()).join().unwrap())?;
                let free = || Ok(thread::spawn(|| drop(pinned)).join().is_ok());
                // SAFETY: it queues nothing.
                unsafe { stream.assume_replayable(free) }
            });
            assert!(recorded.unwrap().0);
        });
        let last = |name| calls.iter().rposition(|it| it == name).unwrap();
        assert!(last("cuMemFreeHost") > last("cuStreamEndCapture"));
        Ok(())
    });
}

#[test]
fn a_spoilt_capture_fails_its_recording_and_a_panic_ends_one() {
    let machine = FakeDriver::new().fail_at_first("cuStreamEndCapture", 901, 1);
    on(machine, |gpu, stream| {
        let mut y = stream.zeros::<u8>(8)?;
        let ignored = gpu.graph(|stream| Ok(stream.fill_zero(&mut y).is_err()));
        assert_eq!(ignored.unwrap_err().code().unwrap().0, 901);
        let panics = || {
            // SAFETY: it queues nothing.
            Gpu::open(0)?.graph(|it| unsafe { it.assume_replayable::<()>(|| panic!()) })
        };
        assert!(std::panic::catch_unwind(panics).is_err());
        stream.fill_zero(&mut y)?;
        gpu.graph(|stream| stream.fill_zero(&mut y)).map(drop)
    });
}

#[test]
fn a_graph_stays_with_its_gpu() {
    on(FakeDriver::new().gpus(&["9.0", "9.0"]), |gpu, _| {
        let ((), mut graph) = gpu.graph(|_| Ok(()))?;
        let error = Gpu::open(1)?.stream()?.replay(&mut graph, ()).unwrap_err();
        let ErrorKind::Graph(GraphError::WrongGpu { owner: 0, user: 1 }) = error.kind() else {
            panic!("{error}");
        };
        Ok(())
    });
}
