//! What the build says about kernels that are hard to bind.

use crate::assert_snapshot;
use crate::project::Project;
use fatbin_build::Build;

fn by_target(old: &str, new: &str, common: &str) -> String {
    format!("#if __CUDA_ARCH__ < 800\n{old}\n#else\n{new}\n#endif\n{common}")
}

#[test]
fn parameters_that_differ_between_targets_are_an_error() {
    let plain = "extern \"C\" __global__ void k(T x, T* out) { *out = x; }";
    let messages = [
        by_target("using T = float;", "using T = double;", plain),
        by_target("using T = float;", "using T = int;", plain),
        by_target(
            "struct T { int x[4]; };",
            "struct alignas(16) T { int x[4]; };",
            plain,
        ),
        by_target(
            "#define MORE",
            "#define MORE , int b",
            "extern \"C\" __global__ void k(int a MORE) {}",
        ),
        // The images cannot tell these apart: it takes a debug pass for each.
        by_target("struct T { int x; };", "struct T { float x; };", plain),
        by_target(
            "#define BOTH int a, int b",
            "#define BOTH int b, int a",
            "__global__ void k(BOTH) {}",
        ),
    ]
    .map(|source| {
        Project::new(&[("k.cu", &source)])
            .build("75,80")
            .unwrap_err()
    });
    assert_snapshot("layouts.txt", &(messages.join("\n\n") + "\n"));
}

#[test]
fn nothing_is_dropped_or_left_untyped_in_silence() {
    let project = Project::new(&[
        (
            "template.cu",
            "template <class T> __global__ void k(T* p) { *p = 1; }",
        ),
        (
            "variable.cu",
            r#"__device__ char v[__CUDA_ARCH__]; __global__ void k() { v[0] = 1; }
               struct S { int x; }; namespace n { extern "C" { __device__ S hidden; } }
               __device__ void f() { extern __shared__ S shared[]; shared[0].x = 1; }"#,
        ),
    ]);
    let built = project.build("75,80").unwrap();
    assert_snapshot("warnings.txt", &(built.warnings + "\n"));
}

#[test]
fn with_full_debugging_a_body_that_is_compiled_away_is_still_noticed() {
    let source = "struct Pair { int a, b; };
                  __device__ void work(int* out, Pair p) {\n#if __CUDA_ARCH__ >= 800\n*out = p.a;\n#endif\n}
                  __global__ void k(int* out, Pair p) { if (threadIdx.x < p.b) work(out, p); }";
    let project = Project::new(&[("k.cu", source)]);
    let environment = project.environment("75,80").with("FATBIN_DEBUG", "full");
    let rust = project
        .build_with(Build::new().environment(environment))
        .unwrap()
        .rust;
    assert!(
        rust.contains("Only some images have it: `sm_80, PTX compute_80`"),
        "{rust}"
    );
}

#[test]
fn an_empty_kernel_is_allowed_only_by_a_name_that_it_has() {
    let source = "namespace ops { __global__ void idle(int*) {} }";
    let project = Project::new(&[("k.cu", source)]);
    let build = |names: &[&str]| {
        let mut build = Build::new();
        names
            .iter()
            .fold(&mut build, |build, name| build.allow_empty(name));
        let built = project.build_with(build.environment(project.environment("75")));
        built.map(|built| built.rust.contains("empty in every image"))
    };
    assert_eq!(build(&[]), Ok(true));
    assert_eq!(build(&["ops::idle", "_ZN3ops4idleEPi"]), Ok(false));
    for wrong in ["idle", "ops::id", "ops", ""] {
        let refusal = build(&["ops::idle", wrong]).unwrap_err();
        assert!(
            refusal.contains(&format!("{wrong:?}) names no kernel")),
            "{refusal}"
        );
    }
}

#[test]
fn any_file_name_gives_a_module() {
    let kernel = "__global__ void k(int) {}";
    let names = [
        "2 Größe.cu",
        "mod/mod.cu",
        "self.cu",
        "f32.cu",
        "[x] <y>\u{202e}.cu",
    ];
    let project = Project::new(&names.map(|name| (name, kernel)));
    project.build("75").unwrap();
    let user = "pub use kernels::{_2_größe::K as A, r#mod::r#mod::K as B, self_::K as C, f32::K as D, x_y::K as E};";
    project.check(user).unwrap();
}

#[test]
fn two_files_cannot_be_one_module() {
    let project =
        Project::new(&["my-ops.cu", "my_ops.cu"].map(|name| (name, "__global__ void k() {}")));
    assert_snapshot("clash.txt", &(project.build("75").unwrap_err() + "\n"));
}
