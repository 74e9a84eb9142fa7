//! Finding nvcc, its host compiler and the GPU.

use crate::project::*;
use fatbin_build::{Environment, ErrorKind, Probe, Toolkit, ToolkitOrigin};
use std::{os::unix::fs::symlink, path::PathBuf};

/// Answers the questions that choosing a toolkit asks, and compiles nothing.
fn imitation(project: &Project, folder: &str, release: &str) -> PathBuf {
    let body = format!(
        "case $1 in --version) echo 'Cuda compilation tools, release 0, V{release}';; \
         --list-gpu-code) printf 'sm_75\\nsm_140\\nsm_90\\nsm_107\\n';; --help) echo \"'sm_140f','sm_90a'\";; esac"
    );
    project.script(&format!("{folder}/bin/nvcc"), &body);
    project.root.join(folder)
}

pub fn bare(project: &Project) -> Environment {
    let names = [
        "NVCC",
        "CUDACXX",
        "CUDA_PATH",
        "CUDA_HOME",
        "CONDA_PREFIX",
        "VIRTUAL_ENV",
        "XDG_DATA_HOME",
    ];
    let environment = names
        .iter()
        .fold(project.environment.clone(), |it, name| it.without(name));
    environment
        .with("PATH", project.root.join("path/bin"))
        .with("HOME", &project.root)
}

#[test]
fn a_link_to_nvcc_builds() {
    let mut project = Project::with_a_kernel();
    let link = project.root.join("nvcc");
    symlink(TOOLKIT.nvcc(), &link).unwrap();
    assert_eq!(compiled(&project.set("NVCC", link).images()), ["k.cu 90"]);
}

#[test]
fn toolkits_are_found_in_the_documented_order() {
    let project = Project::new(&[]);
    imitation(&project, "path", "12.3.0");
    imitation(
        &project,
        "venv/lib/python3.12/site-packages/nvidia/cu13",
        "13.1.0",
    );
    imitation(
        &project,
        ".local/share/fatbin/toolkits/13.2/nvidia/cu13",
        "13.2.0",
    );
    imitation(&project, ".local/share/fatbin/toolkits/.partial", "13.3.0");
    let environment = bare(&project)
        .with(
            "NVCC",
            imitation(&project, "named", "12.1.0").join("bin/nvcc"),
        )
        .with("CUDA_HOME", imitation(&project, "home", "12.2.0"))
        .with("CONDA_PREFIX", imitation(&project, "conda", "12.4.0"))
        .with("VIRTUAL_ENV", project.root.join("venv"));
    let found = Toolkit::survey(&environment)
        .into_iter()
        .filter(|it| it.origin != ToolkitOrigin::System);
    let versions: Vec<_> = found
        .map(|it| it.toolkit.unwrap().version().to_string())
        .collect();
    assert_eq!(versions, ["12.1", "12.2", "12.3", "12.4", "13.1", "13.2"]);
    assert_says(
        &Toolkit::find(&environment).unwrap().to_string(),
        &["CUDA 12.1.0", "set by NVCC"],
    );

    let mut build = project.build();
    build
        .require_toolkit(">=13")
        .environment(environment.clone());
    assert_says(
        &build.plan().unwrap_err().to_string(),
        &["needs CUDA >=13", "12.1.0"],
    );
    build.environment(environment.without("NVCC").without("CUDA_HOME"));
    assert_eq!(
        build.plan().unwrap().toolkit().origin(),
        ToolkitOrigin::Python
    );
}

#[test]
fn an_unknown_release_with_an_unsorted_list_is_planned_for() {
    let mut project = Project::new(&[]);
    let toolkit = imitation(&project, "future", "99.1.7");
    project
        .unset("NVCC")
        .unset("CUDACXX")
        .set("CUDA_PATH", toolkit)
        .set("FATBIN_ARCHS", "portable");
    let plan = project.build().plan().unwrap();
    assert_eq!(
        plan.images().last().unwrap().image.to_string(),
        "PTX compute_140"
    );
    assert_says(
        &plan.to_string(),
        &["CUDA 99.1.7", "set by CUDA_PATH", "sm_107: "],
    );
}

#[test]
fn a_release_older_than_supported_gets_a_warning() {
    let mut project = Project::new(&[]);
    let toolkit = imitation(&project, "old", "11.8.89");
    let plan = project
        .set("NVCC", toolkit.join("bin/nvcc"))
        .build()
        .plan()
        .unwrap();
    assert_says(&plan.warnings()[0], &["11.8", "12.0"]);
}

#[test]
fn a_wrong_setting_is_never_passed_over() {
    let project = Project::new(&[]);
    imitation(&project, "path", "13.0.0");
    let failing = project.script("failing/nvcc", "echo broken >&2; exit 1");
    for (name, value) in [
        ("NVCC", "/no/nvcc".into()),
        ("CUDA_HOME", project.root.clone()),
        ("CUDACXX", failing),
    ] {
        let error = Toolkit::find(&bare(&project).with(name, &value)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Toolkit);
        assert_says(&error.to_string(), &[name, value.to_str().unwrap()]);
    }
}

#[test]
fn a_gcc_that_is_too_new_gives_way_to_an_older_one() {
    let mut project = Project::with_a_kernel();
    let real = succeed(std::process::Command::new("sh").args(["-c", "command -v g++"]));
    let path = format!("{}/bin:/usr/bin:/bin", project.root.display());
    let too_new = project.script(
        "bin/gcc",
        &format!("exec {} -U__GNUC__ -D__GNUC__=99 \"$@\"", real.trim()),
    );
    project.script("bin/g++-6", &format!("exec {} \"$@\"", real.trim()));
    project.set("PATH", path).unset("NVCC_CCBIN");
    assert_says(
        &TOOLKIT
            .host_compiler(&project.environment)
            .unwrap()
            .to_string(),
        &["g++-", "gcc 99, is too new"],
    );
    assert_eq!(compiled(&project.images()), ["k.cu 90"]);

    project.set("NVCC_CCBIN", too_new);
    assert_says(
        &project.refusal(&project.build()),
        &["is gcc 99", "install g++-"],
    );
    project.unset("NVCC_CCBIN").set("PATH", "/nowhere");
    assert_says(
        &project.refusal(&project.build()),
        &["needs a C++ compiler", "install g++"],
    );
}

#[test]
fn a_clash_with_a_newer_glibc_is_explained() {
    let mut project = Project::with_a_kernel();
    let said = "/usr/include/bits/mathcalls.h(79): error: exception specification is incompatible with that of previous function cospi";
    let wrapper = project.script("glibc", &format!("echo '{said}'; exit 1"));
    project.set("FATBIN_WRAPPER", wrapper);
    assert_says(
        &project.refusal(&project.build()),
        &["newer glibc", "cargo fatbin setup"],
    );
}

#[test]
fn a_cross_build_does_not_ask_this_machine() {
    let mut project = Project::new(&[]);
    project
        .set("HOST", "x86_64-unknown-linux-gnu")
        .set("TARGET", "aarch64-unknown-linux-gnu")
        .unset("FATBIN_ARCHS");
    let Probe::NoGpu(why) = Probe::run(&project.environment) else {
        panic!("it asked")
    };
    assert_says(&why, &["aarch64-unknown-linux-gnu"]);
    assert_says(&project.build().plan().unwrap().to_string(), &["sm_87: "]);
}

#[test]
fn the_arguments_of_a_targets_compiler_arrive_and_are_watched() {
    let source = "#if defined(__CHAR_UNSIGNED__) && SECOND\n#define NAME arrived\n#endif\n\
                  __global__ void NAME() {}";
    let mut project = Project::new(&[("cuda/k.cu", source)]);
    // To nvcc, this machine's compiler is as good as any.
    project
        .set("HOST", "x86_64-unknown-linux-gnu")
        .set("TARGET", "riscv64gc-unknown-linux-gnu")
        .set(
            "CXX_riscv64gc_unknown_linux_gnu",
            "ccache g++ -funsigned-char --sysroot=/",
        )
        .set("TARGET_CXXFLAGS", "-Wp,-DSECOND");
    let outcome = project.build().try_compile("kernels").unwrap();
    assert!(holds(&outcome.files[0], "arrived"));
    assert_says(
        &outcome.directives.join("\n"),
        &[
            "=CXX_riscv64gc_unknown_linux_gnu\n",
            "=TARGET_CXX\n",
            "=TARGET_CXXFLAGS\n",
        ],
    );
    project.set("CXX_riscv64gc_unknown_linux_gnu", "g++ -fsigned-char");
    assert!(!holds(&project.images().files[0], "arrived"));
    project.set("TARGET_CXXFLAGS", "-DX=$(id)");
    assert_says(
        &project.refusal(&project.build()),
        &["TARGET_CXXFLAGS", "nvcc's shell"],
    );
}

#[test]
fn without_a_toolkit_only_documentation_builds_and_does_not_stick() {
    let mut project = Project::with_a_kernel();
    // No toolkit is new enough, wherever this machine may have one.
    project.environment = bare(&project);
    let build = |project: &Project| {
        project
            .build()
            .require_toolkit(">=99")
            .try_compile("kernels")
    };
    assert_says(&build(&project).unwrap_err().to_string(), &["help: "]);
    assert!(!project.root.join("target/out/kernels.rs").exists());
    let outcome = build(project.set("DOCS_RS", "1")).unwrap();
    assert_says(
        &outcome.warnings[0],
        &["no kernels", "FATBIN_PREBUILT=write"],
    );
    assert_says(
        &outcome.directives.join("\n"),
        &["never-written", "rerun-if-env-changed=DOCS_RS"],
    );
}
