//! Checks that `src/generated` is what bindgen makes of the CUDA 13.0 headers.
//!
//! To bind another entry point, add it here and run this test with `FATBIN_BLESS=1`.

use std::{env, fs, path::Path};

/// Every driver since CUDA 12.0 has these.
const DRIVER: &str = "
    cuInit cuDriverGetVersion cuGetErrorName cuGetErrorString
    cuDeviceGet cuDeviceGetCount cuDeviceGetName cuDeviceGetAttribute cuDeviceGetUuid_v2
    cuDeviceTotalMem_v2 cuDeviceCanAccessPeer cuDevicePrimaryCtxRetain
    cuCtxGetCurrent cuCtxSetCurrent cuThreadExchangeStreamCaptureMode
    cuCtxSynchronize cuCtxGetStreamPriorityRange cuCtxGetLimit cuCtxSetLimit
    cuModuleLoadData cuModuleUnload cuModuleGetFunction cuModuleGetGlobal_v2
    cuFuncGetAttribute cuFuncSetAttribute
    cuOccupancyMaxActiveBlocksPerMultiprocessor cuOccupancyMaxPotentialBlockSize
    cuLaunchKernel cuLaunchKernelEx
    cuMemGetInfo_v2 cuMemAlloc_v2 cuMemFree_v2 cuMemAllocFromPoolAsync cuMemFreeAsync
    cuMemPoolCreate cuMemPoolSetAttribute cuMemPoolGetAttribute cuMemPoolTrimTo
    cuMemHostAlloc cuMemFreeHost cuMemsetD8Async cuMemsetD16Async cuMemsetD32Async
    cuMemsetD2D8Async cuMemsetD2D16Async cuMemsetD2D32Async
    cuMemcpyHtoDAsync_v2 cuMemcpyDtoHAsync_v2 cuMemcpyDtoDAsync_v2 cuMemcpyPeerAsync
    cuMemcpy3DAsync_v2 cuTexObjectCreate cuTexObjectDestroy cuTensorMapEncodeTiled
    cuStreamCreateWithPriority cuStreamGetPriority
    cuStreamDestroy_v2 cuStreamSynchronize cuStreamQuery cuStreamWaitEvent
    cuStreamIsCapturing
    cuEventCreate cuEventDestroy_v2 cuEventRecord cuEventSynchronize cuEventQuery cuEventElapsedTime";
const DRIVER_TYPES: &str = "CUstream_flags CUevent_flags CUcomputemode";
const DRIVER_CONSTANTS: &str =
    "CU_MEMHOSTALLOC_PORTABLE|CU_TRSF_READ_AS_INTEGER|CU_TRSF_NORMALIZED_COORDINATES";

/// These need CUDA 12.3.
const GRAPHS: &str = "
    cuGraphCreate cuGraphDestroy
    cuStreamBeginCaptureToGraph cuStreamGetCaptureInfo_v3 cuStreamEndCapture
    cuGraphGetNodes cuGraphNodeGetType cuGraphKernelNodeGetParams_v2 cuFuncGetName cuKernelGetName
    cuGraphInstantiateWithFlags cuGraphExecUpdate_v2 cuGraphExecDestroy cuGraphLaunch";

const CUPTI: &str = "
    cuptiGetResultString cuptiSubscribe cuptiUnsubscribe cuptiGetCallbackName
    cuptiEnableCallback cuptiEnableDomain
    cuptiActivityEnable cuptiActivityRegisterCallbacks cuptiActivitySetAttribute
    cuptiActivityGetNextRecord cuptiActivityGetNumDroppedRecords cuptiActivityFlushAll";
/// The oldest record layouts: later ones only add fields after the ones that we read.
const CUPTI_TYPES: &str = "
    CUpti_CallbackData CUpti_ActivityFlag CUpti_ActivityMemcpyKind
    CUpti_ActivityKernel4 CUpti_ActivityMemcpy CUpti_ActivityMemset";

fn bindings(library: &str, functions: &str, types: &str) -> bindgen::Builder {
    let nvcc = env::var_os("NVCC").expect("set NVCC to the compiler of CUDA 13.0");
    let nvcc = fs::canonicalize(nvcc).expect("NVCC names a file");
    let toolkit = nvcc.ancestors().nth(2).expect("nvcc is in a bin folder");
    let any_of = |names: &str| names.split_whitespace().collect::<Vec<_>>().join("|");
    bindgen::builder()
        .header("tests/current/entry_points.h")
        .clang_arg(format!("-I{}/include", toolkit.display()))
        .clang_arg(format!("-I{}/extras/CUPTI/include", toolkit.display()))
        .rust_target("1.88".parse().unwrap())
        .rust_edition(bindgen::RustEdition::Edition2024)
        .dynamic_library_name(library)
        .dynamic_link_require_all(true)
        .wrap_unsafe_ops(true)
        .allowlist_function(any_of(functions))
        .allowlist_type(any_of(types))
        .prepend_enum_name(false)
        .generate_comments(false)
        .layout_tests(false)
        .derive_debug(false)
}

fn check(file: &str, builder: bindgen::Builder) {
    let expected = builder.generate().unwrap().to_string();
    let path = Path::new("src/generated").join(file);
    if env::var_os("FATBIN_BLESS").is_some() {
        fs::write(&path, &expected).unwrap();
    }
    // The first line names bindgen's version, which may move without changing anything.
    let found = fs::read_to_string(&path).unwrap();
    assert!(
        found.lines().skip(1).eq(expected.lines().skip(1)),
        "{} is out of date: run this test with FATBIN_BLESS=1",
        path.display()
    );
}

#[test]
fn generated_files_match_the_headers() {
    let driver = bindings("Driver", DRIVER, DRIVER_TYPES).allowlist_var(DRIVER_CONSTANTS);
    check("driver.rs", driver);

    let graphs = bindings("Graphs", GRAPHS, "CUstreamCaptureMode")
        .blocklist_type("CUresult|cudaError_enum|CUcontext|CUctx_st|CUstream|CUstream_st")
        .raw_line("use super::driver::{CUcontext, CUresult, CUstream};");
    check("graphs.rs", graphs);

    // The anonymous type is one byte of bit fields that we never read. Its accessors would double the file.
    let cupti = bindings("Cupti", CUPTI, CUPTI_TYPES)
        .blocklist_type("CUcontext|CUctx_st|CUpti_ActivityKernel4__bindgen_ty_1.*")
        .raw_line("use super::driver::CUcontext;")
        .raw_line("pub type CUpti_ActivityKernel4__bindgen_ty_1 = u8;");
    check("cupti.rs", cupti);
}
