//! The cache answers only if all that the compilers would take in is the same.

use crate::project::*;
use fatbin_build::{Build, Why, Work};

/// Builds, and expects a kernel of this name.
#[track_caller]
fn expect(project: &Project, build: &Build, name: &str) {
    let outcome = project.try_images(build).unwrap();
    assert!(
        holds(&outcome.files[0], name),
        "{name}: {:?}",
        outcome.steps
    );
}

#[test]
fn what_is_swapped_during_a_compile_is_not_taken_for_what_was_compiled() {
    let mut project = Project::new(&[
        ("cuda/k.cu", "#include <h.cuh>\n__global__ void NAME() {}"),
        ("1/include/h.cuh", "#define NAME first\n"),
        ("2/include/h.cuh", "#define NAME second\n"),
        ("3/include/h.cuh", "#define NAME third\n"),
        ("options", ""),
    ]);
    project.allow_interruptions().link("current", "1");
    let mut build = project.build();
    build.include("current/include").flag("-Xcompiler=@options");
    for (meanwhile, name) in [
        ("ln -sfn 2 current", "second"),
        ("mv 2 gone; mv 3 2", "third"),
        ("echo -Dthird=fourth > options", "fourth"),
    ] {
        project.write(
            "cuda/k.cu",
            format!("{}\nstruct {name}_t;", project.read("cuda/k.cu")),
        );
        project.write("meanwhile", meanwhile);
        expect(&project, &build, name);
        expect(&project, &build, name);
    }
}

#[test]
fn a_header_that_is_asked_about_by_any_means_is_noticed() {
    let source = "#include <ask.h>\n\
                  #if ASK(<deep/one.h>)\n__global__ void deep() {}\n#endif\n\
                  #if ASK(\"../two.h\")\n__global__ void above() {}\n#endif\n\
                  #if ASK(\"three.cu\")\n__global__ void source() {}\n#endif\n";
    let project = Project::new(&[
        ("k/k.cu", source),
        (
            "include/ask.h",
            "#define JOIN(a, b) a##b\n#define ASK JOIN(__has_, include)\n",
        ),
        ("options", "-Iinclude -Ilater"),
    ]);
    let mut build = Build::new();
    build.environment(project.environment.clone());
    build.file("k/k.cu").flag("-Xcompiler=@options");
    project.try_images(&build).unwrap();
    for (header, name) in [
        ("later/deep/one.h", "deep"),
        ("two.h", "above"),
        ("k/three.cu", "source"),
    ] {
        assert_eq!(
            project.try_images(&build).unwrap().steps[0].work,
            Work::Reused
        );
        project.write(header, "");
        expect(&project, &build, name);
    }
}

#[test]
fn a_twin_that_was_passed_over_is_noticed() {
    let source =
        "#define TEXT(x) #x\n#define IN(x) TEXT(x/twin.h)\n#include IN(a)\n#include IN(b)\n";
    let twin = "#pragma once\n#ifdef SEEN\n__global__ void twice() {}\n#endif\n#define SEEN\n";
    let project = Project::new(&[
        ("cuda/k.cu", source),
        ("cuda/a/twin.h", twin),
        ("cuda/b/twin.h", twin),
    ]);
    project.age("cuda/a/twin.h");
    expect(&project, &project.build(), "twice");
    project.age("cuda/b/twin.h");
    assert!(!holds(&project.images().files[0], "twice"));
    project.write("cuda/b/twin.h", "__global__ void unlike() {}\n");
    expect(&project, &project.build(), "unlike");
}

#[test]
fn a_text_that_holds_the_time_is_preprocessed_each_time() {
    let source = "#define JOIN(a, b) a##b\n__device__ char at[] = JOIN(__TIME, STAMP__);\n";
    let project = Project::new(&[("cuda/k.cu", source)]);
    let first = contents(&project.images());
    project.age("cuda/k.cu");
    let outcome = project.images();
    assert_eq!(outcome.steps[0].why, Some(Why::ReadsTheClock));
    assert!(contents(&outcome) != first);
}

#[test]
fn what_a_variable_gives_a_tool_is_part_of_the_key() {
    let mut project = Project::new(&[
        ("cuda/k.cu", "__global__ void k(float* x) { *x = 1 / *x; }"),
        ("outer", "--options-file inner"),
        ("inner", "-O3"),
    ]);
    let slow = contents(&project.set("OCG_FLAGS", "-O0").images());
    assert!(contents(&project.unset("OCG_FLAGS").images()) != slow);
    let fast = contents(&project.set("OCG_FLAGS", "--options-file outer").images());
    project.write("inner", "-O0");
    assert!(contents(&project.images()) != fast);
    let directives = project.build().try_compile("kernels").unwrap().directives;
    assert_says(&directives.join("\n"), &["changed=OCG_FLAGS\n", "/inner\n"]);
}

#[test]
fn a_refused_option_of_the_assembler_is_refused_from_a_variable_or_a_file_too() {
    let mut project = Project::new(&[
        (
            "cuda/k.cu",
            &format!("{KERNEL}extern \"C\" __global__ void a() {{ __trap(); }}"),
        ),
        ("outer", "--options-file inner"),
        ("inner", "-O3\r\n--entry=a\r\n"),
    ]);
    let refusal = |project: &Project, build: &Build| {
        project.try_images(build).map(drop).unwrap_err().to_string()
    };
    let mut build = project.build();
    build.file_with("cuda/k.cu", |file| file.flag("-Xptxas=-optf=outer"));
    assert_says(&refusal(&project, &build), &["`--entry=a`", "kernels out"]);
    project.set("PTXAS_FLAGS", "-e a");
    let said = refusal(&project, &project.build());
    assert_says(&said, &["`-e`", "PTXAS_FLAGS", "kernels out"]);
}

#[test]
fn files_that_only_the_host_compiler_reads_are_followed() {
    let source = r#"asm(".data\n.inc" "bin \"data/a b.bin\"\n.text");"#;
    let project = Project::new(&[
        ("cuda/embeds.cpp", source),
        ("cuda/plain.cpp", "int NAME;"),
        ("data/a b.bin", "older bytes"),
        ("options", "-DNAME=older_name"),
    ]);
    let mut build = project.build();
    build.file_with("cuda/plain.cpp", |file| file.flag("-Xcompiler=@options"));
    build.try_library("ops").unwrap();
    project.write("data/a b.bin", "newer bytes");
    let outcome = build.try_library("ops").unwrap();
    assert_eq!(compiled(&outcome), ["embeds.cpp object"]);
    assert!(holds(&outcome.files[0], "newer bytes"));
    assert_says(
        &outcome.directives.join("\n"),
        &["data/a b.bin\n", "/options\n"],
    );
    project.write("options", "-DNAME=newer_name");
    assert!(holds(
        &build.try_library("ops").unwrap().files[0],
        "newer_name"
    ));
}
