//! A launcher that works, two that are built to fail, and separately compiled files.

use fatbin_build::{Build, Environment};

fn main() {
    Build::new()
        .dir("cuda/careless")
        .define("NAME", "fill")
        .library("careless");
    // Machine code for Jetson Orin runs on no other GPU, and every toolkit can make it.
    Build::new()
        .environment(Environment::process().with("FATBIN_ARCHS", "87-real"))
        .dir("cuda/careless")
        .define("NAME", "fill_on_orin")
        .library("misbuilt");
    // Other GPUs than Orin fall back to the PTX, in which the kernel has no body.
    Build::new()
        .environment(Environment::process().with("FATBIN_ARCHS", "75,87-real"))
        .dir("cuda/hollow")
        .library("hollow");
    Build::new().dir("cuda/linked").rdc(true).library("linked");
}
