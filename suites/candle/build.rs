fn main() {
    let (mut build, folder) = (fatbin_build::Build::new(), candle_source::folder());
    for name in ["uexp", "upowf"] {
        let kernels = ["f16", "bf16", "f32", "f64"].map(|suffix| format!("{name}_{suffix}"));
        build.family(folder.join("unary.cu"), name, kernels);
    }
    build
        .dir(&folder)
        .exclude(["moe", "mmq_gguf", "mmvq_gguf.cu"]) // host launchers, for `Build::library`
        .flag("--expt-relaxed-constexpr")
        .flag("-std=c++17")
        .archs("90")
        .compile("kernels");
}
