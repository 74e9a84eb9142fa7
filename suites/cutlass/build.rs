fn main() {
    println!("cargo::rerun-if-env-changed=CUTLASS");
    let cutlass = std::env::var("CUTLASS").expect("set CUTLASS as CONTRIBUTING.md says");
    fatbin_build::Build::new()
        .dir("cuda")
        .include(format!("{cutlass}/include"))
        .flag("--expt-relaxed-constexpr")
        .flag("-std=c++17")
        .constants("cuda/gemm.cu", ["THREADS", "SHARED_BYTES", "TILE"])
        .compile("kernels");
}
