//! Tests that run rustc themselves: on misuse that must not compile, and on `require!` with optimisation.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicU32, Ordering};
use std::{env, fs};

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");
const CHECK: [&str; 2] = ["--crate-type=lib", "--emit=metadata"];

/// The tests run side by side, so each writes a file of its own.
static PROBES: AtomicU32 = AtomicU32::new(0);

fn program(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/no_gpu/programs")
        .join(name)
}

/// A compiler that knows the library `name`, as cargo built it for these tests.
fn rustc_with(name: &str) -> Command {
    let folder = env::current_exe().unwrap().parent().unwrap().to_owned();
    let rustc = |library: &PathBuf| {
        let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
        rustc.args([
            "--edition=2024",
            "--error-format=short",
            "--out-dir",
            SCRATCH,
        ]);
        rustc.arg(format!("-Ldependency={}", folder.display()));
        rustc.arg(format!("--extern={name}={}", library.display()));
        rustc
    };
    let is_it = |path: &PathBuf| {
        let file = path.file_name().unwrap().to_string_lossy();
        file.starts_with(&format!("lib{name}-")) && file.ends_with(".rlib")
    };
    let files = fs::read_dir(&folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut libraries: Vec<_> = files.filter(is_it).collect();
    libraries.sort_by_key(|path| Reverse(path.metadata().unwrap().modified().unwrap()));

    // Builds by other compilers may lie beside it.
    let probe = Path::new(SCRATCH).join(format!(
        "uses_{name}_{}.rs",
        PROBES.fetch_add(1, Ordering::Relaxed)
    ));
    fs::write(&probe, format!("pub use {name};")).unwrap();
    let loads = |library: &&PathBuf| {
        rustc(library)
            .arg(&probe)
            .args(CHECK)
            .output()
            .unwrap()
            .status
            .success()
    };
    rustc(
        libraries
            .iter()
            .find(loads)
            .expect("a library that this compiler can load"),
    )
}

#[test]
fn each_misuse_gets_the_error_that_its_line_expects() {
    let source = fs::read_to_string(program("misuse.rs")).unwrap();
    let lines = (1..).zip(source.lines());
    let expected: BTreeSet<(usize, &str)> = lines
        .filter_map(|(number, line)| Some((number, line.split_once("//~ ")?.1)))
        .collect();

    let checked = rustc_with("runtime_suite")
        .arg(program("misuse.rs"))
        .args(CHECK)
        .output()
        .unwrap();
    let errors = String::from_utf8(checked.stderr).unwrap();
    let found = errors.lines().filter_map(|line| {
        let (number, rest) = line.split_once("misuse.rs:")?.1.split_once(':')?;
        let code = rest
            .split_once(": error")?
            .1
            .split(':')
            .next()?
            .trim_matches(['[', ']']);
        Some((
            number.parse().ok()?,
            if code.is_empty() { "error" } else { code },
        ))
    });
    assert!(expected.len() > 20);
    assert_eq!(found.collect::<BTreeSet<_>>(), expected, "{errors}");
}

#[test]
fn each_unknown_form_is_refused_with_a_way_to_write_it() {
    let path = program("unknown_forms.rs");
    let checked = rustc_with("fatbin").arg(&path).args(CHECK).output();
    let errors = String::from_utf8(checked.unwrap().stderr).unwrap();
    let source = fs::read_to_string(path).unwrap();
    let lines = (1..).zip(source.lines());
    let expected = lines.filter_map(|(number, line)| Some((number, line.split_once("//~ ")?.1)));
    let expected = Vec::from_iter(expected);
    assert!(expected.len() > 15);
    for (number, words) in expected {
        let place = format!("unknown_forms.rs:{number}:");
        let says = |line: &str| {
            [&place, "cannot check", words]
                .iter()
                .all(|it| line.contains(it))
        };
        assert!(errors.lines().any(says), "line {number}: {errors}");
    }
}

#[test]
fn require_catches_overflow_in_an_optimised_build() {
    let built = rustc_with("fatbin")
        .arg(program("require.rs"))
        .args(["--test", "-O", "-Coverflow-checks=off"])
        .output()
        .unwrap();
    assert!(
        built.status.success(),
        "{}",
        String::from_utf8_lossy(&built.stderr)
    );
    let ran = Command::new(Path::new(SCRATCH).join("require"))
        .output()
        .unwrap();
    let output = String::from_utf8_lossy(&ran.stdout);
    assert!(
        ran.status.success() && output.contains("products_that_wrap_are_refused ... ok"),
        "{output}"
    );
}
