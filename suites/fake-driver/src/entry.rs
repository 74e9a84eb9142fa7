//! The exported functions. Device memory is host memory, so copies work, though only
//! once they are waited for. Launches, and fills of more than a byte, do nothing.
#![allow(non_snake_case, reason = "the names are NVIDIA's")]

use crate::captures;
use crate::machine::{self, GPUS, Gpu};
use crate::pending::{self, Work};
use crate::streams;
use fatbin_arch::container::{Compression, Entry, Fatbinary};
use fatbin_arch::{CudaVersion, ImageKind, select};
use fatbin_sys::cuda::*;
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::slice;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

unsafe extern "C" {
    fn aligned_alloc(alignment: usize, bytes: usize) -> *mut u8;
    pub fn free(memory: *mut c_void);
}

/// Each function names as many of its leading parameters as it reads, which the C convention allows.
macro_rules! export {
    ($(fn $name:ident($($parameter:tt: $type:ty),*) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe, clippy::redundant_closure_call)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> CUresult {
            let result = (|| {
                machine::enter(stringify!($name))?;
                // SAFETY: callers keep to what NVIDIA documents for the real function.
                unsafe { $body };
                Ok(())
            })();
            result.err().unwrap_or(CUDA_SUCCESS)
        }
    )*};
}

thread_local! {
    /// A context is its GPU's index plus one.
    static CONTEXT: Cell<usize> = const { Cell::new(0) };
}

fn gpu(device: CUdevice) -> Result<&'static Gpu, CUresult> {
    GPUS.get(device as usize).ok_or(CUDA_ERROR_INVALID_DEVICE)
}

fn current() -> Result<&'static Gpu, CUresult> {
    GPUS.get(CONTEXT.get().wrapping_sub(1))
        .ok_or(CUDA_ERROR_INVALID_CONTEXT)
}

fn fail_if(condition: bool, code: CUresult) -> Result<(), CUresult> {
    if condition { Err(code) } else { Ok(()) }
}

/// A handle that is none of the default streams.
fn new_handle() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(0x100);
    NEXT.fetch_add(0x10, Relaxed)
}

fn allocate(bytes: usize) -> Result<*mut u8, CUresult> {
    fail_if(bytes > current()?.memory_bytes, CUDA_ERROR_OUT_OF_MEMORY)?;
    // SAFETY: the size is a multiple of the alignment.
    Ok(unsafe { aligned_alloc(512, bytes.next_multiple_of(512)) })
}

/// Stands for a module, and for each of its functions.
struct Loaded {
    /// `None` for a text of PTX.
    entry: Option<Entry<'static>>,
    context: usize,
}

fn load(fatbinary: &'static [u8]) -> Result<Loaded, CUresult> {
    let fatbinary = Fatbinary::parse(fatbinary).map_err(|_| CUDA_ERROR_INVALID_IMAGE)?;
    let image =
        select(fatbinary.images(), current()?.capability).ok_or(CUDA_ERROR_NO_BINARY_FOR_GPU)?;
    let entry = *fatbinary
        .entries
        .iter()
        .find(|entry| entry.image == image)
        .unwrap();
    let driver = CudaVersion::from_driver_number(machine::version());
    fail_if(
        entry.isa.is_some_and(|isa| isa.least_driver() > driver),
        CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
    )?;
    Ok(Loaded {
        entry: Some(entry),
        context: CONTEXT.get(),
    })
}

impl Loaded {
    /// A compressed image is taken to have every symbol.
    fn find(&self, symbol: &CStr) -> Result<(), CUresult> {
        let has_it = self.entry.is_none_or(|entry| {
            let mut places = entry.payload.windows(symbol.count_bytes());
            entry.compression != Compression::None || places.any(|it| it == symbol.to_bytes())
        });
        fail_if(!has_it, CUDA_ERROR_NOT_FOUND)
    }

    fn attribute(&self, attribute: CUfunction_attribute) -> Result<u32, CUresult> {
        Ok(match (attribute, self.entry.map(|it| it.image)) {
            (CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, _) => 1024,
            (CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, _) => 48 << 10,
            (CU_FUNC_ATTRIBUTE_BINARY_VERSION, Some(image)) if image.kind == ImageKind::Ptx => {
                current()?.capability.number()
            }
            (CU_FUNC_ATTRIBUTE_BINARY_VERSION | CU_FUNC_ATTRIBUTE_PTX_VERSION, Some(image)) => {
                image.arch.capability().number()
            }
            _ => 0,
        })
    }

    fn launch(&self, stream: usize) -> Result<(), CUresult> {
        fail_if(self.context != CONTEXT.get(), CUDA_ERROR_INVALID_HANDLE)?;
        queue(stream, None);
        Ok(())
    }
}

/// Gives a stream work, which may be on memory.
fn queue(stream: usize, work: Option<Work>) {
    if !captures::take_work(stream) {
        streams::add_work(stream);
        // SAFETY: callers of the driver lend it the memory.
        work.into_iter().for_each(|it| unsafe { pending::add(it) });
    }
}

fn wait_for_the_gpu() -> Result<(), CUresult> {
    captures::allow_wait()?;
    fail_if(captures::any_open(), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED)
}

/// The real driver's words for the codes that tests show.
fn describe(code: CUresult) -> Result<[&'static CStr; 2], CUresult> {
    Ok(match code {
        1 => [c"CUDA_ERROR_INVALID_VALUE", c"invalid argument"],
        2 => [c"CUDA_ERROR_OUT_OF_MEMORY", c"out of memory"],
        209 => [
            c"CUDA_ERROR_NO_BINARY_FOR_GPU",
            c"no kernel image is available for execution on the device",
        ],
        222 => [
            c"CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
            c"the provided PTX was compiled with an unsupported toolchain.",
        ],
        700 => [
            c"CUDA_ERROR_ILLEGAL_ADDRESS",
            c"an illegal memory access was encountered",
        ],
        701 => [
            c"CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES",
            c"too many resources requested for launch",
        ],
        803 => [
            c"CUDA_ERROR_SYSTEM_DRIVER_MISMATCH",
            c"system has unsupported display driver / cuda driver combination",
        ],
        _ => return Err(CUDA_ERROR_INVALID_VALUE),
    })
}

export! {
    fn cuInit() { fail_if(GPUS.is_empty(), CUDA_ERROR_NO_DEVICE)? }
    fn cuDriverGetVersion(version: *mut u32) { *version = machine::version() }
    fn cuGetErrorName(code: CUresult, text: *mut *const c_char) { *text = describe(code)?[0].as_ptr() }
    fn cuGetErrorString(code: CUresult, text: *mut *const c_char) { *text = describe(code)?[1].as_ptr() }

    fn cuDeviceGetCount(count: *mut i32) { *count = GPUS.len() as i32 }
    fn cuDeviceGet(device: *mut CUdevice, index: i32) { *device = gpu(index).map(|_| index)? }
    fn cuDeviceGetName(name: *mut u8, _: i32, device: CUdevice) {
        let text = format!("Fake GPU {}\0", gpu(device)?.capability);
        name.copy_from(text.as_ptr(), text.len());
    }
    fn cuDeviceGetAttribute(value: *mut u32, attribute: u32, device: CUdevice) { *value = machine::attribute(gpu(device)?, attribute) }
    fn cuDeviceGetUuid_v2(uuid: *mut [u8; 16], device: CUdevice) { *uuid = [0xF0 + device as u8; 16] }
    fn cuDeviceTotalMem_v2(bytes: *mut usize, device: CUdevice) { *bytes = gpu(device)?.memory_bytes }
    fn cuDeviceCanAccessPeer(can: *mut i32) { *can = 0 }
    fn cuDevicePrimaryCtxRetain(context: *mut usize, device: CUdevice) { *context = device as usize + 1 }
    fn cuCtxGetCurrent(context: *mut usize) { *context = CONTEXT.get() }
    fn cuThreadExchangeStreamCaptureMode(mode: *mut u32) { *mode = captures::MODE.replace(*mode) }
    fn cuCtxSetCurrent(context: usize) { CONTEXT.set(context) }
    fn cuCtxSynchronize() { current()?; wait_for_the_gpu()?; pending::finish() }
    fn cuCtxGetStreamPriorityRange(lowest: *mut i32, highest: *mut i32) { (*lowest, *highest) = (0, -5) }

    fn cuModuleLoadData(module: *mut *mut Loaded, image: *const u8) {
        let bytes = || 16 + *image.add(8).cast::<usize>();
        let text = Loaded { entry: None, context: CONTEXT.get() };
        *module = Box::into_raw(Box::new(if *image == b'/' { text } else { load(slice::from_raw_parts(image, bytes()))? }));
    }
    fn cuModuleUnload(module: *mut Loaded) { drop(Box::from_raw(module)) }
    fn cuModuleGetFunction(function: *mut *const Loaded, module: *const Loaded, name: *const c_char) {
        (*module).find(CStr::from_ptr(name))?;
        *function = module;
    }
    fn cuModuleGetGlobal_v2(memory: *mut *mut u8, bytes: *mut usize, _: usize, name: *const c_char) {
        *bytes = machine::variable_bytes(&CStr::from_ptr(name).to_string_lossy()).ok_or(CUDA_ERROR_NOT_FOUND)?;
        *memory = allocate(*bytes)?;
    }
    fn cuFuncGetAttribute(value: *mut u32, attribute: u32, function: *const Loaded) { *value = (*function).attribute(attribute)? }
    fn cuFuncSetAttribute() {}
    fn cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks: *mut i32, _: usize, threads: i32) { *blocks = 2048 / threads }
    fn cuOccupancyMaxPotentialBlockSize(grid: *mut i32, block: *mut i32) { (*grid, *block) = (2, 1024) }
    fn cuLaunchKernel(function: *const Loaded, _: u32, _: u32, _: u32, _: u32, _: u32, _: u32, _: u32, stream: usize) { (*function).launch(stream)? }
    fn cuLaunchKernelEx(config: *const CUlaunchConfig, function: *const Loaded) { (*function).launch((*config).hStream.addr())? }

    fn cuCtxGetLimit(bytes: *mut usize) { *bytes = 1024 }
    fn cuCtxSetLimit() {}
    fn cuMemGetInfo_v2(unused: *mut usize, total: *mut usize) { (*unused, *total) = (current()?.memory_bytes, current()?.memory_bytes) }
    fn cuMemAlloc_v2(memory: *mut *mut u8, bytes: usize) { *memory = allocate(bytes)? }
    fn cuMemAllocFromPoolAsync(memory: *mut *mut u8, bytes: usize) { *memory = allocate(bytes)? }
    fn cuMemHostAlloc(memory: *mut *mut u8, bytes: usize) { *memory = allocate(bytes)? }
    fn cuMemFree_v2(memory: *mut c_void) { pending::add(Work::Free(memory)) }
    fn cuMemFreeAsync(memory: *mut c_void) { pending::add(Work::Free(memory)) }
    fn cuMemFreeHost(memory: *mut c_void) { wait_for_the_gpu()?; free(memory) }
    fn cuMemPoolCreate(pool: *mut usize) { *pool = new_handle() }
    fn cuMemPoolSetAttribute() {}
    fn cuMemPoolGetAttribute(_: usize, _: u32, bytes: *mut u64) { *bytes = 0 }
    fn cuMemPoolTrimTo() {}
    fn cuMemsetD8Async(to: *mut u8, value: u8, bytes: usize, stream: usize) { queue(stream, Some(Work::Fill { to, value, bytes })) }
    fn cuMemcpyHtoDAsync_v2(to: *mut u8, from: *const u8, bytes: usize, stream: usize) { queue(stream, Some(Work::Copy { from, to, bytes })) }
    fn cuMemcpyDtoHAsync_v2(to: *mut u8, from: *const u8, bytes: usize, stream: usize) { queue(stream, Some(Work::Copy { from, to, bytes })) }
    fn cuMemcpyPeerAsync(to: *mut u8, _: usize, from: *const u8, _: usize, bytes: usize, stream: usize) { queue(stream, Some(Work::Copy { from, to, bytes })) }
    fn cuMemcpyDtoDAsync_v2(to: *mut u8, from: *const u8, bytes: usize, stream: usize) { queue(stream, Some(Work::Copy { from, to, bytes })) }

    fn cuMemcpy3DAsync_v2(copy: *const CUDA_MEMCPY3D, stream: usize) { queue(stream, Some(Work::CopyRows(*copy))) }
    fn cuMemsetD16Async(_: usize, _: u16, _: usize, stream: usize) { queue(stream, None) }
    fn cuMemsetD32Async(_: usize, _: u32, _: usize, stream: usize) { queue(stream, None) }
    fn cuMemsetD2D8Async(_: usize, _: usize, _: u8, _: usize, _: usize, stream: usize) { queue(stream, None) }
    fn cuMemsetD2D16Async(_: usize, _: usize, _: u16, _: usize, _: usize, stream: usize) { queue(stream, None) }
    fn cuMemsetD2D32Async(_: usize, _: usize, _: u32, _: usize, _: usize, stream: usize) { queue(stream, None) }
    fn cuTexObjectCreate(texture: *mut usize) { *texture = current().map(|_| new_handle())? }
    fn cuTexObjectDestroy() {}
    fn cuTensorMapEncodeTiled() {}

    fn cuGraphCreate(graph: *mut usize) { *graph = new_handle() }
    fn cuGraphDestroy() {}
    fn cuStreamBeginCaptureToGraph(stream: usize) { captures::begin(stream) }
    fn cuStreamGetCaptureInfo_v3(stream: usize, _: usize, _: usize, _: usize, nodes: *mut *const usize, _: usize, count: *mut usize) { (*nodes, *count) = captures::tail(stream) }
    fn cuStreamEndCapture(stream: usize) { captures::end(stream) }
    fn cuGraphGetNodes(_: usize, _: usize, count: *mut usize) { *count = 0 }
    fn cuGraphNodeGetType() {}
    fn cuGraphKernelNodeGetParams_v2() {}
    fn cuFuncGetName() {}
    fn cuKernelGetName() {}
    fn cuGraphInstantiateWithFlags(graph: *mut usize) { *graph = new_handle() }
    fn cuGraphExecUpdate_v2() {}
    fn cuGraphExecDestroy() {}
    fn cuGraphLaunch(_: usize, stream: usize) { queue(stream, None) }

    fn cuStreamGetPriority(_: usize, level: *mut i32) { *level = 0 }
    fn cuStreamCreateWithPriority(stream: *mut usize) { *stream = current().map(|_| new_handle())? }
    fn cuStreamDestroy_v2() {}
    fn cuStreamSynchronize() { captures::allow_wait()?; pending::finish() }
    fn cuStreamQuery(stream: usize) { captures::allow_wait()?; fail_if(!streams::is_idle(stream), CUDA_ERROR_NOT_READY)? }
    fn cuStreamWaitEvent(stream: usize, event: usize) { streams::wait(stream, event) }
    fn cuStreamIsCapturing(stream: usize, status: *mut u32) { *status = machine::number("FAKE_CUDA_CAPTURING", captures::is_open(stream).into()) }
    fn cuEventCreate(event: *mut usize) { *event = current().map(|_| new_handle())? }
    fn cuEventDestroy_v2() {}
    fn cuEventRecord(event: usize, stream: usize) { streams::record(event, stream) }
    fn cuEventSynchronize(event: usize) { captures::allow_wait()?; while streams::is_held(event) { std::thread::yield_now() } pending::finish() }
    fn cuEventQuery(event: usize) { fail_if(streams::is_held(event), CUDA_ERROR_NOT_READY)?; pending::finish() }
    fn cuEventElapsedTime(milliseconds: *mut f32) { *milliseconds = 1.0 }

    fn cuptiGetResultString() {}
    fn cuptiSubscribe() {}
    fn cuptiUnsubscribe() {}
    fn cuptiEnableCallback() {}
    fn cuptiEnableDomain() {}
    fn cuptiGetCallbackName() {}
    fn cuptiActivitySetAttribute() {}
    fn cuptiActivityEnable() {}

    fn cuptiActivityRegisterCallbacks() {}
    fn cuptiActivityGetNextRecord() {}
    fn cuptiActivityFlushAll() {}
    fn cuptiActivityGetNumDroppedRecords(_: usize, _: u32, dropped: *mut usize) { *dropped = machine::number("FAKE_CUDA_DROPPED", 0) as usize }
}
