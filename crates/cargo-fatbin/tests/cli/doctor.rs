//! `doctor` and `devices` against a fake driver, which runs no kernel.

use crate::support::{Exits, Folder, data, hopper, toolkit};
use fake_driver::FakeDriver;

#[test]
fn a_driver_that_only_claims_success_does_not_pass() {
    let folder = Folder::new();
    folder.fatbin_on(hopper(), "doctor").exits(6).says(&[
        &format!("ok Toolkit CUDA {}", toolkit().version()),
        "ok C++ compiler",
        "(compute capability 9.0)",
        "ok Plan sm_90: this machine has",
        "ok Compile",
        "FAILED Run",
    ]);
}

#[test]
fn each_way_to_have_no_gpu_is_explained_and_the_compiler_still_checked() {
    let folder = Folder::new();
    let mut stub = folder.fatbin_on(FakeDriver::new().stub(), "doctor --json");
    let findings = stub
        .env("FATBIN_ARCHS", "90")
        .exits(4)
        .says(&["stub"])
        .json();
    let status = |subject: &str| {
        let mut findings = findings["findings"].as_array().unwrap().iter();
        findings
            .find(|finding| finding["subject"] == subject)
            .unwrap()["status"]
            .clone()
    };
    assert_eq!(
        ["Driver", "Compile", "Run"].map(status),
        ["failed", "ok", "failed"]
    );

    let mut hidden = folder.fatbin_on(hopper(), "devices");
    hidden
        .env("CUDA_VISIBLE_DEVICES", "")
        .exits(4)
        .says(&["CUDA_VISIBLE_DEVICES"]);
}

#[test]
fn one_run_shows_every_problem() {
    let folder = Folder::new();
    let mut doctor = folder.fatbin_on(FakeDriver::new().stub(), "doctor");
    let printed = doctor.env("NVCC", "/nowhere/nvcc").exits(3);
    printed.says(&[
        "FAILED Toolkit",
        "/nowhere/nvcc",
        "FAILED Driver",
        "no kernel was compiled",
    ]);

    let mut doctor = folder.fatbin_on(hopper(), "doctor");
    doctor
        .env("PATH", "/nowhere")
        .exits(3)
        .says(&["FAILED C++ compiler", "g++"]);
}

#[test]
fn a_plan_that_the_driver_cannot_load_is_explained() {
    let folder = Folder::new();
    let old_driver = FakeDriver::new().gpus(&["9.0"]).version(12000);
    let mut doctor = folder.fatbin_on(old_driver, "doctor");
    let printed = doctor.env("FATBIN_ARCHS", "80").exits(5);
    printed.says(&["PTX compute_80", "supports CUDA 12.0", "update the driver"]);
}

#[test]
fn a_file_is_checked_against_each_gpu_and_the_driver() {
    let folder = Folder::new();
    std::fs::copy(data("concat-zstd.fatbin"), folder.path("app")).unwrap();
    let doctor = |gpus: &[&str], version| {
        folder.fatbin_on(FakeDriver::new().gpus(gpus).version(version), "doctor app")
    };
    doctor(&["9.0", "12.0", "8.6"], 13050).exits(0).says(&[
        "GPU 0 can run sm_90a",
        "GPU 1 can run PTX compute_90 (compiled by the driver)",
        "GPU 2 can run sm_80\n warning Images 1 kernel of other images left out",
    ]);
    let turing = doctor(&["9.0", "7.5"], 13050).exits(5);
    assert_eq!(turing.err, include_str!("../data/no-image.txt"));
    doctor(&["12.0"], 13000)
        .exits(5)
        .says(&["CUDA 13.5", "supports CUDA 13.0", "code=sm_120"]);
    doctor(&["9.0"], 12040)
        .exits(5)
        .says(&["cargo fatbin setup 12.4"]);
    doctor(&["9.0"], 13050)
        .env("CUDA_FORCE_PTX_JIT", "1")
        .exits(0)
        .says(&["run PTX compute_90"]);
    folder
        .fatbin_on(hopper(), "doctor /bin/sh")
        .exits(8)
        .says(&["no CUDA kernels"]);
}

#[test]
fn machine_code_alone_needs_a_driver_of_its_toolkits_major_version() {
    let folder = Folder::new();
    folder.nvcc("-gencode=arch=compute_90,code=sm_90 -fatbin kernels.cu");
    let major = toolkit().version().major;
    let doctor =
        |major: u32| folder.fatbin_on(hopper().version(major * 1000), "doctor kernels.fatbin");
    doctor(major).exits(0);
    doctor(major - 1)
        .exits(5)
        .says(&[&format!("need a driver for CUDA {major}.0")]);
}

#[test]
fn devices_lists_each_gpu_as_text_and_as_json() {
    let folder = Folder::new();
    let driver = || FakeDriver::new().gpus(&["8.0", "8.6"]).version(12040);
    let report = folder.fatbin_on(driver(), "devices --json").exits(0).json();
    assert_eq!(report["driver"], "12.4");
    let of_each = |key: &str| [0, 1].map(|index| report["devices"][index][key].clone());
    assert_eq!(of_each("capability"), ["8.0", "8.6"]);
    assert_eq!(of_each("cores_per_multiprocessor"), [64, 128]);
    let text = folder.fatbin_on(driver(), "devices").exits(0);
    text.says(&["supports CUDA 12.4", "GPU 1: ", "Compute capability 8.6"]);
}
