pub fn kernels(targets: &[&str]) {
    // Without `debug(false)` a dev build would get -G.
    let mut build = cc::Build::new();
    build
        .cuda(true)
        .cudart("none")
        .debug(false)
        .warnings(false)
        .files(crate::sources());
    build
        .flags(crate::FLAGS)
        .flags(crate::gencodes(targets))
        .compile("kernels");
}
