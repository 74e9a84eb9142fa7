//! Assembles the PTX that `device/` compiles to.

fn main() {
    fatbin_build::Build::new()
        .ptx("device/affine.ptx")
        .min_arch(75)
        .compile("kernels");
}
