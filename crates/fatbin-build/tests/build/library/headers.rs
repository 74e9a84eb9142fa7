//! Headers, which Rust and every source must read alike.

use crate::project::*;
use fatbin_build::ErrorKind;
use std::process::Command;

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
        &["/cuda/k.cu:1: error", "scale"],
    );
    project.write("cuda/k.cu", "int scale(double, cudaStream_t) { return 0; }");
    assert_says(
        &build().unwrap_err().to_string(),
        &["no source defines: _Z7mangledf, scale"],
    );
}

/// Each line has a type whose two forms differ, and the words that must name it.
const DIFFERENCES: [(&str, &str); 18] = [
    (
        "struct Grown { int a; PICK(, int b;) };",
        "`Grown` has size 4",
    ),
    (
        "struct PICK(, alignas(16)) Quad { float a[4]; };",
        "`Quad` has size 16 and alignment 4",
    ),
    (
        "struct Swapped { PICK(int a; int b;, int b; int a;) };",
        "`a` of `Swapped` is at offset 0",
    ),
    (
        "struct Retyped { PICK(int, float) a; };",
        "`a` of `Retyped` is `int`",
    ),
    (
        "struct Sign { PICK(unsigned, int) a; };",
        "`a` of `Sign` is `unsigned int`",
    ),
    (
        "struct Gap { char a; PICK(, char b;) int c; };",
        "`Gap` has fewer members",
    ),
    ("struct Renamed { float PICK(a, b); };", "Renamed"),
    (
        "struct Bits { int a : PICK(3, 4), b : PICK(5, 4); };",
        "`a` of `Bits` is 3 bits",
    ),
    (
        "struct Inner { union { int a; PICK(int, float) b; }; };",
        "`b` of `Inner`",
    ),
    (
        "struct Far { const PICK(float, double)* a; };",
        "`a` of `Far`",
    ),
    (
        "struct Call { void (*a)(PICK(int, float)); };",
        "`a` of `Call`",
    ),
    (
        "struct L { int l; }; struct R { int r; }; struct Both : PICK(L, R), PICK(R, L) {};",
        "`l` of `Both`",
    ),
    (
        "enum Mode { PICK(, Extra = 5, ) Fast };",
        "`Fast` of `Mode` is 0",
    ),
    (
        "extern \"C\" void scale(PICK(float, double));",
        "parameter 1 of `scale` is `float`",
    ),
    (
        "namespace ops { PICK(int, long) count(); }",
        "the result of `ops::count`",
    ),
    (
        "template <class T> struct Box { T a; }; extern \"C\" void open(Box<PICK(int, float)>*);",
        "`a` of `Box<int>`",
    ),
    (
        "extern \"C\" void start(PICK(, int));",
        "`start` has 0 parameters",
    ),
    // nvcc reports this one before it looks at any type, so it is compiled alone.
    ("constexpr int tile = PICK(16, 32);", "`tile` is 16"),
];

/// `PICK` gives its first argument to Rust, and the rest where `condition` holds.
fn header(condition: &str, body: &str) -> String {
    format!(
        "#pragma once\n#if {condition}\n#define PICK(a, ...) __VA_ARGS__\n\
         #else\n#define PICK(a, ...) a\n#endif\n{body}\n"
    )
}

#[test]
fn a_type_that_a_compile_reads_otherwise_stops_the_build() {
    for (condition, source) in [
        ("defined(__CUDACC__)", "cuda/k.cu"),
        ("__CUDA_ARCH__ >= 900", "cuda/k.cu"),
        ("defined(OWN)", "cuda/k.cpp"),
    ] {
        // The compilers' words are cut short after a few errors.
        let step = if source.ends_with(".cu") { 6 } else { 3 };
        for some in DIFFERENCES[..17].chunks(step).chain([&DIFFERENCES[17..]]) {
            let body = Vec::from_iter(some.iter().map(|it| it.0)).join("\n");
            let project = Project::new(&[("api.h", &header(condition, &body)), (source, "")]);
            let mut build = project.build();
            build.file_with(source, |file| file.define("OWN", None));
            let error = build.header("api.h").try_library("ops").unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Bindings, "{error}");
            let text = error.to_string();
            assert_says(&text, &[source, "for the whole build"]);
            assert_says(&text, &Vec::from_iter(some.iter().map(|it| it.1)));
        }
    }
}

#[test]
fn a_macro_that_a_c_source_defines_counts() {
    let body = "struct Pair { PICK(int, float) a; int b; };\n\
                #ifdef __cplusplus\nextern \"C\"\n#endif\nint first(const struct Pair*);";
    let source = "#include \"../api.h\"\nint first(const struct Pair* it) { return it->a; }";
    let header = header("defined(OWN)", body);
    let project = Project::new(&[("api.h", &header), ("cuda/c.c", source)]);
    let build = || project.build().header("api.h").try_library("ops");
    build().unwrap();
    project.write("cuda/c.c", format!("#define OWN\n{source}"));
    assert_says(&build().unwrap_err().to_string(), &["cuda/c.c", "`Pair`"]);
}

const HARMLESS: &str = r#"
#include <driver_types.h>
#include <stdint.h>
#include <vector_types.h>
#define N 4
#define T 0.1f
#ifdef __CUDACC__
#include <cuda_fp16.h>
#define HAS_CUDA 1
#else
#define HAS_CUDA 0
#endif
typedef PICK(uint16_t, __half) half_t;
typedef PICK(struct { uint16_t bits; }, __half) other_half;
typedef PICK(void*, cudaStream_t) stream_t;
typedef PICK(int, cudaError_t) status_t;
typedef void Callback(int, const char*);
enum Slope : int { Down = -1, Up = 1 };
enum class Kind : uint8_t { One, Two };
enum { Lanes = 32 };
constexpr float gain = 0.5f;
struct Cell { Slope slope : 2; unsigned : 2; unsigned rest : 12; bool flag : 1; long long wide : 64; };
struct Node { Node* next; const float* __restrict__ data; float4 sum[N]; dim3 grid; char name[8]; float tail[]; };
struct Base { int id; };
struct Options : Base {
    enum Order { Rows, Columns } order;
    static constexpr int most = 8;
    union { int whole; struct { short low, high; } parts; };
    struct { half_t x, y; } point;
    wchar_t letter;
    Callback* done;
    PICK(, __host__ __device__) int twice() const { return 2 * id; }
private:
    int secret;
};
struct Owner { ~Owner() {} int* data; };
struct Opaque;
extern "C" status_t run(const half_t*, other_half, Options, const Node&, Opaque*, Kind, stream_t);
extern "C" Cell down(cudaError_t, int[3]) noexcept;
namespace ops { int sum(int); float sum(float); void consume(Owner*); void consume(Owner); }
#ifdef __CUDACC__
namespace ops { template <class Any> Any sum(Any, Any); }
#endif
#ifndef __CUDA_ARCH__
void for_the_host();
#endif
"#;

#[test]
fn a_header_that_differs_in_nothing_that_rust_sees_builds() {
    let source = "status_t run(const half_t*, other_half, Options, const Node&, Opaque*, Kind, stream_t) { return {}; }\n\
                  Cell down(cudaError_t, int*) noexcept { return {Down, 4095, true, -2}; }\n\
                  void for_the_host() {}";
    let project = Project::new(&[
        ("api.h", &header("defined(__CUDACC__)", HARMLESS)),
        ("cuda/k.cu", source),
        (
            "cuda/sum.cpp",
            "int ops::sum(int x) { return x; }\nfloat ops::sum(float x) { return x; }\nvoid ops::consume(Owner*) {}",
        ),
    ]);
    let mut build = project.build();
    build.flag("-Werror=all-warnings").flag("-Xcompiler=-Wall");
    let outcome = build.header("api.h").try_library("ops").unwrap();
    assert_eq!(outcome.warnings.len(), 2, "{:?}", outcome.warnings);
    assert_says(
        &outcome.warnings.join("\n"),
        &["`HAS_CUDA`", "`ops::consume`"],
    );
    let rust = project.read("target/out/ops.rs");
    assert!(
        !rust.contains("HAS_CUDA") && rust.matches("fn ops_consume").count() == 1,
        "{rust}"
    );

    let declarations = &rust[rust.find("mod declarations").unwrap()..];
    let main = "fn main() {
        let cell = unsafe { declarations::down(0, std::ptr::null_mut()) };
        let raw = unsafe { declarations::Cell::slope_raw(&cell) };
        print!(\"{} {raw} {} {} {}\", cell.slope(), cell.rest(), cell.flag(), cell.wide());
    }";
    project.write("main.rs", format!("{declarations}{main}"));
    let mut rustc = Command::new("rustc");
    rustc
        .current_dir(&project.root)
        .args(["--edition=2024", "main.rs"]);
    for directive in &outcome.directives {
        let flags = [("rustc-link-search=", "-L"), ("rustc-link-lib=", "-l")];
        let flag = |(name, flag)| Some([flag, directive.strip_prefix(name)?]);
        rustc.args(flags.into_iter().filter_map(flag).flatten());
    }
    succeed(&mut rustc);
    let printed = succeed(&mut Command::new(project.root.join("main")));
    assert_eq!(printed, "-1 -1 4095 true -2");
}
