//! What can be shown without a GPU: the program never passes there, and dependents get the kernels.
#![cfg(target_os = "linux")]

use fake_driver::FakeDriver;
use fatbin_build::{Environment, Toolkit};
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

fn error_of(driver: FakeDriver) -> String {
    let output = driver
        .apply(&mut Command::new(env!("CARGO_BIN_EXE_fatbin-kernels")))
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn the_program_fails_and_says_why_when_no_kernel_can_run() {
    let error = error_of(FakeDriver::new().stub());
    assert!(error.contains("the toolkit's stub"), "{error}");
    // Older than any target of any supported toolkit.
    let error = error_of(FakeDriver::new().gpus(&["3.5"]));
    assert!(
        error.contains("no image for this GPU") && error.contains("FATBIN_ARCHS=35"),
        "{error}"
    );
}

#[test]
fn a_dependent_crate_builds_with_plain_cargo_and_has_the_planned_images() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("dependent");
    let manifest = format!(
        "[package]\nname = 'dependent'\nedition = '2021'\n\
         [dependencies]\nfatbin-kernels = {{ path = {root:?} }}\n\
         [workspace]\n"
    );
    // Taking the function's address links it, as a call would.
    let program =
        "fn main() { std::hint::black_box(fatbin_kernels::kernels::load_all as fn(_) -> _); }";
    fs::create_dir_all(folder.join("src")).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::write(folder.join("src/main.rs"), program).unwrap();
    fs::copy(root.join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    // This workspace's own, where the third-party crates are already compiled.
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["build", "--offline", "--target-dir"])
        .arg(target)
        .current_dir(&folder);
    stdout_of(cargo.env("FATBIN_ARCHS", "80,90"));

    let toolkit = Toolkit::find(&Environment::process()).unwrap();
    let mut cuobjdump = Command::new(toolkit.nvcc().with_file_name("cuobjdump"));
    let listing = stdout_of(
        cuobjdump
            .args(["-lelf", "-lptx"])
            .arg(target.join("debug/dependent")),
    );
    let mut images = BTreeMap::new();
    for (_, image) in listing.lines().filter_map(|line| line.rsplit_once(".sm_")) {
        *images.entry(image).or_insert(0) += 1;
    }
    // One of each for each of the four files.
    let planned = BTreeMap::from([("80.cubin", 4), ("90.cubin", 4), ("90.ptx", 4)]);
    assert_eq!(images, planned, "{listing}");
}

fn stdout_of(command: &mut Command) -> String {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}
