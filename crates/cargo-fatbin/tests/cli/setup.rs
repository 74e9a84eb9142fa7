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
fn no_pip_and_no_such_version_are_explained() {
    let folder = Folder::new();
    setup(&folder, "13.0")
        .env("PATH", "/nowhere")
        .exits(3)
        .says(&["python3-pip"]);
    setup(&folder, "11.8").exits(2).says(&["from 12.0 on"]);
}
