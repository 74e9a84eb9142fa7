//! Values of every kind arrive intact, and every name launches the kernel that it should.

mod layouts;
mod meanings;
mod names;
mod padding;
mod pointers;
mod values;

use fatbin::abi::{KernelInfo, Param};
use fatbin::{DeviceData, Gpu, Kernel, Shape, Stream};
use std::ffi::{c_char, c_void, CString};
use std::{mem, ptr};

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

/// Where the driver finds the parameters of `kernel`, if this GPU's image has it. The runtime has
/// no need to ask that, so this calls the driver itself, in the current context.
fn params_from_driver(kernel: &KernelInfo) -> Option<Vec<Param>> {
    type Handle = *mut c_void;
    unsafe extern "C" {
        fn dlopen(file: *const c_char, flags: i32) -> Handle;
        fn dlsym(library: Handle, name: *const c_char) -> Handle;
    }
    macro_rules! succeeds {
        ($name:literal($($value:expr => $type:ty),*)) => {{
            const RTLD_NOW: i32 = 2;
            let found = dlsym(dlopen(c"libcuda.so.1".as_ptr(), RTLD_NOW), $name.as_ptr());
            let function: Option<unsafe extern "C" fn($($type),*) -> u32> = mem::transmute_copy(&found);
            function.expect("a driver for CUDA 12.4 or later")($($value),*) == 0
        }};
    }
    let (mut module, mut function) = (ptr::null_mut(), ptr::null_mut());
    let bytes = kernel.module().fatbinary().as_ptr();
    // SAFETY: these are the signatures in cuda.h, and the build made the bytes.
    unsafe {
        assert!(succeeds!(c"cuModuleLoadData"(&mut module => *mut Handle, bytes => *const u8)));
        let mut symbols = kernel.symbols().iter().map(|&it| CString::new(it).unwrap());
        symbols.find(|symbol| {
            succeeds!(c"cuModuleGetFunction"(&mut function => *mut Handle, module => Handle, symbol.as_ptr() => *const c_char))
        })?;
        // Asking for one too many is the only way to count them.
        let param = |index| {
            let (mut offset, mut size) = (0, 0);
            succeeds!(c"cuFuncGetParamInfo"(function => Handle, index => usize, &mut offset => *mut usize, &mut size => *mut usize))
                .then_some(Param { offset, size })
        };
        Some((0..).map_while(param).collect())
    }
}

#[test]
fn the_driver_agrees_with_every_signature() {
    let gpu = Gpu::open(0).unwrap();
    suite_bindings::load_all(&gpu).unwrap();
    // This makes the context current, even if other threads have loaded everything.
    gpu.free_memory().unwrap();
    let mut absent = Vec::new();
    for kernel in suite_bindings::KERNELS.iter().map(|info| info()) {
        let Some(driver) = params_from_driver(kernel) else {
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
