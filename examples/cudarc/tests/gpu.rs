//! The adapter keeps cudarc's ordering, and a captured launch has not run.

use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use cudarc::driver::{CudaContext, CudaStream};
use example_cudarc::{Collatz, collatz};
use fatbin::{ErrorKind, Gpu, Unverified, Witness};
use std::sync::{Arc, Mutex, MutexGuard};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Zero never reaches 1, so the kernel takes all these steps: long enough for unordered work to overtake it.
const SLOW: u32 = 500_000;

/// The tests take turns, since waiting for the whole GPU would ruin another's graph capture.
fn context() -> Result<(MutexGuard<'static, ()>, Arc<CudaContext>)> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
    Gpu::open(0)?;
    Ok((turn, CudaContext::new(0)?))
}

fn ours(stream: &Arc<CudaStream>) -> fatbin::Result<fatbin::cudarc::Stream> {
    // SAFETY: the test that captures keeps its memory until the graph has run.
    unsafe { fatbin::cudarc::Stream::new(stream) }
}

#[test]
fn cudarc_waits_for_our_launch_on_each_kind_of_stream() -> Result {
    let (_turn, context) = context()?;
    let reader = context.new_stream()?;
    for theirs in [
        context.new_stream()?,
        context.default_stream(),
        context.per_thread_stream(),
    ] {
        let (numbers, mut steps) = (reader.clone_htod(&[0, 27])?, reader.alloc_zeros(2)?);
        let stream = ours(&theirs)?;
        collatz(&stream, SLOW, &numbers, &mut steps)?;
        assert_eq!(reader.clone_dtoh(&steps)?, [SLOW, 111]);
        for witness in [Witness::Driver, Witness::Cupti] {
            let verifier = stream.gpu().verifier().witness(witness);
            verifier
                .run(|| collatz(&stream, SLOW, &numbers, &mut steps))?
                .1
                .assert_ran::<Collatz>();
        }
    }
    Ok(())
}

#[test]
fn lent_slices_stay_in_order_on_our_own_streams_and_beside_our_buffers() -> Result {
    let (_turn, context) = context()?;
    let (first, second) = (context.new_stream()?, context.new_stream()?);
    let (numbers, mut steps) = (first.clone_htod(&[0, 27])?, first.alloc_zeros(2)?);
    let mut again = first.alloc_zeros(3)?;
    collatz(&ours(&first)?, SLOW, &numbers, &mut steps)?;

    let stream = ours(&second)?;
    let own = stream.gpu().stream()?;
    let mut own_buffer = own.zeros(2)?;
    let mut tail = again.slice_mut(1..);
    stream.lend(|slices| {
        own.copy(slices.view(&steps)?, &mut own_buffer)?;
        let numbers = slices.view(&numbers)?;
        own.launch(Collatz {
            n: 2,
            limit: SLOW,
            numbers,
            steps: slices.view_mut(&mut tail)?,
        })
    })?;
    assert_eq!(first.clone_dtoh(&again)?, [0, SLOW, 111]);
    assert_eq!(own.download(&own_buffer)?, [SLOW, 111]);
    Ok(())
}

#[test]
fn a_captured_launch_has_not_run_until_the_graph_has() -> Result {
    let (_turn, context) = context()?;
    // SAFETY: there is one stream. cudarc's events from before a capture cannot be waited for in it.
    unsafe { context.disable_event_tracking() };
    let theirs = context.new_stream()?;
    let (numbers, mut steps) = (theirs.clone_htod(&[27])?, theirs.alloc_zeros(1)?);
    let stream = ours(&theirs)?;
    let gpu = stream.gpu();

    theirs.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL)?;
    let error = gpu
        .verify(|| collatz(&stream, 1000, &numbers, &mut steps))
        .unwrap_err();
    assert!(
        matches!(
            error.kind(),
            ErrorKind::Unverified(Unverified::NoKernelRan { captured: 1, .. })
        ),
        "{error}"
    );
    let graph = theirs
        .end_capture(CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH)?
        .unwrap();
    assert_eq!(theirs.clone_dtoh(&steps)?, [0]);

    let (launched, report) = gpu
        .verifier()
        .witness(Witness::Cupti)
        .run(|| Ok(graph.launch()))?;
    launched?;
    report.assert_ran::<Collatz>();
    assert_eq!(theirs.clone_dtoh(&steps)?, [111]);
    Ok(())
}

#[test]
fn another_context_is_refused() -> Result {
    let (_turn, primary) = context()?;
    let foreign = CudaContext::new_non_primary(0, 0)?.new_stream()?;
    assert!(matches!(
        ours(&foreign).unwrap_err().kind(),
        ErrorKind::ForeignContext
    ));
    let (numbers, mut steps) = (foreign.clone_htod(&[1])?, foreign.alloc_zeros(1)?);
    let error = collatz(&ours(&primary.new_stream()?)?, 1, &numbers, &mut steps).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::ForeignContext));
    Ok(())
}

#[test]
fn another_context_stays_current() -> Result {
    let (_turn, _primary) = context()?;
    let foreign = CudaContext::new_non_primary(0, 0)?;
    foreign.bind_to_thread()?;
    let gpu = Gpu::open(0)?;
    let stream = gpu.stream()?;
    let (numbers, mut steps) = (stream.upload(&[27])?, stream.zeros(1)?);
    let mut launch = |stream: &fatbin::Stream| {
        stream.launch(Collatz {
            n: 1,
            limit: 1000,
            numbers: numbers.view(),
            steps: steps.view_mut(),
        })
    };
    gpu.verify(|| launch(&stream.fork()?))?
        .1
        .assert_ran::<Collatz>();
    let ((), mut graph) = gpu.graph(&mut launch)?;
    stream.fill_zero(&mut steps)?;
    stream.replay(&mut graph, (&numbers, &mut steps))?;
    let copy = stream.download_async(&steps, gpu.pinned(1)?)?.wait()?;
    assert_eq!(copy[0], 111);
    drop((copy, graph, numbers, steps, stream));
    gpu.trim()?;
    let current = cudarc::driver::result::ctx::get_current()?;
    assert_eq!(current, Some(foreign.cu_ctx()));
    Ok(())
}
