fn main() {
    fatbin_build::Build::new()
        .dir(candle_source::folder())
        .exclude(["moe", "mmq_gguf", "mmvq_gguf.cu"]) // host launchers, for `Build::library`
        .flag("--expt-relaxed-constexpr")
        .flag("-std=c++17")
        .archs("90")
        .compile("kernels");
}
