//! Prebuilt images. Most tests start from a bundle of format 1, which is never written again:
//! every later release must open it.

mod writing;

use crate::project::*;
use fatbin_build::{Build, ErrorKind, Outcome, Result, ToolkitOrigin};
use std::{fs, path::Path, process::Command};

const BUNDLE: &str = "fatbin-prebuilt/kernels.bundle";

fn published() -> Project {
    let mut project = Project::new(&[]);
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/build/prebuilt/format-1/.");
    succeed(Command::new("cp").arg("-r").arg(fixture).arg(&project.root));
    // Any use of a tool fails.
    project.set("NVCC", "/no/nvcc").set("NVCC_CCBIN", "/no/g++");
    project.set("FATBIN_PREBUILT", "use").unset("FATBIN_ARCHS");
    project
}

fn script(project: &Project) -> Build {
    let mut build = project.build();
    build
        .archs("80,90")
        .ptx("cuda/store.ptx")
        .include("include")
        .define("SIDE", "4")
        .flag("-std=c++17")
        .instantiate("cuda/k.cu", "set<float>")
        .instantiate("cuda/k.cu", "set<long>")
        .family("cuda/k.cu", "add", ["add_f32", "add_i32"])
        .constants("cuda/k.cu", ["TILE"]);
    build
}

fn open(project: &Project) -> Result<Outcome> {
    script(project).try_compile("kernels")
}

#[track_caller]
fn refusal(result: Result<Outcome>) -> String {
    let error = result.expect_err("the bundle must be refused");
    assert_eq!(error.kind(), ErrorKind::Prebuilt, "{error}");
    error.to_string()
}

#[test]
fn format_1_opens_whole() {
    let mut project = published();
    project.set("CARGO_MANIFEST_LINKS", "jobs");
    let outcome = open(&project).unwrap();
    assert_eq!(
        images_in(&outcome.files[0]),
        ["sm_80", "sm_90", "PTX compute_90"]
    );
    assert_says(
        &project.read("target/out/kernels.rs"),
        &[
            "toolkit: (13, 0)",
            "/// Runs one job.",
            "pub struct Job<'a>",
            "align(8)",
            r#"default: b"\xfe\xff\x07\x00"#,
            "range: RangeI16",
            "with_flags: u32",
            "Exact = -1",
            "rows: ::fatbin::View<'a, f32>",
            "label: ::fatbin::View<'a, ::core::ffi::c_char>",
            "out: ::fatbin::ViewMut<'a, ::fatbin::types::Float2>",
            "SetI64<'a> = Set<'a, i64>",
            "AddF32<'a> = Add<'a, f32>",
            "TILE: usize = 16",
            "TAPS",
            "Only some images have it: `sm_90, PTX compute_90`",
            "arg1: f32",
        ],
    );
    let root = project.root.display();
    assert_says(
        &(outcome.directives.join("\n") + "\n"),
        &[
            "fatbin_target=\"80\"",
            "fatbin_toolkit_from=\"13.0\"",
            "rerun-if-env-changed=FATBIN_DEBUG\n",
            &format!("rerun-if-changed={root}/{BUNDLE}\n"),
            &format!("rerun-if-changed={root}/include\n"),
            &format!("metadata=include={root}/include:"),
        ],
    );
    // Before the script has named its targets, too.
    let plan = project.build().plan().unwrap();
    assert_eq!(plan.lowest().number(), 80);
    assert_eq!(plan.toolkit().origin(), ToolkitOrigin::Prebuilt);

    // There Rust's `c_char` is unsigned, and the device code's `char` is still signed.
    project.set("HOST", "x86_64-unknown-linux-gnu");
    open(project.set("TARGET", "aarch64-unknown-linux-gnu")).unwrap();
    let rust = project.read("target/out/kernels.rs");
    assert_says(&rust, &["label: ::fatbin::View<'a, i8>"]);
}

#[test]
fn what_cannot_change_the_code_is_no_difference() {
    let mut project = published();
    for file in ["cuda/k.cu", "include/job.h"] {
        let text = project.read(file).replace('\n', "\r\n");
        project.write(file, format!("\u{feff}{text}"));
    }
    for file in ["cuda/README.md", "cuda/k.cu~", "cuda/.#a.h", "tests/job.h"] {
        project.write(file, "");
    }
    fs::remove_file(project.root.join("include/unused.h")).unwrap();
    project.set("NVCC_PREPEND_FLAGS", "-ccbin=/conda/g++");
    project.set("FATBIN_INCREMENTAL", "1");
    let mut build = script(project.set("FATBIN_DEBUG", "off"));
    build.flag("--threads=7").try_compile("kernels").unwrap();
}

#[test]
fn each_difference_is_named() {
    for (file, text, told) in [
        ("cuda/k.cu", Some(KERNEL), "changed"),
        ("cuda/store.ptx", Some(""), "changed"),
        ("include/job.h", Some(""), "changed"),
        ("include/job.h", None, "is gone"),
        ("include/marker.def", None, "is gone"),
        ("cuda/more/new.cu", Some(KERNEL), "is new"),
        ("include/sub/new.cuh", Some(""), "is new"),
        ("cuda/job.h", Some(""), "is new"),
        ("include/cstdint", Some(""), "is new"),
        ("cuda/tuning.def", Some(""), "is new"),
        ("local/tuning.h", Some(""), "is new"),
    ] {
        let project = published();
        match text {
            Some(text) => project.write(file, text),
            None => fs::remove_file(project.root.join(file)).unwrap(),
        }
        let told = format!("is out of date:\n  {file} {told}\nhelp");
        assert_says(&refusal(open(&project)), &[&told]);
        assert!(!project.root.join("target/out/kernels.rs").exists());
    }

    let project = published();
    let mut build = script(&project);
    build.define("SIDE", "8").min_arch(80).allow_empty("run");
    build.file_with("cuda/k.cu", |file| file.flag("--use_fast_math"));
    assert_says(
        &refusal(build.try_compile("kernels")),
        &[
            r#"define("SIDE", "4") is gone for cuda/k.cu and 1 more"#,
            r#"define("SIDE", "8") is new"#,
            "flag(\"--use_fast_math\") is new for cuda/k.cu\n",
            r#"min_arch("80") is new"#,
            r#"allow_empty("run") is new"#,
            "cargo feature",
        ],
    );
    let build = project.build();
    assert_says(
        &refusal(build.try_compile("kernels")),
        &["cuda/store.ptx is gone"],
    );
}

#[test]
fn code_that_a_variable_asks_for_is_never_passed_off() {
    for (variable, value) in [
        ("FATBIN_DEBUG", "bounds"),
        ("FATBIN_DEBUG", "full"),
        ("NVCC_APPEND_FLAGS", "-DSIDE=8"),
    ] {
        for mode in ["use", "check", "write"] {
            let mut project = published();
            project.set("FATBIN_PREBUILT", mode).set(variable, value);
            assert_says(&refusal(open(&project)), &[variable, value]);
        }
    }
    let mut project = published();
    open(project.set("FATBIN_ARCHS", "90")).unwrap();
    let error = open(project.set("FATBIN_ARCHS", "86,90a")).unwrap_err();
    assert_says(
        &error.to_string(),
        &[
            "asks for sm_86, sm_90a",
            "has only sm_80",
            "8.6 then runs sm_80",
        ],
    );
}

#[test]
fn a_file_that_is_no_whole_bundle_is_told_apart() {
    let mut project = published();
    let whole = fs::read(project.root.join(BUNDLE)).unwrap();
    let with = |at: usize, byte: u8| [&whole[..at], &[byte], &whole[at + 1..]].concat();
    let lines = Vec::from_iter(whole.split(|&it| it == b'\n'));
    for (bytes, told) in [
        (whole[..whole.len() - 1].to_vec(), "is cut off"),
        (with(4000, !whole[4000]), "is damaged\n"),
        (with(12, 200), "has format 200"),
        (lines.join(&b"\r\n"[..]), "line ends were converted"),
        (b"version https://git-lfs".to_vec(), "git lfs pull"),
    ] {
        project.write(BUNDLE, bytes);
        assert_says(&refusal(open(&project)), &[BUNDLE, told]);
    }

    // Without one, `use` compiles, and so does `check` in someone else's crate.
    fs::remove_file(project.root.join(BUNDLE)).unwrap();
    assert_eq!(open(&project).unwrap_err().kind(), ErrorKind::Toolkit);
    project.set("FATBIN_PREBUILT", "check");
    assert_says(&refusal(open(&project)), &["there is no", BUNDLE]);
    project.write(".cargo-ok", "");
    assert_eq!(open(&project).unwrap_err().kind(), ErrorKind::Toolkit);
}

#[test]
fn a_crate_with_a_snapshot_for_docs_rs_is_told_what_replaces_it() {
    let mut project = published();
    project.write("fatbin-docs/kernels.rs", "");
    let told = ["fatbin-docs", "FATBIN_PREBUILT=write cargo build"];
    assert_says(&open(&project).unwrap().warnings.join("\n"), &told);
    let error = open(project.set("FATBIN_DOCS", "write")).unwrap_err();
    assert_says(&error.to_string(), &told);
}
