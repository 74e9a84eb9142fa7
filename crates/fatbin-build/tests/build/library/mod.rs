//! Host launchers, built into libraries and linked into real programs.

#[cfg(feature = "bindgen")]
mod headers;
mod linking;

use crate::{cargo::Workspace, project::*};
use std::process::Command;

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
    assert_eq!(compiled(&build()), ["k.cu object", "launch shim object"]);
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
fn empty_kernels_are_listed_for_the_shim_unless_they_are_allowed() {
    let source = "extern \"C\" __global__ void special(int* x) {\n#ifdef __CUDA_ARCH_FEAT_SM90_ALL\n*x = 1;\n#endif\n}\n\
                  extern \"C\" __global__ void nowhere(int*) {}\n__global__ void idle() {}";
    let mut project = Project::new(&[("cuda/k.cu", source)]);
    project.set("FATBIN_ARCHS", "90a");
    let outcome = project.build().try_library("ops").unwrap();
    assert_eq!(outcome.warnings, [""; 0]);
    let rust = project.read("target/out/ops.rs");
    assert_says(
        &rust,
        &["(\"special\", &[Image::sass(", "(\"nowhere\", &[])"],
    );
    assert!(!rust.contains("idle"), "{rust}");

    let allowing = |name| project.build().allow_empty(name).try_library("ops");
    allowing("nowhere").unwrap();
    assert!(!project.read("target/out/ops.rs").contains("nowhere"));
    let refusal = allowing("nowher").unwrap_err().to_string();
    assert_says(&refusal, &["names no kernel"]);
}

/// Links `libraries` into the C program `main`, as their directives say.
fn link_from_c(project: &Project, libraries: &[&fatbin_build::Outcome], main: &str) {
    project.write("main.c", main);
    let mut cc = Command::new("cc");
    cc.current_dir(&project.root).args(["main.c", "-o", "main"]);
    for directive in libraries.iter().flat_map(|it| &it.directives) {
        if let Some(folder) = directive.strip_prefix("rustc-link-search=native=") {
            cc.args(["-L", folder]);
        } else if let Some(name) = directive.strip_prefix("rustc-link-lib=static:+whole-archive=") {
            cc.arg(format!("-Wl,--whole-archive,-l{name},--no-whole-archive"));
        } else if let Some(name) = directive.strip_prefix("rustc-link-lib=") {
            cc.arg(format!("-l{name}"));
        }
    }
    succeed(&mut cc);
}

fn run_from_c(project: &Project, library: &fatbin_build::Outcome, main: &str) -> String {
    link_from_c(project, &[library], main);
    succeed(&mut Command::new(project.root.join("main")))
}

#[test]
fn every_kind_of_call_goes_through_the_shim_which_needs_no_rust() {
    let source = r#"
        #include <cuda.h>
        __global__ void kernel(int* x) { *x = 1; }
        extern "C" int all(int use) {
            if (!use) return 7;
            cudaLaunchConfig_t configuration = {};
            cudaGraphExec_t instance;
            cudaGraphNodeParams node = {};
            kernel<<<1, 1>>>(0);
            cudaLaunchKernelEx(&configuration, kernel, nullptr);
            cudaLaunchCooperativeKernel((void*)kernel, 1, 1, 0);
            cudaMemcpy(0, 0, 0, cudaMemcpyDefault);
            cudaMemset3DAsync({}, 0, {});
            cudaGraphNodeSetParams(0, &node);
            cudaGraphInstantiateWithParams(&instance, 0, 0);
            cudaGraphExecUpdate(instance, 0, 0);
            cudaGraphNodeSetEnabled(instance, 0, 0);
            return cudaGraphLaunch(instance, 0);
        }"#;
    let project = Project::new(&[("cuda/k.cu", source)]);
    let mut build = project.build();
    let library = build.flag("--default-stream=per-thread").try_library("ops");
    let library = library.unwrap();
    let symbols = succeed(Command::new("nm").arg("-u").arg(&library.files[0]));
    let (users, shims) = symbols.split_once("file1.o").unwrap();
    let names = [
        "cudaLaunch",
        "cudaMemcpy",
        "cudaMemset",
        "cudaGraph",
        "__cudaRegisterFunction",
    ];
    for name in names.map(|name| format!("U {name}")) {
        assert!(!users.contains(&name) && shims.contains(&name), "{symbols}");
    }
    assert!(!users.contains("U __cudaLaunch"), "{symbols}");
    let main = "#include <stdio.h>\nint all(int);\nint main() { printf(\"%d\", all(0)); }";
    assert_eq!(run_from_c(&project, &library, main), "7");
}

/// It declares the stream as <iostream> does from gcc 13 on: with nothing that constructs it.
#[test]
fn the_standard_streams_work_with_an_older_cpp_runtime() {
    let source = "#include <ostream>\nnamespace std { extern ostream cout; }\n\
                  static int early = (std::cout << 4, 2);\n\
                  extern \"C\" void greet() { std::cout << early << std::flush; }";
    let project = Project::new(&[("cuda/greet.cpp", source)]);
    let library = project.build().try_library("ops").unwrap();
    let main = "void greet(void);\nint main() { greet(); }";
    assert_eq!(run_from_c(&project, &library, main), "42");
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
    let refusal = project.build().try_library("ops").unwrap_err().to_string();
    assert_says(&refusal, &["\"cudart_static\" for aarch64", "RUSTFLAGS"]);

    project.write("arm/runtime.c", "int cudaGetLastError(void) { return 0; }");
    let folder = project.root.join("arm");
    let script = "aarch64-linux-gnu-gcc -c runtime.c; ar crs libcudart_static.a runtime.o";
    succeed(
        Command::new("sh")
            .args(["-ec", script])
            .current_dir(&folder),
    );
    project.set(
        "CARGO_ENCODED_RUSTFLAGS",
        format!("-L\x1f{}", folder.display()),
    );
    let library = project.build().try_library("ops").unwrap();
    let searched = library.directives.join("\n");
    assert_says(&searched, &[&format!("native={}", folder.display())]);
    assert!(!searched.contains("cu13/lib"), "{searched}");
    let header = succeed(Command::new("readelf").arg("-h").arg(&library.files[0]));
    assert!(
        header.contains("AArch64") && !header.contains("X86"),
        "{header}"
    );
}
