fn main() {
    let mut build = fatbin_build::Build::new();
    for (tile, pad) in [16, 32, 64].into_iter().flat_map(|it| [(it, 0), (it, 1)]) {
        build.instantiate("cuda/transpose.cu", &format!("transpose<{tile}, {pad}>"));
    }
    build
        .variants("cuda/product.cu", "TILE", [32, 64, 128])
        .variants("cuda/product.cu", "DEPTH", [8, 16])
        .variants("cuda/product.cu", "EACH", [4, 8])
        .compile("kernels");
}
