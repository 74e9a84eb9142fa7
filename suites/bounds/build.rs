//! Builds every kernel twice, whatever `FATBIN_DEBUG` says.

use fatbin_build::{Build, Environment};

fn main() {
    // Checks need line information, so with it the two share all but their last step.
    for (name, mode) in [("checked", "bounds,lineinfo"), ("plain", "lineinfo")] {
        let environment = Environment::process().with("FATBIN_DEBUG", mode);
        let mut build = Build::new();
        build.environment(environment.with("FATBIN_ARCHS", "90"));
        build
            .clone()
            .file("cuda/seeded.cu")
            .file_with("cuda/right.cu", |file| file.only_archs("90-virtual"))
            .ptx("cuda/by_hand.ptx")
            .compile(name);
        let linked = format!("{name}_linked");
        build.dir("cuda/linked").rdc(true).compile(&linked);
    }
}
