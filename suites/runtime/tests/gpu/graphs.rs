//! Graphs give what their work gives directly, in order with all else.

use crate::{LATE, add_late, alone, open, saxpy};
use fatbin::{Buffer, DynamicKernel, Kernel, Result, Shape, Stream, Witness};
use runtime_suite::kernels::probes::{self, AddConstant, AddLate, CountBlocks, Meet, Paired};
use runtime_suite::kernels::saxpy::Saxpy;
use runtime_suite::{launchers, namesakes};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

/// An ordinary wrapper, with scratch and an output of its own. It gives `x + 3`.
fn add_three(stream: &Stream, x: &Buffer<i32>) -> Result<Buffer<i32>> {
    let (mut scratch, mut out) = (stream.duplicate(x)?, stream.zeros(x.len())?);
    stream.launch(add_late(1, scratch.view(), out.view_mut()))?;
    stream.copy(&out, &mut scratch)?;
    stream.launch(add_late(2, scratch.view(), out.view_mut()))?;
    Ok(out)
}

#[test]
fn a_wrapper_is_replayed_on_new_inputs_and_updated_for_new_scalars() -> Result<()> {
    let (gpu, stream) = open()?;
    let mut x = stream.zeros(100)?;
    let (mut out, mut graph) = gpu.graph(|it| add_three(it, &add_three(it, &x)?))?;
    for value in [5, -9] {
        stream.upload_into(&[value; 100], &mut x)?;
        stream.replay(&mut graph, (&x, &mut out))?;
        assert_eq!(stream.download(&out)?, [value + 6; 100]);
    }
    // The first changes its form, and the others only a scalar, while a replay is still queued.
    let mut results = Vec::new();
    for amount in [10, 20, 30] {
        graph.update(|it| it.launch(add_late(amount, x.view(), out.view_mut())))?;
        stream.replay(&mut graph, (&x, &mut out))?;
        results.push(stream.duplicate(&out)?);
    }
    drop((graph, x));
    for (result, expected) in results.iter().zip([1, 11, 21]) {
        assert_eq!(stream.download(result)?, [expected; 100]);
    }
    Ok(())
}

#[test]
fn scratch_outlives_a_graph_that_is_dropped_while_it_runs() -> Result<()> {
    let (gpu, stream) = open()?;
    let (other, x) = (gpu.stream()?, stream.upload(&[1; 1000])?);
    for _ in 0..10 {
        let (mut out, mut graph) = gpu.graph(|it| add_three(it, &x))?;
        stream.replay(&mut graph, (&x, &mut out))?;
        drop(graph);
        let _would_take_its_place = [other.zeros::<i32>(1000)?, other.zeros(1000)?];
        assert_eq!(other.download(&out)?, [4; 1000]);
    }
    Ok(())
}

/// Adds to one buffer's values and stores them in another, on one of several streams.
#[derive(Clone, Copy)]
struct Step {
    stream: usize,
    from: usize,
    to: usize,
    amount: i32,
    is_slow: bool,
}

impl Step {
    fn random(random: &mut fastrand::Rng) -> Self {
        let from = random.usize(..5);
        Self {
            stream: random.usize(..3),
            from,
            to: (from + random.usize(1..5)) % 5,
            amount: random.i32(1..1000),
            is_slow: random.bool(),
        }
    }

    fn queue(self, streams: &[Stream], buffers: &mut [Buffer<i32>]) -> Result<()> {
        let [from, to] = buffers.get_disjoint_mut([self.from, self.to]).unwrap();
        streams[self.stream].launch(AddLate {
            cycles: if self.is_slow { LATE / 10 } else { 0 },
            ..add_late(self.amount, from.view(), to.view_mut())
        })
    }

    fn model(self, values: &mut [i32; 5]) {
        values[self.to] = values[self.from] + self.amount;
    }
}

#[test]
fn random_graphs_of_several_streams_agree_with_a_sequential_model() -> Result<()> {
    let (gpu, stream) = open()?;
    let streams = [stream.clone(), gpu.stream()?, gpu.stream()?];
    for seed in 0..20 {
        let random = &mut fastrand::Rng::with_seed(seed);
        let mut buffers = Result::<Vec<_>>::from_iter((0..5).map(|_| stream.zeros(1)))?;
        let steps = Vec::from_iter((0..12).map(|_| Step::random(random)));
        let ((), mut graph) = gpu.graph(|it| {
            let forks = [it.clone(), it.fork()?, it.fork()?];
            steps
                .iter()
                .try_for_each(|step| step.queue(&forks, &mut buffers))
        })?;
        let mut values = [0; 5];
        for _ in 0..6 {
            let direct = Step::random(random);
            direct.queue(&streams, &mut buffers)?;
            streams[random.usize(..3)].replay(&mut graph, &mut buffers)?;
            [direct]
                .iter()
                .chain(&steps)
                .for_each(|it| it.model(&mut values));
        }
        for (buffer, value) in buffers.iter().zip(values) {
            assert_eq!(stream.download(buffer)?, [value], "seed {seed}");
        }
    }
    Ok(())
}

#[test]
fn special_launches_keep_their_attributes() -> Result<()> {
    let (gpu, stream) = open()?;
    let (mut arrived, mut seen, mut sizes) = (stream.zeros(1)?, stream.zeros(8)?, stream.zeros(4)?);
    let ((), mut graph) = gpu.graph(|it| {
        it.fill_zero(&mut arrived)?;
        it.launch(CountBlocks {
            arrived: arrived.view_mut(),
            seen: seen.view_mut(),
        })?;
        let sizes = sizes.view_mut();
        // SAFETY: each of four blocks writes its own element.
        unsafe { it.assume_replayable(|| it.launch_unchecked(Shape::new(4, 1), Paired { sizes })) }
    })?;
    for _ in 0..2 {
        stream.replay(&mut graph, (&mut arrived, &mut seen, &mut sizes))?;
        assert_eq!(stream.download(&seen)?, [8; 8]);
    }
    assert_eq!(stream.download(&sizes)?, [2; 4]);
    Ok(())
}

#[test]
fn a_dynamic_kernel_is_lent_as_a_buffer_is() -> Result<()> {
    let (gpu, stream) = open()?;
    let (x, mut y, info) = (
        stream.upload(&[2.0_f32])?,
        stream.zeros::<f32>(1)?,
        Saxpy::info(),
    );
    // SAFETY: the build made the bytes.
    let kernel = unsafe { DynamicKernel::new("k", info.module().fatbinary(), info.symbols()[0]) }?;
    // SAFETY: these are its parameters, and it touches one element of each.
    let ((), mut graph) = gpu.graph(|it| unsafe {
        it.assume_replayable(|| {
            it.launch_dynamic(
                &kernel,
                Shape::new(1, 1),
                &[&1, &3.0_f32, &x.view(), &y.view_mut()],
            )
        })
    })?;
    assert!(stream.replay(&mut graph, (&x, &mut y)).is_err());
    stream.replay(&mut graph, (&x, &mut y, &kernel))?;
    drop(kernel);
    assert_eq!(stream.download(&y)?, [6.0]);
    Ok(())
}

mod with_the_whole_gpu {
    use super::*;

    #[test]
    fn forks_overlap_in_a_replay() {
        alone(|| {
            let (gpu, stream) = open()?;
            let mut met = [stream.zeros(1)?, stream.zeros(1)?];
            let ((), mut graph) = gpu.graph(|it| {
                let streams = [it.clone(), it.fork()?];
                let mut both = streams.iter().zip(&mut met);
                both.try_for_each(|(it, met)| {
                    it.launch(Meet {
                        cycles: 500 * LATE,
                        met: met.view_mut(),
                    })
                })
            })?;
            stream.replay(&mut graph, &mut met)?;
            assert_eq!(
                [stream.download(&met[0])?, stream.download(&met[1])?],
                [[1], [1]]
            );
            Ok(())
        });
    }

    #[test]
    fn each_witness_counts_replayed_kernels_by_identity() {
        alone(|| {
            let (gpu, stream) = open()?;
            let (x, mut y, mut filled) = (stream.zeros(8)?, stream.zeros(8)?, stream.zeros(8)?);
            let ((), mut graph) = gpu.graph(|it| {
                it.launch(saxpy(&x, &mut y))?;
                it.launch(saxpy(&x, &mut y))?;
                it.fill_zero(&mut y)?;
                let (x, y) = (x.view(), y.view_mut());
                let namesake = namesakes::saxpy::Saxpy { n: 8, a: 1.0, x, y };
                // SAFETY: both touch eight elements, whatever those hold.
                unsafe {
                    it.assume_replayable(|| {
                        it.launch_unchecked(Shape::new(1, 8), namesake)?;
                        it.call(&launchers::LIBRARY, |call| {
                            launchers::fill(call.output(&mut filled)?, 8, 7, call.stream());
                            Ok(())
                        })
                    })
                }
            })?;
            assert_eq!(stream.download(&filled)?, [0; 8], "recording runs nothing");
            for witness in [Witness::Driver, Witness::Cupti] {
                let mut replay = |_| stream.replay(&mut graph, (&x, &mut y, &mut filled));
                let verifier = gpu.verifier().witness(witness);
                let ((), report) = verifier.run(|| (0..50).try_for_each(&mut replay))?;
                assert_eq!(report.launches::<Saxpy>(), 100, "{report}");
                assert_eq!(report.launches::<namesakes::saxpy::Saxpy>(), 50, "{report}");
                assert_eq!(report.launches_named("fill_late")?, 50, "{report}");
                assert_eq!(report.kernels().len(), 3, "{report}");
                assert!(report.image::<Saxpy>().is_some());
            }
            assert_eq!(stream.download(&filled)?, [7; 8]);
            Ok(())
        });
    }

    #[test]
    fn a_launcher_that_ignores_the_stream_fails_the_recording() {
        alone(|| {
            let (gpu, stream) = open()?;
            let mut values = stream.zeros(8)?;
            // SAFETY: it sets eight values.
            let recorded = gpu.graph(|it| unsafe {
                it.assume_replayable(|| {
                    it.call(&launchers::LIBRARY, |call| {
                        launchers::fill(call.output(&mut values)?, 8, 7, std::ptr::null_mut());
                        Ok(())
                    })
                })
            });
            let error = recorded.unwrap_err().to_string();
            assert!(error.contains("not being recorded"), "{error}");
            gpu.synchronize()?;
            assert_eq!(stream.download(&values)?, [0; 8], "it did not run");
            Ok(())
        });
    }

    #[test]
    fn a_launcher_can_allocate_in_a_graph_and_a_spoilt_capture_is_an_error() {
        alone(|| {
            let (gpu, stream) = open()?;
            let mut values = stream.zeros(8)?;
            let mut record = |launcher: unsafe extern "C" fn(_, _, _, _)| {
                // SAFETY: each sets eight values.
                gpu.graph(|it| unsafe {
                    it.assume_replayable(|| {
                        it.call(&launchers::LIBRARY, |call| {
                            launcher(call.output(&mut values)?, 8, 7, call.stream());
                            Ok(())
                        })
                    })
                })
            };
            for _ in 0..20 {
                assert!(record(launchers::fill_and_wait).is_err());
            }
            let ((), mut graph) = record(launchers::fill_through_scratch)?;
            (0..3).try_for_each(|_| stream.replay(&mut graph, &mut values))?;
            assert_eq!(stream.download(&values)?, [7; 8]);
            Ok(())
        });
    }

    #[test]
    fn other_threads_do_not_spoil_a_recording() {
        alone(|| {
            let (gpu, stream) = open()?;
            let disturb = || {
                let (own, _pinned) = (gpu.stream()?, gpu.pinned::<u8>(1 << 20)?);
                let mut value = own.zeros(1)?;
                probes::ADDEND.set(&own, &3)?;
                gpu.verify(|| {
                    own.launch(AddConstant {
                        value: value.view_mut(),
                    })?;
                    own.call(&launchers::LIBRARY, |call| {
                        // SAFETY: it sets one value.
                        unsafe { launchers::fill(call.output(&mut value)?, 1, 7, call.stream()) };
                        Ok(())
                    })
                })?;
                gpu.trim().map(drop)
            };
            let (x, mut y) = (stream.upload(&[1.0])?, stream.zeros(1)?);
            let is_over = AtomicBool::new(false);
            thread::scope(|threads| {
                let all_the_time = threads.spawn(|| {
                    while !is_over.load(Relaxed) {
                        disturb()?;
                    }
                    Ok(())
                });
                let replayed = (0..10).try_for_each(|_| {
                    let ((), mut graph) = gpu.graph(|it| {
                        (0..49).try_for_each(|_| it.launch(saxpy(&x, &mut y)))?;
                        threads.spawn(disturb).join().unwrap()?;
                        // SAFETY: the kernel has a contract.
                        unsafe { it.assume_replayable(|| it.launch(saxpy(&x, &mut y))) }
                    })?;
                    stream.replay(&mut graph, (&x, &mut y))
                });
                is_over.store(true, Relaxed);
                replayed.and(all_the_time.join().unwrap())
            })?;
            assert_eq!(stream.download(&y)?, [500.0]);
            Ok(())
        });
    }
}
