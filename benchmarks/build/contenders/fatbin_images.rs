pub fn kernels(targets: &[&str]) {
    let mut build = fatbin_build::Build::new();
    crate::FLAGS
        .into_iter()
        .fold(build.dir("cuda").archs(targets.join(",")), |it, flag| {
            it.flag(flag)
        });
    build
        .fatbinaries(std::env::var("OUT_DIR").unwrap(), |_| ())
        .unwrap();
}
