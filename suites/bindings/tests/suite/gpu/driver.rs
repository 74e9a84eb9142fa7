//! What the driver says of a kernel, for comparison with its bindings.

use fatbin::abi::{KernelInfo, Param};
use std::ffi::{c_char, c_void, CString};
use std::{mem, ptr};

/// Where the driver finds the parameters of `kernel`, if this GPU's image has it. The runtime has
/// no need to ask that, so this calls the driver itself, in the current context.
pub fn params(kernel: &KernelInfo) -> Option<Vec<Param>> {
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
        // Bounds checks add one of their own.
        let is_checked = option_env!("FATBIN_DEBUG").is_some_and(|it| it.contains("bounds"));
        let most = if is_checked {
            kernel.params().len()
        } else {
            usize::MAX
        };
        Some((0..most).map_while(param).collect())
    }
}
