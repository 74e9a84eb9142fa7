//! Host launchers, built into libraries and linked into real programs.

use crate::{cargo::Workspace, project::*};

/// Each crate has a template of the same name, which the linker would merge.
fn launcher(name: &str, value: u32) -> String {
    format!(
        "#include <string>\n\
         template <class T> __global__ void kernel(T* x) {{ *x = {value}; }}\n\
         template <class T> struct Launch {{\n\
             __attribute__((noinline)) Launch() : value({value}) {{ static int calls; calls++; kernel<T><<<1, 1>>>(nullptr); }}\n\
             int value;\n\
         }};\n\
         extern \"C\" int {name}() {{ return std::stoi(std::to_string(Launch<int>().value)); }}\n"
    )
}

fn calling(name: &str) -> String {
    format!(
        "extern \"C\" {{ fn {name}() -> i32; }}\npub fn run() -> i32 {{ unsafe {{ {name}() }} }}"
    )
}

#[test]
fn crates_run_their_own_code_or_fail_to_link() {
    let workspace = Workspace::new(&[
        ("crates/one/cuda/k.cu", &launcher("launch_one", 1)),
        ("crates/one/cuda/shared.h", "#define SHARED 40\n"),
        ("crates/one/src/lib.rs", &calling("launch_one")),
        ("crates/two/cuda/k.cu", &launcher("launch_two", 2)),
        (
            "crates/two/cuda/plain.c",
            "#include <shared.h>\nint from_c(void) { int class = SHARED; return class; }",
        ),
        (
            "crates/two/cuda/plain.cpp",
            "#include <cuda_runtime.h>\nextern \"C\" int from_c(); extern \"C\" int from_cpp() { int v; cudaRuntimeGetVersion(&v); return from_c() + 2; }",
        ),
        (
            "crates/two/src/lib.rs",
            &format!(
                "{}\npub mod plain {{ {} }}",
                calling("launch_two"),
                calling("from_cpp")
            ),
        ),
        (
            "crates/middle/src/lib.rs",
            "#[no_mangle] pub extern \"C\" fn all() -> i32 { one::run() * 1000 + two::run() * 100 + two::plain::run() }",
        ),
        (
            "crates/program/src/main.rs",
            "fn main() { println!(\"result {}\", middle::all()); }",
        ),
    ]);
    workspace.package("one", "links = \"one-ops\"", Some(".library(\"ops\")"));
    workspace.package(
        "two",
        "[dependencies]\none.path = \"../one\"",
        Some(".include_from(\"one-ops\").flag(\"-std=c++17\").library(\"ops\")"),
    );
    let both = "[lib]\ncrate-type = [\"rlib\", \"cdylib\"]\n[dependencies]\none.path = \"../one\"\ntwo.path = \"../two\"";
    workspace.package("middle", both, None);
    workspace.package(
        "program",
        "[dependencies]\nmiddle.path = \"../middle\"",
        None,
    );
    let said = workspace.succeed(&["run", "-p", "program"]);
    assert!(
        said.contains("result 1242") && !said.contains("warning"),
        "{said}"
    );

    workspace
        .project
        .write("crates/two/cuda/k.cu", launcher("launch_one", 2));
    workspace.project.write(
        "crates/two/src/lib.rs",
        format!("{}\npub use crate as plain;", calling("launch_one")),
    );
    let run = workspace.cargo(&["run", "-p", "program"]);
    assert!(
        !run.succeeded && run.said.contains("linking") && run.said.contains("launch_one"),
        "{}",
        run.said
    );
}

#[test]
fn a_shared_toolkit_library_is_found_and_loads_in_a_dependent() {
    let source =
        "extern \"C\" int version() { int v = 0; cudaRuntimeGetVersion(&v); return v / 1000; }";
    let workspace = Workspace::new(&[
        ("crates/dynamic/cuda/k.cu", source),
        ("crates/dynamic/src/lib.rs", &calling("version")),
        (
            "crates/dependent/src/main.rs",
            "fn main() { println!(\"CUDA {} {}\", dynamic::run(), std::fs::read_to_string(\"/proc/self/maps\").unwrap()); }",
        ),
    ]);
    workspace.package("dynamic", "", Some(".link(\"cudart\").library(\"ops\")"));
    workspace.package(
        "dependent",
        "[dependencies]\ndynamic.path = \"../dynamic\"",
        None,
    );
    assert_says(
        &workspace.succeed(&["run", "-p", "dependent"]),
        &[
            &format!("CUDA {} ", TOOLKIT.version().major),
            "libcudart.so",
        ],
    );
}

#[test]
fn objects_are_cached_and_follow_headers_that_only_the_host_reads() {
    let source = "#ifndef __CUDA_ARCH__\n#include \"host.h\"\nextern \"C\" int f() { return VALUE; }\n#endif\n";
    let project = Project::new(&[("cuda/k.cu", source), ("cuda/host.h", "#define VALUE 1\n")]);
    let build = || project.build().try_library("ops").unwrap();
    assert_eq!(compiled(&build()), ["k.cu object"]);
    project.write("cuda/host.h", "// a comment\n#define VALUE 1\n");
    project.write("cuda/k.cu", format!("// another\n{source}"));
    assert_eq!(compiled(&build()), [""; 0]);
    project.write("cuda/host.h", "#define VALUE 2\n");
    assert_eq!(compiled(&build()), ["k.cu object"]);
    let refusal = project
        .build()
        .link("cublast")
        .try_library("ops")
        .unwrap_err();
    assert_says(
        &refusal.to_string(),
        &["no library \"cublast\"", "searched: "],
    );
}

#[test]
fn a_kernel_that_is_empty_in_the_fallback_is_reported_and_listed() {
    let source = "extern \"C\" __global__ void special(int* x) {\n#ifdef __CUDA_ARCH_FEAT_SM90_ALL\n*x = 1;\n#endif\n}\n__global__ void idle() {}";
    let mut project = Project::new(&[("cuda/k.cu", source)]);
    let warnings = project
        .set("FATBIN_ARCHS", "90a")
        .build()
        .try_library("ops")
        .unwrap()
        .warnings;
    assert_says(
        &warnings[0],
        &["`special` is empty for target 90.", "__trap"],
    );
    let rust = project.read("target/out/ops.rs");
    assert!(
        rust.contains("symbol: \"special\"") && !rust.contains("idle"),
        "{rust}"
    );
}

#[cfg(not(feature = "bindgen"))]
#[test]
fn a_header_needs_the_bindgen_feature() {
    let refusal = Project::with_a_kernel()
        .build()
        .header("cuda/api.h")
        .try_library("ops")
        .unwrap_err();
    assert_says(&refusal.to_string(), &["features = [\"bindgen\"]"]);
}

#[cfg(feature = "bindgen")]
#[test]
fn definitions_are_held_to_the_header() {
    let header = "#pragma once\n#include <driver_types.h>\n#ifdef __cplusplus\nint mangled(float);\nextern \"C\" {\n#endif\n\
                  int scale(float a, cudaStream_t stream);\nint in_c(int);\n#ifdef __cplusplus\n}\n#endif\n";
    let good = "int scale(float, cudaStream_t) { return 0; }\nint mangled(float) { return 0; }";
    let project = Project::new(&[
        ("cuda/api (1).h", header),
        ("cuda/k.cu", good),
        ("cuda/c.c", "int in_c(int x) { return x; }"),
    ]);
    let build = || project.build().header("cuda/api (1).h").try_library("ops");
    build().unwrap();
    assert_says(
        &project.read("target/out/ops.rs"),
        &[
            "pub fn scale(a: f32, stream: cudaStream_t)",
            "pub fn mangled(",
        ],
    );

    let mut apart = project.build();
    apart
        .header("cuda/api (1).h")
        .file_with("cuda/k.cu", |file| file.define("scale", "other"));
    assert_says(
        &apart.try_library("ops").unwrap_err().to_string(),
        &["has its own scale"],
    );

    project.write("cuda/c.c", "int in_c(float x) { return x; }");
    assert_says(
        &build().unwrap_err().to_string(),
        &["cuda/c.c:1", "conflicting types"],
    );
    project.write(
        "cuda/k.cu",
        "extern \"C\" int scale(double, cudaStream_t) { return 0; }",
    );
    assert_says(
        &build().unwrap_err().to_string(),
        &["cuda/k.cu(1): error", "scale"],
    );
    project.write("cuda/k.cu", "int scale(double, cudaStream_t) { return 0; }");
    assert_says(
        &build().unwrap_err().to_string(),
        &["no source defines: _Z7mangledf, scale"],
    );
}

#[cfg(feature = "cross-tests")]
#[test]
fn a_cross_build_takes_its_compiler_and_layouts_from_the_target() {
    let source = "#ifndef __aarch64__\n#error not for Arm\n#endif\n__global__ void k(char letter, wchar_t wide, char* out) { *out = letter + wide; }\n\
                  template <class T> __attribute__((noinline)) T id(T x) { return x; }\nextern \"C\" int f(int x) { return id(x); }";
    let mut project = Project::new(&[("cuda/k.cu", source)]);
    project
        .set("HOST", "x86_64-unknown-linux-gnu")
        .set("TARGET", "aarch64-unknown-linux-gnu");
    project.build().try_compile("kernels").unwrap();
    assert_says(
        &project.read("target/out/kernels.rs"),
        &["pub letter: ::core::ffi::c_char", "pub wide: u32"],
    );
    let library = project.build().try_library("ops").unwrap();
    let header = succeed(
        std::process::Command::new("readelf")
            .arg("-h")
            .arg(&library.files[0]),
    );
    assert_says(&header, &["AArch64"]);
}
