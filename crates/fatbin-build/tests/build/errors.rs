//! What the user is told when the compiler objects, dies or lies.

use crate::project::*;
use fatbin_build::ErrorKind;

#[test]
fn an_error_is_shown_once_with_its_place() {
    let mut project = Project::new(&[(
        "cuda/k.cu",
        "\n__global__ void k(int* out) { *out = missing; }\n",
    )]);
    project.set("NUM_JOBS", "1");
    assert_eq!(
        project.refusal(&project.build()),
        "cannot compile cuda/k.cu for sm_90, chosen because FATBIN_ARCHS names it:\n\
         cuda/k.cu(2): error: identifier \"missing\" is undefined\n  \
         __attribute__((global)) void k(int* out) { *out = missing; }\n                                                    ^"
    );
    project.set("FATBIN_ARCHS", "75,80,90").unset("NUM_JOBS");
    assert_eq!(
        project
            .refusal(&project.build())
            .matches("is undefined")
            .count(),
        1
    );
}

#[test]
fn a_warning_is_shown_once_and_follows_its_line() {
    let source = "__global__ void k(int* out) { int idle; *out = 1; }\n";
    let mut project = Project::new(&[("cuda/k.cu", source)]);
    project.set("FATBIN_ARCHS", "80,90");
    let first = project.images().warnings;
    assert_eq!(first.len(), 1);
    assert_says(&first[0], &["cuda/k.cu(1): warning", "idle"]);
    assert_eq!(project.images().warnings, first, "replayed from the cache");

    project.write("cuda/k.cu", format!("// moved\n#warning look\n{source}"));
    let outcome = project.images();
    assert_eq!(compiled(&outcome), [""; 0]);
    assert_says(
        &outcome.warnings.join("\n"),
        &["cuda/k.cu:2:2: warning", "cuda/k.cu(3): warning"],
    );
}

#[test]
fn what_a_flag_asks_the_compiler_to_print_arrives_whole() {
    let twins = "__global__ void a(int* x) { *x = 1; }\n__global__ void b(int* x) { *x = 2; }\n";
    let project = Project::new(&[("cuda/k.cu", twins)]).without_the_runtime();
    let mut build = project.build();
    build.include("bare").flag("-res-usage").flag("--verbose");
    // Built, replayed, and built again in separate steps.
    for edit in ["", "", "__device__ int more;"] {
        project.write("cuda/k.cu", format!("{twins}{edit}"));
        let said = project.try_images(&build).unwrap().warnings.join("\n");
        assert_says(&said, &["cuda/k.cu [sm_90]:\n", "#$ ptxas"]);
        assert_eq!(said.matches(" registers").count(), 2, "{said}");
        assert_eq!(said.matches(" spill loads").count(), 2, "{said}");
        assert!(!said.contains("nvcc warning"), "{said}");
    }

    // Nor does it push an error out of sight.
    let many = (0..20).map(|it| format!("__global__ void k{it}(int* x) {{ *x = 1; }}\n"));
    let greedy = "__global__ void a(int* x) { __shared__ volatile int s[99999]; *x = s[*x]; }\n";
    project.write("cuda/k.cu", greedy.to_owned() + &String::from_iter(many));
    let said = project.refusal(&build);
    assert_says(said.lines().nth(1).unwrap(), &["too much shared data"]);
    assert_eq!(said.matches(" registers").count(), 21, "{said}");
}

#[test]
fn a_warning_of_the_assembler_names_its_file_and_target() {
    let source = "__global__ void __launch_bounds__(1024, 2) k(int* x) { *x = 1; }";
    let mut project = Project::new(&[("cuda/k.cu", source)]).without_the_runtime();
    let mut build = project.set("FATBIN_ARCHS", "86,90").build();
    let warnings = project.try_images(build.include("bare")).unwrap().warnings;
    let said = warnings.join("\n");
    assert_says(
        &said,
        &["cuda/k.cu [sm_86]:\nptxas warning", "threads per SM"],
    );
    assert!(!said.contains("[sm_90]"), "{said}");
}

#[test]
fn an_instance_that_does_not_exist_is_traced_to_the_build_script() {
    let source = "template <class T> __global__ void scale(T* x) { *x *= 2; }";
    let project = Project::new(&[("cuda/k.cu", source)]).without_the_runtime();
    let mut build = project.build();
    build.include("bare").instantiate("cuda/k.cu", "scael<int>");
    let phrases = ["\"scael\" is undefined", "`Build::instantiate`"];
    assert_says(&project.refusal(&build), &phrases);

    // An error in the template is its own.
    project.write(
        "cuda/k.cu",
        source.replace("scale", "scael").replace("*x *=", "x->y ="),
    );
    let said = project.refusal(&build);
    assert!(!said.contains("`Build::instantiate`"), "{said}");
}

#[test]
fn a_fallback_that_does_not_compile_gets_help_that_works() {
    let source = r#"__global__ void k() { asm volatile("wgmma.fence.sync.aligned;"); }"#;
    let mut project = Project::new(&[("cuda/k.cu", source)]).without_the_runtime();
    project.set("NVCC_APPEND_FLAGS", "-Ibare");
    for targets in ["90a", "90"] {
        let mut build = project.set("FATBIN_ARCHS", targets).build();
        let refusal = project.refusal(&build);
        assert_says(&refusal, &[".arch_specific(true)", "only_archs(\"90a\")"]);
        assert!(!refusal.contains("min_arch"), "{refusal}");
        let outcome = project.try_images(build.arch_specific(true)).unwrap();
        assert_eq!(images_in(&outcome.files[0]), ["sm_90a"]);
    }
}

#[test]
fn a_target_that_is_too_old_is_named_with_its_reason() {
    let source = "#if __CUDA_ARCH__ < 800\n#error needs Ampere\n#endif\n";
    let mut project = Project::new(&[("cuda/k.cu", source)]);
    project.set("FATBIN_ARCHS", "portable");
    let phrases = [
        "cuda/k.cu for sm_",
        "in the set that FATBIN_ARCHS names",
        "needs Ampere",
        "min_arch",
    ];
    assert_says(&project.refusal(&project.build()), &phrases);
}

#[test]
fn a_target_that_ships_only_ptx_is_assembled_too() {
    let mut project = Project::new(&[(
        "cuda/k.cu",
        "__global__ void k() { asm(\"no.such.thing;\"); }",
    )]);
    project.set("FATBIN_ARCHS", "90-virtual");
    assert_says(
        &project.refusal(&project.build()),
        &["ptxas", "no.such.thing;"],
    );
}

#[test]
fn flags_that_would_replace_the_output_are_refused() {
    for flags in [
        "-arch=sm_80",
        "--dryrun",
        "-O3 -gencode arch=compute_80,code=sm_80",
    ] {
        let mut project = Project::with_a_kernel();
        project.set("NVCC_APPEND_FLAGS", flags);
        assert_says(
            &project.refusal(&project.build()),
            &["NVCC_APPEND_FLAGS", ") would "],
        );
    }
    let project = Project::with_a_kernel();
    assert_says(
        &project.refusal(project.build().flag("-arch=sm_80")),
        &["FATBIN_ARCHS"],
    );
    assert_says(
        &project.refusal(project.build().flag("--no-such-flag")),
        &["--no-such-flag"],
    );
}

#[test]
fn a_flag_that_would_reach_no_tool_is_refused() {
    let project = Project::with_a_kernel();
    let mut build = project.build();
    build.flag("--nvlink-options").flag("-v");
    for refused in [build.try_compile("k"), build.try_library("k")] {
        let refusal = refused.unwrap_err().to_string();
        assert_says(&refusal, &["`--nvlink-options -v`", "rdc(true)"]);
    }
    for flag in ["-Xnvlink=-v", "-lm", "-Xfatbin=-compress-all"] {
        let mut build = project.build();
        build.rdc(true).file_with("cuda/k.cu", |it| it.flag(flag));
        assert_says(
            &project.refusal(&build),
            &[flag, "cuda/k.cu", "`Build::flag`"],
        );
    }
}

#[test]
fn a_file_that_is_named_again_keeps_its_language() {
    let source = "#ifdef __CUDACC__\n#error read as CUDA\n#endif";
    let project = Project::new(&[("cuda/k.cpp", source)]);
    let mut build = project.build();
    build.file_with("cuda/k.cpp", |it| it.flag("-x=cu"));
    build.file("./cuda/k.cpp");
    assert_says(&project.refusal(&build), &["read as CUDA"]);
}

#[test]
fn success_without_the_planned_output_is_an_error_and_is_not_cached() {
    let mut project = Project::with_a_kernel();
    let silent = project.script("silent", "exit 0");
    let retargeting = project.script("retarget", "exec $(echo \"$@\" | sed s/_90/_80/g)");
    for (wrapper, problem) in [
        (silent, "no unit.cubin was written"),
        (retargeting, "the PTX is for sm_80"),
    ] {
        project.set("FATBIN_WRAPPER", wrapper);
        assert_says(
            &project.refusal(&project.build()),
            &["not what was planned", problem, "FATBIN_WRAPPER"],
        );
    }
    assert_eq!(
        compiled(&project.unset("FATBIN_WRAPPER").images()),
        ["k.cu 90"]
    );

    project.write("cuda/k.cu", "broken");
    for _ in 0..2 {
        assert_says(&project.refusal(&project.build()), &["cuda/k.cu(1): error"]);
    }
}

#[test]
fn a_product_that_is_cut_off_is_neither_shipped_nor_cached() {
    let mut project = Project::with_a_kernel();
    // It compiles once. Each later run takes a copy of that folder, and cuts one file.
    let body = "for last; do :; done; folder=$(dirname $last)\n\
                [ -e whole ] || { \"$@\" && cp -r $folder whole; }\n\
                cp whole/*.cubin whole/*.ptx whole/*.ii $folder; truncate -s $SIZE $folder/$CUT";
    let wrapper = project.script("cutting", body);
    project.set("FATBIN_WRAPPER", wrapper);
    for (file, size) in [
        ("unit.cubin", "-1"),
        ("unit.cubin", "1024"),
        ("k.ptx", "-2"),
        ("k.ptx", "-3"),
        ("k.cpp1.ii", "-1"),
    ] {
        project.set("CUT", file).set("SIZE", size);
        assert_says(&project.refusal(&project.build()), &[file, "cut off"]);
    }
    let full = project.script("full", "echo 'write: No space left on device'; exit 1");
    project.set("FATBIN_WRAPPER", full);
    assert_says(
        &project.refusal(&project.build()),
        &["target/images", "is full"],
    );
    let outcome = project.unset("FATBIN_WRAPPER").images();
    assert_eq!(outcome.steps[0].work, fatbin_build::Work::Built);
}

#[test]
fn a_printed_build_shows_its_settings_and_no_variable() {
    let mut project = Project::new(&[]);
    let mut build = project.set("CI_TOKEN", "hunter2").build();
    build.define("TILE", "16");
    let shown = format!(
        "{build:?} {build:#?} {:?} {:?}",
        project.environment,
        build.plan()
    );
    assert_says(&shown, &["TILE", "cuda"]);
    assert!(!shown.contains("hunter2") && !shown.contains("CI_TOKEN"));
}

#[test]
fn a_killed_compiler_is_put_down_to_memory() {
    let mut project = Project::with_a_kernel();
    for (name, body) in [("shell", "exit 137"), ("signal", "kill -9 $$")] {
        let wrapper = project.script(name, body);
        project.set("FATBIN_WRAPPER", wrapper);
        let error = project.try_images(&project.build()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfMemory);
        assert_says(&error.to_string(), &["probably out of memory", "-j1"]);
    }
}

#[test]
fn source_that_speaks_of_memory_is_not_a_killed_compiler() {
    let project = Project::new(&[("cuda/k.cu", "void f() { g(\"error: out of memory\"); }")]);
    assert_eq!(
        project.try_images(&project.build()).unwrap_err().kind(),
        ErrorKind::Compile
    );
}

#[test]
fn one_job_means_one_compiler_at_a_time() {
    let mut project = Project::with_a_kernel();
    let alone = project.script("alone", "mkdir busy || exit 1\n\"$@\" && rmdir busy");
    project
        .set("FATBIN_WRAPPER", alone)
        .set("NUM_JOBS", "1")
        .set("FATBIN_ARCHS", "80,90");
    assert_eq!(compiled(&project.images()), ["k.cu 80", "k.cu 90"]);
}

#[test]
fn the_first_error_ends_the_compilers_that_still_run() {
    let mut project = Project::with_a_kernel();
    // One unit never ends, in a grandchild. The other fails once that one has started.
    let body = "case \"$*\" in *sm_80*) sleep 600 & echo $! > pid.new; mv pid.new pid; wait;; \
                *) until [ -e pid ]; do sleep 0.02; done; echo refused; exit 1;; esac";
    let wrapper = project.script("stuck", body);
    project
        .set("FATBIN_WRAPPER", wrapper)
        .set("NUM_JOBS", "2")
        .set("FATBIN_ARCHS", "80,90");
    assert_says(&project.refusal(&project.build()), &["sm_90", "refused"]);
    let status = format!("/proc/{}/status", project.read("pid").trim());
    let sleeps = || std::fs::read_to_string(&status).is_ok_and(|it| it.contains("S (sleeping)"));
    assert!(!sleeps());
}

#[test]
fn wrong_settings_say_what_is_wrong() {
    let mut project = Project::with_a_kernel();
    assert_says(
        &project.refusal(project.build().dir("nowhere")),
        &["nowhere", "Cargo.toml"],
    );
    assert_says(
        &project.refusal(project.build().file("cuda/none.cu")),
        &["no file", "none.cu"],
    );
    assert_says(
        &project.refusal(project.build().include("nowhere")),
        &["nowhere"],
    );
    assert_says(
        &project.refusal(project.build().exclude("*.cu")),
        &["no source to compile"],
    );
    assert_says(
        &project.refusal(project.build().min_arch("90a")),
        &["min_arch", "only_archs"],
    );
    assert_says(
        &project.refusal(project.build().link("cublas")),
        &["`library`"],
    );
    assert_says(
        &project.refusal(project.build().include_from("my-ops")),
        &["DEP_MY_OPS_INCLUDE"],
    );
    assert_says(
        &project.build().try_compile("../k").unwrap_err().to_string(),
        &["cannot name a build"],
    );
    for (name, value) in [
        ("FATBIN_DEBUG", "yes"),
        ("FATBIN_CACHE", "here"),
        ("FATBIN_WRAPPER", "no-such"),
    ] {
        let saved = project.environment.clone();
        project.set(name, value);
        assert_says(&project.refusal(&project.build()), &[name, value]);
        project.environment = saved;
    }
}
