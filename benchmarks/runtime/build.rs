//! Compiles the kernels of the pipeline and with a constant, and the launcher that fills the weights.

use fatbin_build::Build;

fn main() {
    Build::new()
        .file("cuda/dwell.cu")
        .file("cuda/scale.cu")
        .compile("kernels");
    Build::new().file("cuda/fill.cu").library("launchers");
}
