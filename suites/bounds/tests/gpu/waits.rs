//! Who is told of a bad access, and in what words.

use crate::{open, violation};
use fatbin::{Buffer, DynamicKernel, Kernel, Result, Shape, Stream};
use std::thread;
use suite_bounds::checked::seeded::{ContractOffByOne, OffByOneWrite};

/// Writes `y[1000]`, from thread 232 of block 3.
fn overrun(stream: &Stream, y: &mut Buffer<f32>) -> Result<()> {
    let (n, slip, x, y) = (1000, 1, fatbin::View::null(), y.view_mut());
    // SAFETY: the checks leave the bad access out.
    unsafe { stream.launch_unchecked(Shape::linear(1001)?, OffByOneWrite { n, slip, x, y }) }
}

#[test]
fn the_messages_say_what_where_and_what_next() -> Result<()> {
    let (_, stream) = open()?;
    overrun(&stream, &mut stream.zeros(1000)?)?;
    let error = stream.synchronize().unwrap_err();
    println!("{error}");
    let expected = format!(
        "the kernel wrote y[1000], and `y` has 1,000 elements
  at cuda/seeded.cu:13
  in block (3, 0, 0), thread (232, 0, 0) of the launch at {}
The access was left out, so the launch's results are wrong. The GPU is still usable.
Correct the index, or have the contract demand a longer view.
  for kernel `off_by_one_write`, at {}",
        violation(&error).launched_at,
        error.location()
    );
    assert_eq!(error.to_string(), expected);
    assert_eq!(
        (
            violation(&error).launched_at.file(),
            error.location().file()
        ),
        (file!(), file!())
    );

    let (x, mut y) = (stream.zeros(4096)?, stream.zeros(4096)?);
    let (n, slip, x, y) = (1024, 1, x.view(), y.view_mut());
    stream.launch(ContractOffByOne { n, slip, x, y })?;
    let message = stream.synchronize().unwrap_err().to_string();
    let expected =
        "the contract would accept a `y` of 1,023 elements, and the kernel wrote y[1023]";
    assert_eq!(message.lines().next(), Some(expected));
    Ok(())
}

#[test]
fn each_kind_of_wait_is_told_once() -> Result<()> {
    type Wait = fn(&Stream, &Buffer<f32>) -> Result<()>;
    fn block_on<T>(future: impl IntoFuture<Output = T>) -> T {
        let runtime = tokio::runtime::Builder::new_current_thread().build();
        runtime.unwrap().block_on(future.into_future())
    }
    let waits: [Wait; 11] = [
        |stream, _| stream.synchronize(),
        |stream, y| stream.download(y).map(drop),
        |stream, y| stream.download_into(y, &mut [0.0; 1000]),
        |stream, _| stream.upload(&[0]).map(drop),
        |stream, _| stream.record()?.synchronize(),
        |stream, _| stream.time(|| Ok(())).map(drop),
        |stream, _| {
            let event = stream.record()?;
            while !event.is_done()? {}
            Ok(())
        },
        |stream, y| {
            stream
                .download_async(y, stream.gpu().pinned(1000)?)?
                .wait()
                .map(drop)
        },
        |stream, y| block_on(stream.download_async(y, stream.gpu().pinned(1000)?)?).map(drop),
        |stream, _| block_on(stream.finished()),
        |stream, y| block_on(stream.downloaded(y)).map(drop),
    ];
    let (_, stream) = open()?;
    let mut y = stream.zeros(1000)?;
    for (index, wait) in waits.into_iter().enumerate() {
        overrun(&stream, &mut y)?;
        // On another thread, only the stream connects the wait with the launch.
        let waited = thread::scope(|threads| threads.spawn(|| wait(&stream, &y)).join().unwrap());
        let error = waited.expect_err(&format!("wait {index}"));
        assert_eq!(violation(&error).index, 1000);
        wait(&stream, &y)?;
    }
    Ok(())
}

#[test]
fn a_thread_is_told_on_any_stream_and_a_stranger_is_not() -> Result<()> {
    let (gpu, stream) = open()?;
    let (other, mut y) = (gpu.stream()?, stream.zeros(1000)?);
    overrun(&stream, &mut y)?;
    thread::scope(|threads| threads.spawn(|| other.download(&y)).join().unwrap())?;
    violation(&other.synchronize().unwrap_err());

    // A wait for the whole GPU is told of every thread's, and leaves them for their own streams.
    overrun(&stream, &mut y)?;
    violation(
        &thread::spawn(move || gpu.synchronize())
            .join()
            .unwrap()
            .unwrap_err(),
    );
    violation(&stream.synchronize().unwrap_err());
    Ok(())
}

#[test]
fn verify_fails_even_if_the_work_ignores_the_error() -> Result<()> {
    let (gpu, stream) = open()?;
    let mut y = stream.zeros(1000)?;
    violation(&gpu.verify(|| overrun(&stream, &mut y)).unwrap_err());
    let careless = || overrun(&stream, &mut y).map(|()| stream.synchronize().is_ok());
    violation(&gpu.verify(careless).unwrap_err());

    // A thread outside the check shares the stream, and its wait comes first.
    let stranger = || thread::scope(|threads| threads.spawn(|| stream.synchronize()).join());
    let overtaken = || overrun(&stream, &mut y).map(|()| stranger().unwrap().is_ok());
    violation(&gpu.verify(overtaken).unwrap_err());
    Ok(())
}

#[test]
fn each_replay_of_a_graph_is_checked() -> Result<()> {
    let (gpu, stream) = open()?;
    let (x, mut y) = (stream.zeros(4096)?, stream.zeros(4096)?);
    let mut record = |slip| {
        let (n, x, y) = (1024, x.view(), y.view_mut());
        gpu.graph(|stream| stream.launch(ContractOffByOne { n, slip, x, y }))
    };
    let (((), mut bad), ((), mut good)) = (record(1)?, record(0)?);
    for stream in [stream, gpu.stream()?, gpu.stream()?] {
        stream.replay(&mut bad, (&x, &mut y))?;
        let waited =
            thread::scope(|threads| threads.spawn(|| stream.synchronize()).join().unwrap());
        assert_eq!(violation(&waited.unwrap_err()).index, 1023);
        let ((), report) = gpu.verify(|| stream.replay(&mut good, (&x, &mut y)))?;
        assert!(report.kernels()[0].is_bounds_checked(), "{report}");
    }
    Ok(())
}

#[test]
fn a_dynamic_kernel_is_checked_and_millions_of_bad_threads_give_one_error() -> Result<()> {
    let ((_, stream), info) = (open()?, OffByOneWrite::info());
    let (mut y, n) = (stream.zeros::<f32>(10)?, 1_i32 << 22);
    // SAFETY: the build made the bytes, these are the parameters, and the checks guard the rest.
    unsafe {
        let kernel = DynamicKernel::new("seeded", info.module().fatbinary(), info.symbols()[0])?;
        stream.launch_dynamic(&kernel, Shape::linear(n)?, &[&n, &0, &0_u64, &y.view_mut()])?;
    }
    let error = stream.synchronize().unwrap_err();
    assert_eq!(violation(&error).argument.as_deref(), Some("argument3"));
    assert_eq!(stream.download(&y)?[9], 9.0);
    Ok(())
}
