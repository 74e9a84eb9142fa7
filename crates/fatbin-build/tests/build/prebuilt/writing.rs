//! The author's side.

use super::{BUNDLE, refusal};
use crate::{project::*, toolkits::bare};
use fatbin_build::{Build, Step};
use std::{fs, path::Path, process::Command};

const SOURCE: &str = "#include <made.h>\n#include <vendor.h>\n#include <inherited.h>\n\
                      __global__ void fill(int* out) { *out = MADE + VENDOR + INHERITED; }\n\
                      __global__ void clear(int* out) { *out = 0; }\n";

/// Has headers in every kind of place, and names each by its absolute path.
fn script(project: &mut Project) -> Build {
    let outside = project.root.parent().unwrap().to_owned();
    project.write("target/out/made.h", "#define MADE 1");
    project.write("../vendor/vendor.h", "#define VENDOR 2");
    project.write("../dependency/inherited.h", "#define INHERITED 3");
    project.set("DEP_BASE_INCLUDE", outside.join("dependency"));
    let (mut build, version) = (project.build(), TOOLKIT.version());
    build
        .flag(format!("-I{}/bare", project.root.display()))
        .include(".")
        .include(project.root.join("target/out"))
        .include(outside.join("vendor"))
        .include_from("base")
        .require_toolkit(&format!("={version}.999"));
    build
}

fn says_it(file: &Path, folder: &Path) -> bool {
    holds(file, folder.to_str().unwrap())
}

#[test]
fn a_bundle_serves_in_another_place_and_is_replaced_only_whole() {
    let mut author = Project::new(&[("cuda/k.cu", SOURCE)]).without_the_runtime();
    // A release that no other toolkit on this machine can have.
    let (nvcc, version) = (TOOLKIT.nvcc(), TOOLKIT.version());
    let body = format!("[ \"$1\" != --version ] && exec {nvcc:?} \"$@\"\necho ', V{version}.999'");
    let nvcc = author.script("../bin/nvcc", &body);
    author.set("NVCC", nvcc).set("FATBIN_PREBUILT", "write");
    author.set("FATBIN_INCREMENTAL", "1");
    author.write("fatbin-prebuilt/other.bundle", vec![0; 10_000_000]);
    let outcome = script(&mut author).try_compile("kernels").unwrap();
    assert!(
        !outcome
            .steps
            .iter()
            .any(|it| matches!(it.step, Step::Cut(_)))
    );
    assert_says(
        &outcome.warnings.join("\n"),
        &[BUNDLE, "sm_90", "crates.io takes 10 MB"],
    );
    let file = author.root.join(BUNDLE);
    assert!(!says_it(&file, author.home.path()));
    let written = fs::read(&file).unwrap();

    // Through a repository that turns every line end.
    let mut dependent = Project::named("elsewhere", &[]);
    author.write(".gitattributes", "* text eol=crlf\n");
    let git = |arguments: &[&str]| {
        succeed(
            Command::new("git")
                .current_dir(&author.root)
                .args(arguments),
        )
    };
    git(&["init"]);
    git(&[
        "add",
        ".gitattributes",
        "bare",
        "cuda",
        BUNDLE,
        "fatbin-prebuilt/.gitattributes",
    ]);
    let prefix = format!("--prefix={}/", dependent.root.display());
    git(&["checkout-index", "--all", &prefix]);
    assert!(dependent.read("cuda/k.cu").contains("\r\n"));
    dependent.environment = bare(&dependent);
    let build = script(&mut dependent);
    assert_eq!(build.plan().unwrap().lowest().number(), 90);
    let opened = build.try_compile("kernels").unwrap();
    assert!(opened.steps.is_empty() && contents(&opened) == contents(&outcome));
    let rust = "target/out/kernels.rs";
    assert_eq!(dependent.read(rust), author.read(rust));
    for file in [
        "target/out/made.h",
        "../vendor/vendor.h",
        "../dependency/inherited.h",
    ] {
        dependent.write(file, "");
    }
    assert_says(
        &refusal(build.try_compile("kernels")),
        &[
            "$OUT_DIR/made.h changed",
            "$FOLDER_1/vendor.h changed",
            "$DEPENDENCY_1/inherited.h changed",
            "cargo fatbin setup",
        ],
    );

    author.unset("FATBIN_INCREMENTAL").write("cuda/new.h", "");
    for mark in ["../.cargo-ok", ".cargo-checksum.json", "Cargo.toml.orig"] {
        author.write(mark, "");
        let warnings = script(&mut author).try_compile("kernels").unwrap().warnings;
        assert_says(&warnings.join("\n"), &["cuda/new.h is new", "alone"]);
        fs::remove_file(author.root.join(mark)).unwrap();
    }
    author.write("../stray/a.h", "");
    let stray = author.root.parent().unwrap().join("stray/a.h");
    author.write("cuda/k.cu", format!("#include {stray:?}\n{SOURCE}"));
    let refused = refusal(script(&mut author).try_compile("kernels"));
    assert_says(&refused, &["stray/a.h", "Build::include"]);
    assert_eq!(fs::read(&file).unwrap(), written);
}

#[test]
fn files_that_are_reached_in_a_roundabout_way_count() {
    let source = "#include <third.h>\n#define HAS_FAST __has_include(<fast.h>)\n\
                  #if HAS_FAST && !__has_include(TUNING)\n\
                  __global__ void fill(int* out) { *out = THIRD; }\n#endif\n";
    let files = [
        ("cuda/k.cu", source),
        ("third/third.h", "#define THIRD 3"),
        ("bare/fast.h", ""),
        ("../options", "-DFROM_A_FILE"),
    ];
    let mut project = Project::new(&files).without_the_runtime();
    // The package lies under the compiler's prefix, as /usr/src/app does.
    let compiler = project.script("../bin/g++", "exec g++ \"$@\"");
    project.set("NVCC_CCBIN", compiler.canonicalize().unwrap());
    let script = |project: &Project| {
        let mut build = project.build();
        build.include("bare").define("TUNING", "\"tuning.def\"");
        build.flag(format!("-isystem={}/third", project.root.display()));
        build
    };
    let mut build = script(project.set("FATBIN_PREBUILT", "write"));
    build.try_compile("kernels").unwrap();
    let options = project.root.with_file_name("options");
    build.flag(format!("-Xcompiler=@{}", options.display()));
    let with_options = build.try_compile("other");

    project.write("third/third.h", "#define THIRD 4");
    project.write("cuda/tuning.def", "");
    fs::remove_file(project.root.join("bare/fast.h")).unwrap();
    assert_says(
        &refusal(script(project.set("FATBIN_PREBUILT", "check")).try_compile("kernels")),
        &[
            "third/third.h changed",
            "cuda/tuning.def is new",
            "bare/fast.h is gone",
        ],
    );
    assert_says(&refusal(with_options), &["/options, which a dependent"]);
}

#[test]
fn the_targets_are_portable_unless_they_are_named() {
    let mut project = Project::with_a_kernel();
    project.set("FATBIN_PREBUILT", "write");
    assert_eq!(project.build().plan().unwrap().archs().len(), 1);
    let plan = project.unset("FATBIN_ARCHS").build().plan().unwrap();
    let first = format!(
        "sm_{}: it is in the set that FATBIN_PREBUILT",
        plan.archs()[0]
    );
    assert_says(&plan.to_string(), &[&first, "sm_80", "sm_90"]);
}

#[cfg(feature = "bindgen")]
#[test]
fn a_library_keeps_its_declarations_for_documentation_alone() {
    let source = "int first(int x) { return x; }";
    let mut project = Project::new(&[("api.h", "int first(int x);"), ("cuda/c.cpp", source)]);
    let build = |project: &Project| project.build().header("api.h").try_library("ops");
    build(project.set("FATBIN_PREBUILT", "write")).unwrap();
    let kept = project.read("fatbin-prebuilt/ops.rs");
    project.write("fatbin-prebuilt/ops.rs", kept.replace("first", "former"));
    let refused = refusal(build(project.set("FATBIN_PREBUILT", "check")));
    assert_says(&refused, &["ops.rs is out of date"]);

    project.environment = bare(&project);
    let build = |project: &Project| project.build().require_toolkit(">=99").try_library("ops");
    let error = build(project.set("FATBIN_PREBUILT", "use")).unwrap_err();
    assert_eq!(error.kind(), fatbin_build::ErrorKind::NoToolkit);
    build(project.set("DOCS_RS", "1")).unwrap();
    let rust = project.read("target/out/ops.rs");
    assert_says(&rust, &["pub fn former(", "__placeholder!"]);
}
