//! The tests assert which image runs, so each file has fixed targets, whatever the machine.

use fatbin_build::Build;

fn main() {
    let mut build = Build::new();
    for (file, targets) in [
        ("cuda/saxpy.cu", "75,90"),
        ("cuda/described.cu", "90"),
        ("cuda/guarded.cu", "75,90"),
        ("cuda/probes.cu", "90"),
        ("cuda/required.ptx", "90"),
        ("cuda/stubs.cu", "90"),
        ("cuda/turing.cu", "75-real"),
    ] {
        build.file_with(file, |file| file.only_archs(targets));
    }
    println!("cargo::rustc-check-cfg=cfg(has_block_size)");
    if build
        .plan()
        .is_ok_and(|plan| plan.toolkit().version().major >= 13)
    {
        println!("cargo::rustc-cfg=has_block_size");
        build.file_with("cuda/blocks.cu", |file| file.only_archs("90"));
        build.file_with("cuda/blocks_as_ptx.cu", |file| {
            file.only_archs("90-virtual")
        });
    }
    build.allow_empty("allowed").compile("kernels");

    Build::new()
        .file_with("cuda/stubs.cu", |file| file.only_archs("90").flag("-G"))
        .allow_empty("allowed<int>")
        .compile("debug_kernels");

    if cfg!(feature = "gpu") {
        Build::new()
            .file_with("cuda/saxpy.cu", |file| file.only_archs("90"))
            .compile("namesakes");
        Build::new()
            .file_with("cuda/hungry.cu", |file| file.only_archs("90"))
            .compile("hungry");
        Build::new()
            .file_with("host/launchers.cu", |file| file.only_archs("90"))
            .library("launchers");
    }
}
