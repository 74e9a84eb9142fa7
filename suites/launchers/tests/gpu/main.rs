//! Launchers on a real GPU.

mod empty;
mod linking;
mod order;
mod witnesses;

use fatbin::{Buffer, ErrorKind, Gpu, Library, Result, Stream};
use std::sync::RwLock;
use suite_launchers::{Launcher, careless, double_all, fill, fill_on_orin, linked, misbuilt};

/// Calls `launcher` with all of `out`, and the value 7.
fn call(
    stream: &Stream,
    library: &'static Library,
    launcher: Launcher,
    out: &mut Buffer<i32>,
) -> Result<()> {
    // CUDA forbids every thread the legacy stream while one captures a blocking stream.
    static TURN: RwLock<()> = RwLock::new(());
    let captures = std::ptr::fn_addr_eq(
        launcher,
        suite_launchers::add_by_per_thread_graph as Launcher,
    );
    let _turn = (
        captures.then(|| TURN.write()),
        (!captures).then(|| TURN.read()),
    );
    let threads = out.len() as i32;
    stream.call(library, |call| {
        // SAFETY: the launcher writes one element for each thread.
        unsafe { launcher(call.output(out)?, 7, threads, call.stream()) };
        Ok(())
    })
}

fn open() -> Result<(Gpu, Stream)> {
    let gpu = Gpu::open(0)?;
    gpu.stream().map(|stream| (gpu, stream))
}

#[test]
fn a_launcher_runs_in_order_and_is_seen() -> Result<()> {
    let (gpu, stream) = open()?;
    let mut out = stream.zeros(100)?;
    let ((), report) = gpu.verify(|| call(&stream, &careless::LIBRARY, fill, &mut out))?;
    assert!(report.ran_named("fill_kernel<int>")?, "{report}");
    let says_so = report
        .to_string()
        .contains("not checked, or only in part, in: fill_kernel<int>");
    let is_asked = std::env::var("FATBIN_DEBUG").is_ok_and(|it| it.contains("bounds"));
    assert_eq!(
        (report.kernels()[0].is_bounds_checked(), says_so),
        (false, is_asked)
    );
    assert_eq!(gpu.stream()?.download(&out)?, [7; 100]);
    Ok(())
}

#[test]
fn an_ignored_bad_configuration_is_an_error() -> Result<()> {
    let (_, stream) = open()?;
    let error = call(&stream, &careless::LIBRARY, fill, &mut stream.zeros(2048)?).unwrap_err();
    println!("{error}");
    assert!(
        matches!(error.kind(), ErrorKind::Launcher { .. }),
        "{error}"
    );
    call(&stream, &careless::LIBRARY, fill, &mut stream.zeros(8)?)
}

#[test]
fn an_ignored_lack_of_images_is_an_error() -> Result<()> {
    let (_, stream) = open()?;
    let mut out = stream.zeros(8)?;
    let error = call(&stream, &misbuilt::LIBRARY, fill_on_orin, &mut out).unwrap_err();
    println!("{error}");
    assert!(
        matches!(error.kind(), ErrorKind::Incompatible { .. }),
        "{error}"
    );
    assert!(error.to_string().contains("sm_87") && error.to_string().contains("FATBIN_ARCHS"));
    assert_eq!(stream.download(&out)?, [0; 8]);
    Ok(())
}

#[test]
fn linked_files_call_and_launch_each_other() -> Result<()> {
    let (gpu, stream) = open()?;
    let mut values = stream.upload(&[1, 2, 3])?;
    let ((), report) = gpu.verify(|| {
        stream.call(&linked::LIBRARY, |call| {
            // SAFETY: the buffer has the three values.
            unsafe { double_all(call.output(&mut values)?, 3, call.stream()) };
            Ok(())
        })
    })?;
    assert!(report.ran_named("parent")?, "{report}");
    assert_eq!(stream.download(&values)?, [2, 4, 6]);
    Ok(())
}
