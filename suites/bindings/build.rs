//! One old target keeps the build short; its PTX runs on every later GPU.

#[path = "random/gpu_tests.rs"]
mod gpu_tests;
mod random;

fn main() {
    fatbin_build::Build::new()
        .dir("cuda")
        .archs("75")
        .instantiate("cuda/names.cu", "fill<short, -3>")
        .file_with("cuda/targets.cu", |file| file.only_archs("75,87-real"))
        .ptx("ptx/from_rust.ptx")
        .compile("kernels");

    if cfg!(feature = "gpu") {
        gpu_tests::write();
    }
}
