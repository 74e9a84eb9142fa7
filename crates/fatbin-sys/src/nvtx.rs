//! NVTX has no library. A profiler names one of its own in a variable, and that writes its
//! functions into a table of the program's.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::marker::PhantomData;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicPtr, Ordering::Acquire};
use std::{env, mem, ptr};

/// The numbers of `nvtxTypes.h`.
const CALLBACKS: u32 = 1;
const VERSION_INFO: u32 = 3;
const CORE: usize = 1;
const RANGE_PUSH_A: usize = 9;
const RANGE_POP: usize = 11;
/// How many functions each module has, with the unused first.
const MODULES: [usize; 7] = [0, 16, 9, 15, 7, 16, 7];

type Slot = AtomicPtr<c_void>;

static SLOTS: [[Slot; 16]; 7] = [const { [const { Slot::new(ptr::null_mut()) }; 16] }; 7];
/// For each module, the address of each slot, and then null.
static TABLES: LazyLock<[[Option<&Slot>; 17]; 7]> = LazyLock::new(|| {
    let slot = |module: usize, at| SLOTS[module][..MODULES[module]].get(at).filter(|_| at > 0);
    std::array::from_fn(|module| std::array::from_fn(|at| slot(module, at)))
});

#[repr(C)]
struct Callbacks {
    size: usize,
    table: extern "C" fn(c_uint, Option<&mut *const c_void>, Option<&mut c_uint>) -> c_int,
}

#[repr(C)]
struct VersionInfo {
    size: usize,
    version: u32,
    reserved: u32,
    set_tool_version: extern "C" fn(u32),
}

extern "C" fn export_table(id: u32) -> *const c_void {
    extern "C" fn ignore(_: u32) {}
    static FUNCTIONS: Callbacks = Callbacks {
        size: size_of::<Callbacks>(),
        table: function_table,
    };
    static VERSION: VersionInfo = VersionInfo {
        size: size_of::<VersionInfo>(),
        version: 3,
        reserved: 0,
        set_tool_version: ignore,
    };
    match id {
        CALLBACKS => (&raw const FUNCTIONS).cast(),
        VERSION_INFO => (&raw const VERSION).cast(),
        _ => ptr::null(),
    }
}

extern "C" fn function_table(
    module: c_uint,
    table: Option<&mut *const c_void>,
    size: Option<&mut c_uint>,
) -> c_int {
    let Some(&functions @ 1..) = MODULES.get(module as usize) else {
        return 0;
    };
    if let Some(table) = table {
        *table = TABLES[module as usize].as_ptr().cast();
    }
    if let Some(size) = size {
        *size = functions as c_uint;
    }
    1
}

/// A profiler that takes ranges.
#[derive(Debug)]
pub struct Listener {
    push: Push,
    pop: Pop,
}

type Push = unsafe extern "C" fn(*const c_char) -> c_int;
type Pop = unsafe extern "C" fn() -> c_int;

/// A range of one thread, which ends when this is dropped.
#[derive(Debug)]
pub struct Range(Pop, PhantomData<*const ()>);

/// The profiler that started this process, if one did.
#[inline]
pub fn listener() -> Option<&'static Listener> {
    static LISTENER: LazyLock<Option<Listener>> = LazyLock::new(attach);
    LISTENER.as_ref()
}

fn attach() -> Option<Listener> {
    type Initialize = unsafe extern "C" fn(extern "C" fn(u32) -> *const c_void) -> c_int;
    let path = env::var_os("NVTX_INJECTION64_PATH").filter(|path| !path.is_empty())?;
    // SAFETY: a library that is named there keeps to NVTX's protocol, and it is never unloaded.
    unsafe {
        let library = Box::leak(Box::new(libloading::Library::new(path).ok()?));
        let initialize = library
            .get::<Initialize>(b"InitializeInjectionNvtx2")
            .ok()?;
        (initialize(export_table) != 0).then_some(())?;
        let [push, pop] = [RANGE_PUSH_A, RANGE_POP].map(|at| SLOTS[CORE][at].load(Acquire));
        Some(Listener {
            push: mem::transmute::<*mut c_void, Option<Push>>(push)?,
            pop: mem::transmute::<*mut c_void, Option<Pop>>(pop)?,
        })
    }
}

impl Listener {
    /// Begins a range within those that this thread is in.
    pub fn push(&self, name: &CStr) -> Range {
        // SAFETY: the name ends in NUL, and the profiler copies it.
        unsafe { (self.push)(name.as_ptr()) };
        Range(self.pop, PhantomData)
    }
}

impl Drop for Range {
    fn drop(&mut self) {
        // SAFETY: takes no arguments.
        unsafe { (self.0)() };
    }
}
