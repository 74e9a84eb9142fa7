//! Compiles the kernel of the pipeline, and the launcher that fills the weights.

use fatbin_build::Build;

fn main() {
    Build::new().file("cuda/dwell.cu").compile("kernels");
    Build::new().file("cuda/fill.cu").library("launchers");
}
