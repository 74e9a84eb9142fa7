//! One launcher twice, once for the wrong GPU, and a library of separately compiled files.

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
    Build::new().dir("cuda/linked").rdc(true).library("linked");
}
