//! The runtime's refusals and their messages. A fake driver stands in, so no kernel runs here.
#![cfg(target_os = "linux")]

mod compiling;
mod contracts;
mod cost;
mod described;
mod drivers;
mod empty;
mod futures;
mod graphs;
mod guest;
mod images;
mod launchers;
mod launches;
mod lifetimes;
mod memory;
mod ordering;
#[path = "programs/require.rs"]
mod require;
mod services;
mod shapes;
mod verify;

use fake_driver::FakeDriver;
use fatbin::{Buffer, Gpu, Result, Stream};
use runtime_suite::kernels::saxpy::Saxpy;

/// Runs `test` with the first GPU of `machine`, and a stream.
fn on(machine: FakeDriver, test: impl FnOnce(&Gpu, &Stream) -> Result<()>) {
    machine.run(|| {
        let gpu = Gpu::open(0).unwrap();
        test(&gpu, &gpu.stream().unwrap()).unwrap();
    });
}

fn saxpy<'a>(x: &'a Buffer<f32>, y: &'a mut Buffer<f32>) -> Saxpy<'a> {
    Saxpy {
        n: x.len() as i32,
        a: 1.0,
        x: x.view(),
        y: y.view_mut(),
    }
}

fn launch_once(stream: &Stream) -> Result<()> {
    stream.launch(saxpy(&stream.zeros(1)?, &mut stream.zeros(1)?))
}

/// The message without its last line, after checking that this line blames a test.
#[track_caller]
fn message<T: std::fmt::Debug>(result: Result<T>) -> String {
    let error = result.unwrap_err();
    assert!(error.location().file().contains("tests/no_gpu/"), "{error}");
    assert!(error.to_string().ends_with(&error.location().to_string()));
    error.kind().to_string()
}
