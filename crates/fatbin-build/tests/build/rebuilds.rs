//! Exactly the affected units are compiled again.

use crate::project::*;
use fatbin_build::{Why, Work};
use std::fs;

const NONE: [&str; 0] = [];

fn two_files() -> Project {
    Project::new(&[
        (
            "cuda/a.cu",
            "#include \"outer.cuh\"\n__global__ void a(int* out) { *out = VALUE; }\n",
        ),
        (
            "cuda/b.cu",
            "__global__ void b(int* out) { *out = STEP; }\n",
        ),
        ("include/outer.cuh", "#include <deep/inner.cuh>\n"),
        ("include/deep/inner.cuh", "#define VALUE 1\n"),
        ("first/README", ""),
    ])
}

fn rebuild(project: &Project, step: &str) -> fatbin_build::Outcome {
    project
        .try_images(
            project
                .build()
                .include("first")
                .include("include")
                .define("STEP", step),
        )
        .unwrap()
}

#[test]
fn edits_rebuild_what_they_affect() {
    let mut project = two_files();
    assert_eq!(compiled(&rebuild(&project, "1")), ["a.cu 90", "b.cu 90"]);
    assert!(
        rebuild(&project, "1")
            .steps
            .iter()
            .all(|step| step.work == Work::Reused)
    );

    project.write("include/deep/inner.cuh", "#define VALUE 2\n");
    let outcome = rebuild(&project, "1");
    assert_eq!(compiled(&outcome), ["a.cu 90"]);
    let why = outcome.steps.iter().find_map(|step| step.why.clone());
    assert_eq!(
        why,
        Some(Why::FileChanged("include/deep/inner.cuh".to_owned()))
    );

    assert_eq!(
        compiled(&rebuild(&project, "2")),
        ["b.cu 90"],
        "a macro that one file uses"
    );
    project.write("cuda/c.cu", KERNEL);
    assert_eq!(compiled(&rebuild(&project, "2")), ["c.cu 90"]);
    fs::remove_file(project.root.join("cuda/c.cu")).unwrap();
    assert_eq!(rebuild(&project, "2").files.len(), 2);
    assert_eq!(
        compiled(&rebuild(project.set("FATBIN_ARCHS", "80,90"), "2")),
        ["a.cu 80", "b.cu 80"]
    );
}

#[test]
fn only_the_first_target_finds_out_what_to_ask_about_nested_types() {
    let source = "struct Inner { char c; };\nstruct Outer { Inner inner; };\n\
                  __global__ void k(Outer o, char* x) { *x = o.inner.c; }\n";
    let mut project = Project::new(&[("cuda/k.cu", source)]).without_the_runtime();
    project.set("NVCC_APPEND_FLAGS", "-Ibare");
    let counting = format!(
        "case \"$*\" in *signatures.cup*) echo >>rounds;; esac\nexec {:?} \"$@\"",
        TOOLKIT.nvcc()
    );
    let nvcc = project.script("bin/nvcc", &counting);
    project.set("NVCC", nvcc).set("FATBIN_ARCHS", "80,90");
    project.build().try_compile("kernels").unwrap();
    assert_eq!(project.read("rounds").len(), 2 + 1);

    // The old questions name a member that is gone.
    project.write("cuda/k.cu", source.replace("inner", "renamed"));
    let build = project.set("FATBIN_ARCHS", "90").build();
    build.try_compile("kernels").unwrap();
    assert_says(&project.read("target/out/kernels.rs"), &["renamed: Inner"]);
}

#[test]
fn a_new_header_that_is_found_first_is_noticed() {
    let project = two_files();
    let mut last = contents(&rebuild(&project, "1"));
    for (rival, value) in [("first/deep/inner.cuh", 2), ("cuda/outer.cuh", 3)] {
        project.write(rival, format!("#define VALUE {value}\n"));
        let outcome = rebuild(&project, "1");
        assert_eq!(compiled(&outcome), ["a.cu 90"], "{rival}");
        assert_ne!(
            std::mem::replace(&mut last, contents(&outcome)),
            contents(&outcome)
        );
    }
}

#[test]
fn a_header_that_the_source_asks_about_is_noticed() {
    let source = "#if __has_include(\"extra.cuh\")\n__global__ void extra() {}\n#endif\n";
    let project = Project::new(&[("cuda/k.cu", source)]);
    assert!(!holds(&project.images().files[0], "extra"));
    project.write("cuda/extra.cuh", "");
    assert!(holds(&project.images().files[0], "extra"));
}

#[test]
fn headers_that_the_preprocessor_does_not_name_as_they_are_found_are_followed() {
    let source =
        "#include <v.h>\n#include \"a/twin.h\"\n#include \"b/twin.h\"\n__global__ void NAME() {}";
    let asking =
        "#if __has_include(\"late.h\")\n#define NAME third\n#else\n#define NAME second\n#endif\n";
    let project = Project::new(&[
        ("cuda/k.cu", source),
        ("cuda/a/twin.h", "#pragma once\n"),
        ("cuda/b/twin.h", "#pragma once\n"),
        ("1/v.h", "#define NAME first\n"),
        ("2/v.h", asking),
    ]);
    for twin in ["cuda/a/twin.h", "cuda/b/twin.h"] {
        fs::File::open(project.root.join(twin))
            .unwrap()
            .set_modified(std::time::UNIX_EPOCH)
            .unwrap();
    }
    let link = project.root.join("current");
    let has = |name: &str| {
        let outcome = project.try_images(
            project
                .build()
                .flag("-isystem")
                .flag(link.to_str().unwrap()),
        );
        assert!(holds(&outcome.unwrap().files[0], name), "{name}");
    };
    std::os::unix::fs::symlink("1", &link).unwrap();
    has("first");
    project.write("cuda/b/twin.h", "__global__ void unlike() {}\n");
    has("unlike");
    fs::remove_file(&link)
        .and_then(|()| std::os::unix::fs::symlink("2", &link))
        .unwrap();
    has("second");
    project.write("2/late.h", "");
    has("third");
}

#[test]
fn a_comment_skips_the_compiler_and_dead_code_the_assembler() {
    let project = Project::with_a_kernel();
    project.build().try_compile("kernels").unwrap();
    project.write("cuda/k.cu", format!("// why\n\n{KERNEL}"));
    assert_eq!(
        compiled(&project.build().try_compile("kernels").unwrap()),
        NONE
    );
    project.write("cuda/k.cu", format!("struct Unused;\n{KERNEL}"));
    assert_eq!(project.images().steps[0].work, Work::SamePtx);
}

#[test]
fn with_line_information_a_comment_matters_and_so_does_a_files_time() {
    let mut project = Project::with_a_kernel();
    let first = contents(&project.set("FATBIN_DEBUG", "lineinfo").images());
    project.write("cuda/k.cu", format!("// why\n{KERNEL}"));
    let second = contents(&project.images());
    assert_ne!(second, first);
    assert_eq!(compiled(&project.images()), NONE);
    let source = fs::File::open(project.root.join("cuda/k.cu")).unwrap();
    source
        .set_modified(std::time::SystemTime::UNIX_EPOCH)
        .unwrap();
    // Some releases record the time and some do not, so the measure is a build from nothing.
    let touched = contents(&project.images());
    project.set("FATBIN_CACHE", project.home.path().join("empty"));
    assert!(touched == contents(&project.images()));
}

#[test]
fn the_compilers_and_their_variables_are_part_of_the_key() {
    let mut project =
        Project::new(&[("cuda/k.cu", "__global__ void k(float* x) { *x = 1 / *x; }")]);
    let exact = contents(&project.images());
    assert_ne!(
        contents(&project.set("NVCC_APPEND_FLAGS", "--use_fast_math").images()),
        exact
    );
    assert_eq!(compiled(&project.unset("NVCC_APPEND_FLAGS").images()), NONE);

    let compiler = project.script("bin/g++", "exec g++ \"$@\"");
    assert_eq!(
        project.set("NVCC_CCBIN", compiler).images().steps[0].why,
        Some(Why::ToolchainChanged)
    );
    project.script("bin/g++", "# upgraded in place\nexec g++ \"$@\"");
    assert_eq!(compiled(&project.images()), ["k.cu 90"]);
}

#[test]
fn a_link_that_cargo_cannot_see_runs_the_script_every_time() {
    let project = Project::new(&[
        ("cuda/k.cu", "#include \"../h.cuh\"\n"),
        ("a/h.cuh", KERNEL),
    ]);
    project.link("h.cuh", "a/h.cuh");
    let outcome = project.build().try_compile("kernels").unwrap();
    assert_says(
        &outcome.warnings[0],
        &["h.cuh", "every time", "move the link"],
    );
    assert_says(&outcome.directives.join("\n"), &["never-written"]);
}

#[test]
fn the_tracked_files_are_those_of_nvccs_dependency_file() {
    let project = two_files();
    let outcome = project
        .build()
        .include("include")
        .define("STEP", None)
        .try_compile("kernels")
        .unwrap();
    let mut nvcc = std::process::Command::new(TOOLKIT.nvcc());
    let listed = succeed(nvcc.current_dir(&project.root).args([
        "-M",
        "-arch=sm_90",
        "-Iinclude",
        "cuda/a.cu",
    ]));
    let resolve = |path: &str| project.root.join(path).canonicalize().unwrap();
    let watched: Vec<_> = outcome
        .directives
        .iter()
        .filter_map(|it| it.strip_prefix("rerun-if-changed="))
        .map(resolve)
        .collect();
    let listed: Vec<_> = listed
        .split_whitespace()
        .skip(2)
        .filter(|word| *word != "\\")
        .map(resolve)
        .collect();
    assert!(listed.len() > 50);
    for file in listed {
        assert!(watched.contains(&file), "{} is not watched", file.display());
    }
}
