//! Builds the launchers into a library, and declares them from their header.

fn main() {
    fatbin_build::Build::new()
        .dir("cuda")
        .header("cuda/api.h")
        .library("ops");
}
