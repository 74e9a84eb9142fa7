//! The right images, from the right files.

use crate::project::*;

#[test]
fn the_fatbinary_holds_the_plan() {
    let mut project = Project::with_a_kernel();
    project.set("FATBIN_ARCHS", "75,90a");
    let outcome = project.images();
    assert_eq!(
        images_in(&outcome.files[0]),
        ["sm_75", "sm_90a", "PTX compute_75", "PTX compute_90"]
    );
}

#[test]
fn files_of_one_name_become_two_modules() {
    let project = Project::new(&[
        ("cuda/a/k.cu", "__global__ void first(int*) {}"),
        ("cuda/b/k.cu", "__global__ void second(int*) {}"),
        ("cuda/b/.#k.cu", "an editor's lock file"),
        ("cuda/old/k.cu", "#error excluded"),
    ]);
    let outcome = project
        .build()
        .exclude(["old", "typo*"])
        .try_compile("kernels")
        .unwrap();
    assert!(holds(&outcome.files[0], "first") && holds(&outcome.files[1], "second"));
    assert_says(
        &project.read("target/out/kernels.rs"),
        &["mod a", "struct First", "mod b", "struct Second"],
    );
    assert_eq!(outcome.warnings, ["exclude(\"typo*\") matches nothing"]);

    let mut named = fatbin_build::Build::new();
    named
        .environment(project.environment.clone())
        .files(["cuda/a/k.cu", "cuda/b/k.cu"]);
    let files = project.try_images(&named).unwrap().files;
    assert!(files[0].ends_with("a/k.fatbin") && holds(&files[1], "second"));
    project.write("cuda/a/K.cu", KERNEL);
    assert_says(
        &project.refusal(&project.build()),
        &["cuda/a/K.cu and cuda/a/k.cu", "rename"],
    );
}

#[test]
fn flags_from_other_build_scripts_work() {
    let mut project = Project::new(&[("cuda/k.cpp", KERNEL)]);
    project.set("NVCC_APPEND_FLAGS", "--threads 4");
    let mut build = project.build();
    let flags = "-x cu -t0 -std=c++17 -O3 -Xcompiler -fPIC -U__CUDA_NO_HALF_OPERATORS__ \
                 -Xcicc -O3 -dopt=on -Werror all-warnings -Xfatbin=-compress=false -maxrregcount 64 \
                 -forward-unknown-to-host-compiler -Wall --restrict -lineinfo -src-in-ptx \
                 -noeh -nohdinitlist -nohdmoveforward -expt-relaxed-constexpr -extended-lambda -m64 \
                 -ftemplate-depth 900 -default-stream per-thread -use_fast_math -fmad=false -g -pg \
                 -keep-device-functions -Wreorder -no-err-no -diag-error 177 -brief-diag true \
                 -extra-device-vectorization -jtd 50 -ewp -Xcudafe --diag_suppress=1";
    for flag in flags.split(' ') {
        build.flag(flag);
    }
    if TOOLKIT.version().major >= 13 {
        build.flag("-Ofc=min").flag("-device-stack-protector=true");
    }
    let outcome = build.file("cuda/k.cpp").try_compile("kernels").unwrap();
    assert_eq!(outcome.warnings, [""; 0]);
    assert_says(&project.read("target/out/kernels.rs"), &["pub out: "]);
    project.write("cuda/k.cpp", "__global__ void edited(int* x) { *x = 2; }");
    assert!(holds(
        &project.try_images(&build).unwrap().files[0],
        "edited"
    ));
}

#[test]
fn a_file_can_have_its_own_targets_macros_and_instances() {
    let special = "static_assert(WIDTH == 8);\n\
                   template <class T> __global__ void fence(T*) { asm(\"wgmma.fence.sync.aligned;\"); }";
    let mut project = Project::new(&[
        ("cuda/k.cu", &format!("static_assert(WIDTH == 4);{KERNEL}")),
        ("cuda/w.cu", special),
    ]);
    project.set("FATBIN_ARCHS", "80");
    let mut build = project.build();
    build
        .define("WIDTH", "4")
        .instantiate("cuda/w.cu", "fence<float>");
    build.file_with("./cuda/w.cu", |file| file.define("WIDTH", "8"));
    assert_says(
        &project.refusal(&build),
        &["cuda/w.cu for sm_80", "wgmma.fence", "only_archs"],
    );

    let outcome = build
        .file_with("cuda/w.cu", |file| file.only_archs("90a"))
        .try_compile("kernels")
        .unwrap();
    assert_eq!(images_in(&outcome.files[0]), ["sm_80", "PTX compute_80"]);
    assert_eq!(images_in(&outcome.files[1]), ["sm_90a"]);
    assert_says(&project.read("target/out/kernels.rs"), &["_Z5fenceIfEvPT_"]);
}

#[test]
fn the_first_setting_that_is_set_decides() {
    let mut project = Project::with_a_kernel();
    project
        .set("FATBIN_ARCHS", "75")
        .set("CUDAARCHS", "80")
        .set("CUDA_COMPUTE_CAP", "86");
    project.set("TORCH_CUDA_ARCH_LIST", "9.0");
    for (expected, then_unset) in [
        (75, "FATBIN_ARCHS"),
        (80, "CUDAARCHS"),
        (86, "CUDA_COMPUTE_CAP"),
        (89, "-"),
    ] {
        assert_eq!(
            project.build().archs(89).plan().unwrap().lowest().number(),
            expected
        );
        project.set(then_unset, "");
    }
}

const PTX: &str = ".version 7.0\n.target sm_80\n.address_size 64\n\
                   .visible .entry store(.param .u64 p, .param .f32 v) {\n.reg .b64 %p; .reg .f32 %v;\n\
                   ld.param.u64 %p, [p]; ld.param.f32 %v, [v]; st.f32 [%p], %v; ret;\n}\n";

#[test]
fn ptx_is_assembled_and_is_its_own_fallback() {
    let mut project = Project::new(&[("k.ptx", &format!("\u{feff}{}", PTX.replace('\n', "\r\n")))]);
    let build = |project: &Project| {
        fatbin_build::Build::new()
            .environment(project.environment.clone())
            .ptx("k.ptx")
            .try_compile("kernels")
    };
    let outcome = build(project.set("FATBIN_ARCHS", "86,90")).unwrap();
    assert_eq!(
        images_in(&outcome.files[0]),
        ["sm_86", "sm_90", "PTX compute_80"]
    );
    assert_says(&project.read("target/out/kernels.rs"), &["struct Store"]);
    let refusal = build(project.set("FATBIN_ARCHS", "75"))
        .unwrap_err()
        .to_string();
    assert_says(&refusal, &["k.ptx is PTX for sm_80", "min_arch(80)"]);
    project.write(
        "k.ptx",
        PTX.replace("7.0", "8.0").replace("sm_80", "sm_90a"),
    );
    let outcome = build(project.set("FATBIN_ARCHS", "90a")).unwrap();
    assert_eq!(images_in(&outcome.files[0]), ["sm_90a", "PTX compute_90a"]);

    project.write("k.ptx", PTX.replace("ret;", "retire;"));
    let place = project.root.canonicalize().unwrap().join("k.ptx");
    assert_says(
        &build(&project).unwrap_err().to_string(),
        &[&format!("{}:6: error: ", place.display())],
    );
}

#[test]
fn separately_compiled_files_are_linked_into_one_module() {
    let mut project = Project::new(&[
        (
            "cuda/a.cu",
            "__device__ int helper(int);\n__global__ void caller(int* out) { *out = helper(*out); }",
        ),
        (
            "cuda/b.cu",
            "__device__ int helper(int x) { return x + 1; }",
        ),
    ]);
    project.set("FATBIN_ARCHS", "90-real");
    let outcome = project.build().rdc(true).try_compile("kernels").unwrap();
    assert_eq!(outcome.warnings, [""; 0]);
    assert_eq!(images_in(&outcome.files[0]), ["sm_90"]);
    assert_says(
        &project.read("target/out/kernels.rs"),
        &["mod linked", "struct Caller", "pub out:"],
    );
    assert_says(
        &project.refusal(project.build().rdc(true).exclude("b.cu")),
        &["link the device code", "helper"],
    );
    assert_says(&project.refusal(&project.build()), &["helper", "rdc(true)"]);

    let rust = project.read("target/out/kernels.rs");
    for mode in ["write", "check"] {
        let mut build = project.set("FATBIN_PREBUILT", mode).build();
        build.rdc(true).try_compile("kernels").unwrap();
        assert_eq!(project.read("target/out/kernels.rs"), rust);
    }
}
