//! The profilers' real output, replayed. The `gpu` module runs the real ones.

use crate::support::{Exits, Folder, data, hopper, path_with_fakes};
use fake_driver::FakeDriver;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

/// `./app` has images for capability 8.0 and up, from CUDA 13.5.
fn replay(folder: &Folder, driver: FakeDriver, options: &str, log: &str) -> Command {
    std::fs::copy(data("concat-lz4.fatbin"), folder.path("app")).unwrap();
    std::fs::set_permissions(folder.path("app"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut command = folder.fatbin_on(driver, &format!("profile {options} -- ./app"));
    command.env("PATH", path_with_fakes());
    command.env("REPLAY_LOG", data(&format!("recorded/{log}.ncu")));
    command
}

fn driver_log(name: &str) -> std::path::PathBuf {
    data(&format!("recorded/{name}.driver"))
}

#[test]
fn each_kernel_gets_a_table_in_nvprofs_names() {
    let folder = Folder::new();
    let printed = replay(&folder, hopper(), "", "all-metrics").exits(0);
    assert_eq!(printed.out, include_str!("../data/profile.txt"));
    printed.says(&["--clock-control none"]);
}

#[test]
fn every_listed_metric_is_measured_and_two_are_derived() {
    let folder = Folder::new();
    let list = folder.fatbin("profile --list --json").exits(0).json();
    let names = list["metrics"].as_array().unwrap().iter();
    let names: Vec<_> = names
        .map(|metric| metric["name"].as_str().unwrap())
        .collect();
    assert_eq!(names.len(), 16);

    let options = format!("--json --metrics {}", names.join(","));
    let report = replay(&folder, hopper(), &options, "all-metrics")
        .exits(0)
        .json();
    let average = |kernel: usize, name: &str| {
        let mut rows = report["kernels"][kernel]["metrics"]
            .as_array()
            .unwrap()
            .iter();
        rows.find(|row| row["name"] == name).unwrap()["avg"]
            .as_f64()
            .unwrap()
    };
    // No shared memory, a 32-way bank conflict, and no conflict.
    for name in ["load", "store"].map(|op| format!("shared_{op}_transactions_per_request")) {
        assert_eq!(
            [0, 1, 2].map(|kernel| average(kernel, &name)),
            [0.0, 32.0, 1.0]
        );
    }
}

#[test]
fn nsight_computes_own_names_pass_through() {
    let folder = Folder::new();
    let options =
        "--metrics sm__warps_active,launch__func_cache_config,regex:dram__bytes_read.sum$";
    replay(&folder, hopper(), options, "native-metrics")
        .exits(0)
        .says(&[
            "sm__warps_active.max 419582 warp",
            "launch__func_cache_config CachePreferNone",
            "dram__bytes_read.sum 8391680 byte",
        ]);
}

#[test]
fn an_unknown_metric_is_never_a_success() {
    let folder = Folder::new();
    let run = |metric: &str| replay(&folder, hopper(), metric, "unknown-metric").exits(2);
    run("--metrics bogus__metric.sum").says(&["no value for bogus__metric.sum"]);
    run("--metrics gld_eficiency").says(&["gld_eficiency", "--list"]);
}

#[test]
fn digits_in_groups_are_refused_rather_than_misread() {
    let folder = Folder::new();
    let log = std::fs::read_to_string(data("recorded/late-failure.ncu")).unwrap();
    for grouped in ["5.984", "5,984"] {
        folder.write("grouped", log.replace("5984", grouped));
        let mut profile = replay(&folder, hopper(), "", "no-launch");
        profile
            .env("REPLAY_LOG", folder.path("grouped"))
            .exits(1)
            .says(&["groups digits"]);
    }
}

#[test]
fn wrong_images_are_named_with_the_flags_that_fix_them() {
    let folder = Folder::new();
    let turing = || FakeDriver::new().gpus(&["7.5"]).version(13000);
    let cure = [
        "no image for this GPU",
        "-gencode=arch=compute_75,code=sm_75",
    ];
    // Drivers before CUDA 12.9 keep no log. A program that checks for errors also fails.
    replay(&folder, turing(), "", "no-launch")
        .exits(5)
        .says(&cure);
    replay(&folder, turing(), "", "crash")
        .env("REPLAY_EXIT", "1")
        .exits(5)
        .says(&cure);

    let old_driver = replay(&folder, hopper().version(12040), "", "no-cuda").exits(5);
    old_driver.says(&["only supports CUDA 12.4"]);
    let mut early_crash = replay(&folder, turing(), "", "no-cuda");
    early_crash
        .env("REPLAY_EXIT", "6")
        .exits(6)
        .says(&["before it used CUDA"]);

    let blackwell = FakeDriver::new().gpus(&["12.0"]).version(13000);
    let mut too_new = replay(&folder, blackwell, "", "no-launch");
    let too_new = too_new
        .env("REPLAY_DRIVER", driver_log("ptx-too-new"))
        .exits(5);
    too_new.says(&[
        "needs a driver for CUDA 13.5",
        "supports CUDA 13.0",
        "code=sm_120",
    ]);

    // The program's own images are fine here, so the kernels are in a library.
    let mut library = replay(&folder, hopper(), "", "no-launch");
    let library = library
        .env("REPLAY_DRIVER", driver_log("no-image"))
        .exits(5);
    library.says(&[
        "No device code available for GPU ISA 90",
        "doctor FILE",
        "code=sm_90",
    ]);
}

#[test]
fn the_other_reasons_for_no_kernel_are_told_apart() {
    let folder = Folder::new();
    for (options, log, exit, code, words) in [
        (
            "",
            "crash",
            "11",
            6,
            "failed (exit code or signal 11) before it launched one",
        ),
        (
            "",
            "kernel-fault",
            "9",
            6,
            "aos(int, P *) failed on the GPU",
        ),
        (
            "",
            "denied",
            "0",
            7,
            "NVreg_RestrictProfilingToAdminUsers=0",
        ),
        ("", "no-launch", "0", 8, "used CUDA, but launched no kernel"),
        ("", "no-cuda", "0", 8, "ended without using CUDA"),
        (
            "--kernel zzz",
            "filtered-out",
            "0",
            8,
            "the program launched aos, sh",
        ),
    ] {
        let mut profile = replay(&folder, hopper(), options, log);
        let printed = profile.env("REPLAY_EXIT", exit).exits(code);
        assert_eq!(printed.says(&[words]).out, "");
    }
    let mut refused = replay(&folder, hopper(), "", "no-launch");
    let refused = refused
        .env("REPLAY_DRIVER", driver_log("bad-block"))
        .exits(6);
    refused.says(&["the driver refused the launch", "(2048,1,1)"]);
    replay(&folder, FakeDriver::new().stub(), "", "no-launch")
        .exits(4)
        .says(&["stub"]);
}

#[test]
fn trouble_after_some_kernels_is_reported_with_their_tables() {
    let folder = Folder::new();
    let mut failing = replay(&folder, hopper(), "", "late-failure");
    failing
        .env("REPLAY_EXIT", "4")
        .exits(6)
        .says(&["duration", "after these kernels"]);
    let mut refused = replay(&folder, hopper(), "", "all-metrics");
    let refused = refused
        .env("REPLAY_DRIVER", driver_log("bad-block"))
        .exits(0);
    refused.says(&["warning: some kernels may not have run", "(2048,1,1)"]);
}

#[test]
fn a_timeline_has_a_summary_and_advice() {
    let folder = Folder::new();
    let trace = |trace: &str, code| {
        let mut profile = replay(&folder, hopper(), "--timeline -o kept.nsys-rep", "");
        profile.env("REPLAY_TRACE", trace).exits(code)
    };
    trace("raw", 1).says(&["libdw.so.1"]);
    trace("empty", 8).says(&["launched no kernel"]);
    trace("kernels", 0).says(&[
        "81.1% 7.26 us 2 3.63 us 2.24 us 5.02 us aos(int, P *)",
        "GPU Gaps",
    ]);
    let asked = std::fs::read_to_string(folder.path("kept.nsys-rep")).unwrap();
    assert!(asked.contains("--cuda-graph-trace=node"), "{asked}");
}

#[test]
fn cargo_builds_the_binary_or_example_to_profile() {
    let folder = Folder::new();
    folder.write(
        "Cargo.toml",
        "[package]\nname = 'one'\nedition = '2024'\n[workspace]",
    );
    folder.write("src/main.rs", "fn main() {}");
    folder.write("examples/two.rs", "fn main() {}");
    for (options, program) in [
        ("", "release/one"),
        ("--example two -- x", "examples/two x"),
    ] {
        let mut profile = folder.fatbin_on(hopper(), &format!("profile {options}"));
        profile
            .env("PATH", path_with_fakes())
            .env_remove("CARGO_TARGET_DIR");
        profile
            .env("REPLAY_LOG", data("recorded/all-metrics.ncu"))
            .exits(0)
            .says(&[program]);
    }
}
