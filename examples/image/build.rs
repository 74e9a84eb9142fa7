//! Compiles the kernels, and hands Rust the sizes that they fix.

fn main() {
    fatbin_build::Build::new()
        .file("cuda/image.cu")
        .min_arch(70) // for `__grid_constant__`
        .constants("cuda/image.cu", ["MAX_RADIUS", "TILE"])
        .compile("kernels");
}
