//! The pretended machine, as the variables describe it.

use fatbin_arch::{Arch, Capability};
use fatbin_sys::cuda::*;
use std::collections::BTreeMap;
use std::env;
use std::fs::File;
use std::io::Write;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{LazyLock, Mutex};

pub struct Gpu {
    pub capability: Capability,
    pub multiprocessors: u32,
    pub memory_bytes: usize,
}

pub static GPUS: LazyLock<Vec<Gpu>> = LazyLock::new(|| {
    let all = env::var("FAKE_CUDA_GPUS").unwrap_or("9.0".into());
    let all: Vec<_> = all.split_terminator(',').collect();
    let visible = match env::var("CUDA_VISIBLE_DEVICES") {
        Ok(list) => list
            .split(',')
            .map_while(|index| all.get(index.parse::<usize>().ok()?).copied())
            .collect(),
        Err(_) => all,
    };
    let describe = |text: &str| {
        let mut parts = text.split('/');
        let capability = parts.next().unwrap().parse::<Arch>().unwrap().capability();
        let mut number = |default| parts.next().map_or(default, |part| part.parse().unwrap());
        Gpu {
            capability,
            multiprocessors: number(10),
            memory_bytes: (number(1024) as usize) << 20,
        }
    };
    visible.into_iter().map(describe).collect()
});

pub fn number(variable: &str, default: u32) -> u32 {
    env::var(variable).map_or(default, |text| text.parse().unwrap())
}

pub fn version() -> u32 {
    number("FAKE_CUDA_VERSION", 13050)
}

/// The value for `key` in a variable that holds a list of `key=value`.
fn listed(variable: &str, key: &str) -> Option<String> {
    let list = env::var(variable).ok()?;
    let mut pairs = list.split(',').filter_map(|pair| pair.split_once('='));
    let (_, value) = pairs.find(|&(name, _)| name == key || name == "*")?;
    Some(value.to_owned())
}

pub fn variable_bytes(name: &str) -> Option<usize> {
    listed("FAKE_CUDA_VARIABLES", name)?.parse().ok()
}

/// The code that this call of `function` is meant to fail with.
fn failure(function: &str) -> Option<CUresult> {
    static CALLS: Mutex<BTreeMap<String, u32>> = Mutex::new(BTreeMap::new());
    let failure = listed("FAKE_CUDA_FAIL", function)?;
    let Some((code, most)) = failure.split_once('x') else {
        return failure.parse().ok();
    };
    let mut calls = CALLS.lock().unwrap();
    let calls = calls.entry(function.to_owned()).or_default();
    *calls += 1;
    (*calls <= most.parse().unwrap()).then(|| code.parse().unwrap())
}

pub fn log(line: &str) {
    static FILE: LazyLock<Option<File>> = LazyLock::new(|| {
        File::options()
            .create(true)
            .append(true)
            .open(env::var_os(crate::LOG)?)
            .ok()
    });
    if let Some(mut file) = FILE.as_ref() {
        file.write_all(format!("{line}\n").as_bytes()).unwrap();
    }
}

/// Logs a call of `function`, and fails it if it is meant to fail.
pub fn enter(function: &str) -> Result<(), CUresult> {
    static CRASH: AtomicU32 = AtomicU32::new(CUDA_SUCCESS);
    log(function);
    if let Some(code) = failure(function) {
        if fatbin_sys::Code(code).is_fault() {
            CRASH.store(code, Relaxed);
        }
        return Err(code);
    }
    let needs_context = [
        "cuMem",
        "cuLaunch",
        "cuStream",
        "cuEvent",
        "cuModule",
        "cuCtxSync",
    ];
    match CRASH.load(Relaxed) {
        crash @ 1..
            if needs_context
                .iter()
                .any(|prefix| function.starts_with(prefix)) =>
        {
            Err(crash)
        }
        _ => Ok(()),
    }
}

pub fn attribute(gpu: &Gpu, attribute: CUdevice_attribute) -> u32 {
    if let Some(value) = listed("FAKE_CUDA_ATTRIBUTES", &attribute.to_string()) {
        return value.parse().unwrap();
    }
    match attribute {
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR => gpu.capability.major(),
        CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR => gpu.capability.minor(),
        CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT => gpu.multiprocessors,
        CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH => (gpu.capability.major() >= 9).into(),
        CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK
        | CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X
        | CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y => 1024,
        CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z => 64,
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X => i32::MAX as u32,
        CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y | CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z => 65535,
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK => 48 << 10,
        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN => 99 << 10,
        CU_DEVICE_ATTRIBUTE_WARP_SIZE | CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT => 32,
        CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT => 512,
        CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH
        | CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH
        | CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT
        | CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH => 65000,
        CU_DEVICE_ATTRIBUTE_CLOCK_RATE | CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE => 1_000_000,
        CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH => 256,
        CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH | CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED => 1,
        _ => 0,
    }
}
