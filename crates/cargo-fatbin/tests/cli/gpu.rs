//! These need a GPU, nvidia-smi and Nsight Compute, and fail without them.

use crate::support::{Exits, Folder};
use serde_json::Value;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Only one profiler can read a GPU's counters at a time.
fn alone() -> MutexGuard<'static, ()> {
    static GPU: Mutex<()> = Mutex::new(());
    GPU.lock().unwrap_or_else(PoisonError::into_inner)
}

fn first_gpu(folder: &Folder, options: &str) -> Value {
    let report = folder
        .fatbin(&format!("devices --json {options}"))
        .exits(0)
        .json();
    report["devices"][0].clone()
}

/// The 90 of sm_90.
fn arch(folder: &Folder) -> String {
    first_gpu(folder, "")["capability"]
        .as_str()
        .unwrap()
        .replace('.', "")
}

#[test]
fn doctor_passes_and_build_plans_for_this_gpu() {
    let folder = Folder::new();
    let arch = arch(&folder);
    folder
        .fatbin("doctor")
        .exits(0)
        .says(&[&format!("ran sm_{arch} and wrote the right values")]);
    let plan = folder.fatbin("build --dry-run").exits(0);
    plan.says(&[&format!("compute_{arch},code=sm_{arch}"), "code=compute_"]);
}

#[test]
fn devices_agrees_with_nvidia_smi() {
    let folder = Folder::new();
    let _alone = alone();
    let gpu = first_gpu(&folder, "--bandwidth");
    let text = |key: &str| gpu[key].as_str().unwrap().to_owned();
    let megahertz = |key: &str| (gpu[key].as_u64().unwrap() / 1000).to_string();
    let ours = [
        text("name"),
        text("capability"),
        text("pci"),
        megahertz("memory_clock_khz"),
    ];
    let query =
        "--query-gpu=name,compute_cap,pci.bus_id,clocks.max.memory --format=csv,noheader,nounits";
    let theirs = folder.run("nvidia-smi", &format!("--id={} {query}", text("uuid")));
    assert_eq!(theirs.trim_end(), ours.join(", "));

    let within = gpu["bandwidth"]["device_to_device"].as_f64().unwrap();
    assert!(0.0 < within && within <= gpu["peak_bytes_per_second"].as_f64().unwrap());
}

#[test]
fn a_program_for_another_gpu_is_diagnosed_and_the_flag_cures_it() {
    let folder = Folder::new();
    let arch = arch(&folder);
    let other = if arch == "90" { "80" } else { "90" };
    let wrong = format!("-gencode=arch=compute_{other},code=sm_{other} program.cu -o program");
    let flag = format!("-gencode=arch=compute_{arch},code=sm_{arch}");
    folder.nvcc(&wrong);
    folder.run(folder.path("program"), "");
    let _alone = alone();
    for command in [
        "doctor program",
        "profile -- ./program",
        "profile -- env ./program",
    ] {
        folder
            .fatbin(command)
            .exits(5)
            .says(&["no image for this GPU", &flag]);
    }
    folder.nvcc(&format!("{flag} {wrong}"));
    folder.fatbin("doctor program").exits(0);
    folder
        .fatbin("profile -- ./program")
        .exits(0)
        .says(&["gld_efficiency 12.5%"]);
}

#[test]
fn a_timeline_lists_the_kernels_of_a_graph() {
    let folder = Folder::new();
    folder.write(
        "graph.cu",
        "__global__ void replayed(int* out) { *out = 1; }
         int main() {
             int* out; cudaGraph_t graph; cudaGraphExec_t ready;
             cudaMalloc(&out, 4);
             cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
             replayed<<<1, 1, 0, cudaStreamPerThread>>>(out);
             cudaStreamEndCapture(cudaStreamPerThread, &graph);
             cudaGraphInstantiate(&ready, graph, 0);
             for (int i = 0; i < 3; i++) cudaGraphLaunch(ready, cudaStreamPerThread);
             return cudaDeviceSynchronize();
         }",
    );
    folder.nvcc(&format!("-arch=sm_{} graph.cu -o graph", arch(&folder)));
    let _alone = alone();
    let mut profile = folder.fatbin("profile --timeline --json -- ./graph");
    let kernel = &profile.exits(0).json()["kernels"][0];
    assert_eq!(kernel["name"], "replayed(int *)");
    assert_eq!(kernel["launches"], 3);
}

#[test]
fn profile_measures_every_metric_and_tells_failures_apart() {
    let folder = Folder::new();
    folder.nvcc(&format!("-arch=sm_{} program.cu -o program", arch(&folder)));
    let list = folder.fatbin("profile --list --json").exits(0).json();
    let names = list["metrics"].as_array().unwrap().iter();
    let names: Vec<_> = names
        .map(|metric| metric["name"].as_str().unwrap())
        .collect();
    let _alone = alone();
    let all = format!("profile --metrics {} -- ./program", names.join(","));
    folder
        .fatbin(&all)
        .exits(0)
        .says(&["shared_load_transactions_per_request 32 32 32"]);

    for (argument, code, words) in [
        ("idle", 8, "used CUDA, but launched no kernel"),
        ("fail", 6, "exit code or signal 3"),
        (
            "fault",
            6,
            "copy_every_eighth(const int *, int *) failed on the GPU",
        ),
    ] {
        folder
            .fatbin(&format!("profile -- ./program {argument}"))
            .exits(code)
            .says(&[words]);
    }
}
