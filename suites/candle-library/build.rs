fn main() {
    let source = candle_source::folder();
    let mut build = fatbin_build::Build::new();
    build.dir(source.join("moe")).dir(source.join("mmq_gguf"));
    build.file(source.join("mmvq_gguf.cu"));
    build.flag("--expt-relaxed-constexpr").flag("-std=c++17");
    build.min_arch(80).archs("90").library("candle");
}
