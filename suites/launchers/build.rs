//! Launchers that work, and launchers that are built to fail.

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
    // Each kernel has its body in one of these images.
    Build::new()
        .environment(Environment::process().with("FATBIN_ARCHS", "75,87-real,90a"))
        .dir("cuda/hollow")
        .library("hollow");
    Build::new()
        .environment(Environment::process().with("FATBIN_ARCHS", "75"))
        .dir("cuda/single")
        .file_with("cuda/single/orin.cu", |file| file.only_archs("87-real"))
        .allow_empty("spare")
        .library("single");
    Build::new()
        .dir("cuda/streams")
        .file_with("cuda/streams/per_thread.cu", |file| {
            file.flag("--default-stream=per-thread")
        })
        .library("streams");
    Build::new().dir("cuda/linked").rdc(true).library("linked");
    // With `link("cuda")`, a program may not start where there is no driver.
    if cfg!(feature = "gpu") {
        Build::new().dir("cuda/second").rdc(true).library("second");
        Build::new().dir("cuda/exported").library("exported");
        Build::new().dir("cuda/user").link("cuda").library("user");
    }
}
