//! Values of every kind arrive intact, and every name launches the kernel that it should.

mod driver;
mod generics;
mod layouts;
mod meanings;
mod names;
mod padding;
mod pointers;
mod records;
mod values;

use fatbin::abi::Param;
use fatbin::{DeviceData, Gpu, Kernel, Shape, Stream};

fn stream() -> Stream {
    Gpu::open(0).unwrap().stream().unwrap()
}

/// Launches one thread.
fn try_launch<K: Kernel>(stream: &Stream, kernel: K) -> fatbin::Result<()> {
    // SAFETY: each test passes buffers as long as what its kernel touches, and keeps them alive.
    unsafe { stream.launch_unchecked(Shape::new(1, 1), kernel) }
}

fn zeros<T: DeviceData>(stream: &Stream, length: usize) -> fatbin::Buffer<T> {
    stream.zeros(length).unwrap()
}

/// Launches a kernel whose first field is `out`, and compares what it wrote there.
macro_rules! assert_writes {
    ($stream:expr, $($kernel:ident)::+ { $($fields:tt)* }, $expected:expr) => {{
        let expected = $expected;
        let mut out = $crate::gpu::zeros(&$stream, expected.len());
        $crate::gpu::try_launch(&$stream, $($kernel)::+ { out: out.view_mut(), $($fields)* }).unwrap();
        assert_eq!($stream.download(&out).unwrap(), expected, stringify!($($kernel)::+));
    }};
}
use assert_writes;

#[test]
fn the_driver_agrees_with_every_signature() {
    let gpu = Gpu::open(0).unwrap();
    suite_bindings::load_all(&gpu).unwrap();
    // This makes the context current, even if other threads have loaded everything.
    gpu.free_memory().unwrap();
    let mut absent = Vec::new();
    for kernel in suite_bindings::KERNELS.iter().map(|info| info()) {
        let Some(driver) = driver::params(kernel) else {
            absent.push(kernel.name());
            continue;
        };
        let sizes = |list: &[Param]| list.iter().map(|p| p.size).collect::<Vec<_>>();
        assert_eq!(sizes(&driver), sizes(kernel.params()), "{}", kernel.name());
        if kernel.name() != "over_aligned" {
            assert_eq!(driver, kernel.params(), "{}", kernel.name());
        }
    }
    assert_eq!(absent, ["only_new"]);
}
