//! Compiles the files separately, and links their device code.

fn main() {
    fatbin_build::Build::new()
        .dir("cuda")
        .rdc(true)
        .compile("kernels");
}
