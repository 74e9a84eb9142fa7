fn main() {
    fatbin_build::Build::new().dir("cuda").compile("kernels");
}
