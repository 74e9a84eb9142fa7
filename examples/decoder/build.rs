//! Compiles each kernel for both precisions, and hands Rust the sizes that the kernels fix.

fn main() {
    let (file, mut build) = ("cuda/decoder.cu", fatbin_build::Build::new());
    for kernel in ["embed", "normalize", "project", "attend"] {
        for element in ["float", "__nv_bfloat16"] {
            build.instantiate(file, &format!("{kernel}<{element}>"));
        }
    }
    build
        .file(file)
        .constants(file, ["HEAD", "WARP", "EPSILON"])
        .compile("kernels");
}
