//! Compiles `cuda/`, and generates a struct for each kernel.

fn main() {
    fatbin_build::Build::new().dir("cuda").compile("kernels");
}
