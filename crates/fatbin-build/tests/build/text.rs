//! Paths, macros and flags stay text, and files build however they were saved.

use crate::project::*;
use std::path::Path;

#[test]
fn macros_arrive_intact() {
    let source = r#"
        template <class A, class B> struct pair { A a; B b; };
        static_assert(sizeof(T) == 8 && TWICE(2) == 4 && ON == 1 && NEGATIVE == -1);
        static_assert(sizeof(HOME) == 6 && sizeof(LINE) == 3 && sizeof(RUN) == 12 && sizeof(GLOB) == 3);
        #ifndef NDEBUG
        #error NDEBUG is missing
        #endif
        __global__ void k(int* x) { assert(x); EMPTY }"#;
    let project = Project::new(&[("cuda/k.cu", source)]);
    let mut build = project.build();
    for (name, value) in [
        ("T", "pair<int,int>"),
        ("TWICE(x)", "((x) * 2)"),
        ("NEGATIVE", "-1"),
        ("HOME", "\"$HOME\""),
        ("LINE", r#""a\n""#),
        ("RUN", "\"`touch ran`\""),
        ("GLOB", "\"/*\""),
        ("EMPTY", ""),
    ] {
        build.define(name, value);
    }
    build
        .define("ON", None)
        .define("NDEBUG", None)
        .flag("-include")
        .flag("cassert");
    let outcome = project.try_images(&build).unwrap();
    assert!(!project.root.join("ran").exists() && !holds(&outcome.files[0], "__assertfail"));
}

#[test]
fn text_that_would_escape_is_refused() {
    let project = Project::with_a_kernel();
    for (name, value) in [
        ("A=1", "2"),
        ("", "1"),
        ("A", "1\n#error"),
        ("A", "1 \\"),
        ("A", "1 /*"),
    ] {
        assert_says(
            &project.refusal(project.build().define(name, value)),
            &["define("],
        );
    }
    for flag in [
        "-Xcompiler=-O2;touch ran",
        "-DX=$(touch ran)",
        "-Xptxas=`touch ran`",
        "-Xcompiler=>ran",
    ] {
        assert_says(
            &project.refusal(project.build().flag(flag)),
            &["nvcc's shell"],
        );
    }
    for kernel in ["k<int>; int x", "k<int>)+(f<int>", "k<int>//>", "k"] {
        assert_says(
            &project.refusal(project.build().instantiate("cuda/k.cu", kernel)),
            &["instantiate has"],
        );
    }
    assert!(!project.root.join("ran").exists());
}

#[test]
fn awkward_paths_build_the_right_file() {
    let name = "O'Brien, é (1) & co; #2";
    let mut project = Project::named(
        name,
        &[
            ("-k 1,é.cu", "#include <h.cuh>\n__global__ void NAME() {}"),
            ("in, c/h.cuh", "#define NAME right"),
        ],
    );
    project.set("FATBIN_ARCHS", "80,90");
    project.write("$(touch ran)/.keep", "");
    project.set("TMPDIR", project.root.join("$(touch ran)"));
    let mut build = fatbin_build::Build::new();
    build
        .environment(project.environment.clone())
        .dir(".")
        .include("in, c");
    assert!(holds(
        &build.try_compile("kernels").unwrap().files[0],
        "right"
    ));
    assert!(!project.root.join("ran").exists());
}

#[test]
fn paths_that_the_shell_would_change_are_refused() {
    for odd in ["$(touch ran)", "`touch ran`", "a\"b", "a\\b", "a\nb"] {
        let in_source = Project::new(&[(&format!("cuda/{odd}.cu"), KERNEL)]);
        let in_root = Project::named(odd, &[("cuda/k.cu", KERNEL)]);
        let mut in_output = Project::with_a_kernel();
        in_output.set("OUT_DIR", in_output.root.join(odd));
        let linked = Project::new(&[(&format!("{odd}/k.cu"), KERNEL)]);
        std::os::unix::fs::symlink(Path::new(odd), linked.root.join("cuda")).unwrap();
        for project in [in_source, in_root, in_output, linked] {
            assert_says(
                &project
                    .build()
                    .try_compile("kernels")
                    .unwrap_err()
                    .to_string(),
                &["nvcc's shell", "rename"],
            );
            assert!(!project.root.join("ran").exists());
        }
    }
}

#[test]
fn marks_line_ends_and_legacy_comments_change_nothing() {
    let source = "#include \"h.cuh\"\n__global__ void k(int* x) {\n*x = VALUE;\n}\n";
    let header = "#define VALUE \\\n 7\n";
    let clean = contents(&Project::new(&[("cuda/k.cu", source), ("cuda/h.cuh", header)]).images());
    let project = Project::new(&[]);
    project.write(
        "cuda/k.cu",
        format!("\u{feff}{}", source.replace('\n', "\r\n")),
    );
    project.write(
        "cuda/h.cuh",
        [b"// caf\xe9\r\n", header.replace('\n', "\r\n").as_bytes()].concat(),
    );
    assert_eq!(contents(&project.images()), clean);
}

#[test]
fn files_that_would_be_misread_are_refused() {
    let utf16 = |mark: &str| {
        format!("{mark}#define VALUE 7\n")
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>()
    };
    let swallowing = b"\n// \x95\x5c\r\n#define VALUE 7\n".to_vec();
    for (bytes, refusal) in [
        (utf16("\u{feff}"), " is saved as UTF-16"),
        (utf16(""), " is saved as UTF-16"),
        (swallowing, "(2): this comment"),
    ] {
        for file in ["cuda/k.cu", "cuda/h.cuh"] {
            let project = Project::new(&[("cuda/k.cu", "#include \"h.cuh\"\n")]);
            project.write(file, &bytes);
            let said = project.refusal(&project.build());
            assert_says(&said, &[&format!("{file}{refusal}"), "UTF-8"]);
            assert_eq!(said.lines().count(), 1);
        }
    }
}

#[test]
fn compiler_output_that_is_not_utf8_is_shown() {
    let project = Project::new(&[]);
    project.write("cuda/k.cu", b"#error caf\xe9 closed\n");
    assert_says(
        &project.refusal(&project.build()),
        &["cuda/k.cu:1", "closed"],
    );
}

#[test]
fn a_huge_source_is_refused_unread() {
    let project = Project::with_a_kernel();
    std::fs::File::create(project.root.join("cuda/k.cu"))
        .unwrap()
        .set_len(1 << 40)
        .unwrap();
    assert_says(
        &project.refusal(&project.build()),
        &["the limit for a source is"],
    );
}
