//! One old target keeps the build short; its PTX runs on every later GPU.

fn main() {
    fatbin_build::Build::new()
        .dir("cuda")
        .archs("75")
        .instantiate("cuda/names.cu", "fill<short, -3>")
        .file_with("cuda/targets.cu", |file| file.only_archs("75,87-real"))
        .ptx("ptx/from_rust.ptx")
        .compile("kernels");
}
