//! With a stand-in for pip. scripts/from-outside and scripts/matrix make real installs.

use crate::support::{Exits, Folder, data, hopper, path_with_fakes, toolkit};
use fake_driver::FakeDriver;
use fatbin_build::{Environment, Toolkit, ToolkitOrigin};
use std::process::Command;

fn setup(folder: &Folder, arguments: &str) -> Command {
    let mut command = folder.fatbin_on(hopper(), &format!("setup {arguments}"));
    command.env("PATH", path_with_fakes());
    command
}

fn installed(folder: &Folder) -> usize {
    let environment = Environment::process().with("XDG_DATA_HOME", folder.path("data"));
    let found = Toolkit::survey(&environment).into_iter();
    found
        .filter(|candidate| candidate.origin == ToolkitOrigin::Setup)
        .count()
}

#[test]
fn an_install_is_pinned_names_the_licence_and_happens_once() {
    let folder = Folder::new();
    let nvcc = folder.path("data/fatbin/toolkits/13.0/nvidia/cu13/bin/nvcc");
    let first = setup(&folder, "13.0").exits(0);
    first.says(&["==13.0.2", "EULA", "builds still choose"]);
    assert_eq!(first.out.trim_end(), nvcc.to_str().unwrap());
    assert_eq!(installed(&folder), 1);
    assert_eq!(
        setup(&folder, "13.0").env("FAKE_PIP", "fail").exits(0).out,
        first.out
    );

    std::fs::remove_file(&nvcc).unwrap();
    setup(&folder, "13.0").exits(0).says(&["Installed"]);
    assert!(nvcc.exists());
}

#[test]
fn a_failed_or_killed_install_is_never_found() {
    let folder = Folder::new();
    let failed = setup(&folder, "13.0").env("FAKE_PIP", "fail").exits(1);
    failed.says(&["nothing was installed"]);
    assert_eq!(
        folder
            .path("data/fatbin/toolkits")
            .read_dir()
            .unwrap()
            .count(),
        0
    );

    let killed = setup(&folder, "13.0")
        .env("FAKE_PIP", "killed")
        .output()
        .unwrap();
    assert_eq!(killed.status.code(), None);
    assert_eq!(installed(&folder), 0);
    setup(&folder, "13.0").exits(0);
    assert_eq!(installed(&folder), 1);
}

#[test]
fn a_toolkit_that_is_there_is_kept_and_a_wrong_setting_is_an_error() {
    let folder = Folder::new();
    let found = setup(&folder, "").exits(0);
    assert_eq!(found.out.trim_end(), toolkit().nvcc().to_str().unwrap());
    setup(&folder, "")
        .env("NVCC", "/nowhere/nvcc")
        .exits(3)
        .says(&["/nowhere/nvcc"]);
    assert!(!folder.path("data").exists());
}

#[test]
fn an_old_driver_or_gpu_is_sent_to_conda_forge() {
    let folder = Folder::new();
    for (gpu, driver, reason) in [
        ("8.6", 12040, "the driver supports only CUDA 12.4"),
        ("6.1", 13000, "(compute capability 6.1)"),
    ] {
        let mut setup = folder.fatbin_on(FakeDriver::new().gpus(&[gpu]).version(driver), "setup");
        setup
            .env("NVCC", data("fakes/nvcc-13.0"))
            .env("PATH", data("fakes"));
        let printed = setup
            .env_remove("MAMBA_EXE")
            .env_remove("CONDA_EXE")
            .exits(3);
        printed.says(&[
            reason,
            "micromamba create",
            "conda-forge",
            "cuda-version=12.9 cuda-nvcc-impl",
        ]);
    }
}

#[test]
fn no_pip_no_folder_and_no_such_version_are_explained() {
    let folder = Folder::new();
    setup(&folder, "13.0")
        .env("PATH", "/nowhere")
        .exits(3)
        .says(&["python3-pip"]);
    let mut unwritable = setup(&folder, "13.0");
    let unwritable = unwritable.env("XDG_DATA_HOME", "/dev/null").exits(1);
    unwritable.says(&["cannot write", "set XDG_DATA_HOME"]);
    setup(&folder, "11.8").exits(2).says(&["from 12.0 on"]);
}

/// `PATH` with a program of this name and text in front.
fn path_with(folder: &Folder, name: &str, script: &str) -> String {
    folder.write("script", format!("#!/bin/sh\n{script}\n"));
    folder.run("install", &format!("-D script bin/{name}"));
    format!("{}:{}", folder.path("bin").display(), path_with_fakes())
}

#[test]
fn libraries_join_the_installed_release_whole_and_once() {
    let folder = Folder::new();
    let include = folder.path("data/fatbin/toolkits/13.0/nvidia/cu13/include");
    setup(&folder, "13.0").exits(0);
    let before = std::fs::read(include.join("shared.h")).unwrap();
    let with = |names: &str| setup(&folder, &format!("13.0 --with {names}"));
    with("cublas").env("FAKE_PIP", "fail").exits(1);
    assert!(!include.join("cublas_v2.h").exists());

    let added = with("cuSOLVER").exits(0);
    added.says(&["cuda-toolkit[cusolver,cublas,cusparse,nvjitlink]==13.0.7"]);
    assert!(include.join("cusolverDn.h").exists());
    assert_eq!(std::fs::read(include.join("shared.h")).unwrap(), before);
    with("cublas,cusolver").env("FAKE_PIP", "fail").exits(0);
    with("cufile").exits(1).says(&["have no cufile"]);
    with("cudnn").exits(2).says(&["cublas", "cuda-gdb"]);

    // A repair keeps what was added, even if its first try fails at the libraries.
    std::fs::remove_file(include.with_file_name("bin/nvcc")).unwrap();
    let mut repair = setup(&folder, "13.0");
    repair.env("FAKE_PIP", "no-libraries").exits(1);
    assert!(include.join("cublas_v2.h").exists());
    setup(&folder, "13.0").exits(0).says(&["Installed"]);
    assert!(include.join("cublas_v2.h").exists());
}

#[test]
fn conda_forge_gives_the_debugger_and_the_libraries_of_cuda_12() {
    let folder = Folder::new();
    let conda = format!(
        r#"echo "conda $*"; for it; do [ "$last" = --prefix ] && top=$it; last=$it; done
        mkdir -p $top/bin $top/conda-meta $top/targets/x86_64-linux/include
        case $last in
        cuda-gdb) touch $top/bin/cuda-gdb ;;
        libcurand-dev) touch $top/targets/x86_64-linux/include/curand.h ;;
        *) sed s/13.0/12.9/g {} >$top/bin/nvcc; chmod +x $top/bin/nvcc ;;
        esac"#,
        data("fakes/nvcc-13.0").display()
    );
    let path = path_with(&folder, "micromamba", &conda);
    let run = |arguments| setup(&folder, arguments).env("PATH", &path).exits(0);
    run("12.9 --with curand").says(&["conda install", "cuda-version=12.9 libcurand-dev"]);
    run("13.0 --with cuda-gdb").says(&["cuda-version=13 cuda-gdb"]);
    let beside_nvcc = folder.path("data/fatbin/toolkits/13.0/nvidia/cu13/bin/cuda-gdb");
    assert!(beside_nvcc.is_file());
}

#[test]
fn the_release_suits_glibc_and_the_driver_or_none_is_installed() {
    let folder = Folder::new();
    let on = |glibc: &str, driver, arguments| {
        let path = path_with(&folder, "getconf", &format!("echo glibc {glibc}"));
        let mut setup = folder.fatbin_on(hopper().version(driver), arguments);
        setup.env("NVCC", data("fakes/nvcc-13.0")).env("PATH", path);
        setup
    };
    let none = on("2.41", 12080, "setup").exits(3);
    none.says(&[
        "no CUDA release works",
        "glibc 2.41",
        "only CUDA 12.8",
        "container",
    ]);
    assert!(!folder.path("data").exists());
    // The toolkit that is found compiles nothing, and neither does the one that is installed.
    let mut newer = on("2.43", 13000, "setup");
    let newer = newer.env("FAKE_PIP", "fail").exits(1);
    newer.says(&["Passing over CUDA 13.0", "glibc 2.43", "==13.2.*"]);
    let usual = on("2.41", 13000, "setup").exits(3);
    usual.says(&["==13.0.2", "does not work here"]);
    let named = on("2.43", 13000, "setup 13.0").exits(0);
    named.says(&["clash with glibc 2.43", "setup 13.2"]);
}
