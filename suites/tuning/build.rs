//! One old target keeps the build short; its PTX runs on every later GPU.

const VARIED: &str = "cuda/varied.cu";

fn main() {
    let mut build = fatbin_build::Build::new();
    build
        .file_with(VARIED, |file| file.only_archs("75"))
        .variants(VARIED, "EACH", [1, 2, 3])
        .variants(VARIED, "SIGN", [-1])
        .constants(VARIED, ["SPAN", "THREADS"]);
    if cfg!(feature = "gpu") {
        build.file("cuda/trials.cu");
    }
    build.compile("kernels");
}
