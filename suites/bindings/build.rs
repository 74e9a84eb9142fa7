//! One old target keeps the build short; its PTX runs on every later GPU.

#[path = "random/gpu_tests.rs"]
mod gpu_tests;
mod random;

const GENERICS: &str = "cuda/generics.cu";
const RECORDS: &str = "cuda/records.cu";

const INSTANCES: &str = "total<short>; total<double>; convert<int, float>; convert<float, int>; \
    measure<__half, 3, true>; measure<double, 1, false>; repeat<32>; repeat<-1>; \
    apply<Twice, unsigned char>; apply<Twice, double>; asked<double>; first<float>; \
    overloaded<float>; overloaded<double>; twin<long>; twin<long long>; \
    pass<unsigned char>; pass<double>; pass<bool>; pass<char>; pass<int*>";

const CONSTANTS: &str = "WARP THREADS LANES HALF tuning::stages tuning::is_fast SEED PI FLOOR \
    LETTER UNNAMED Side::Left Wide<short>::bytes";

fn main() {
    let mut build = fatbin_build::Build::new();
    for instance in INSTANCES.split("; ") {
        build.instantiate(GENERICS, instance);
    }
    build
        .dir("cuda")
        .archs("75")
        .instantiate("cuda/names.cu", "fill<short, -3>")
        .file_with("cuda/targets.cu", |file| file.only_archs("75,87-real"))
        .file_with(GENERICS, |file| file.only_archs("75"))
        .constants(GENERICS, CONSTANTS.split(' '))
        .family(GENERICS, "asked", ["asked"])
        .family(GENERICS, "add", ["add_f32", "add_i16", "add_f64"])
        .file_with(RECORDS, |file| file.only_archs("75"))
        .family(RECORDS, "last", ["last_f32", "last_f64"])
        .ptx("ptx/from_rust.ptx")
        .compile("kernels");

    if cfg!(feature = "gpu") {
        gpu_tests::write();
    }
}
