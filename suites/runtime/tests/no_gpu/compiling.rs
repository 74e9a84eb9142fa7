//! Tests that run rustc themselves: on misuse that must not compile, and on `require!` with optimisation.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;
use std::{env, fs};

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

/// This package's library. Builds by other compilers may lie beside it, so each is tried.
static LIBRARY: LazyLock<PathBuf> = LazyLock::new(|| {
    let is_ours = |path: &PathBuf| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with("libruntime_suite-") && name.ends_with(".rlib")
    };
    let entries = fs::read_dir(env::current_exe().unwrap().parent().unwrap()).unwrap();
    let mut libraries: Vec<_> = entries
        .map(|entry| entry.unwrap().path())
        .filter(is_ours)
        .collect();
    libraries.sort_by_key(|path| Reverse(path.metadata().unwrap().modified().unwrap()));
    let works = |library: &PathBuf| {
        rustc(library, "require.rs", &["--test", "--emit=metadata"])
            .status
            .success()
    };
    libraries
        .into_iter()
        .find(works)
        .expect("a library that require.rs compiles with")
});

fn program(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/no_gpu/programs")
        .join(name)
}

fn rustc(library: &Path, name: &str, flags: &[&str]) -> Output {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc
        .arg(program(name))
        .args([
            "--edition=2024",
            "--error-format=short",
            "--out-dir",
            SCRATCH,
        ])
        .args(flags);
    rustc.arg(format!(
        "-Ldependency={}",
        library.parent().unwrap().display()
    ));
    rustc
        .arg(format!("--extern=runtime_suite={}", library.display()))
        .output()
        .unwrap()
}

#[test]
fn each_misuse_gets_the_error_that_its_line_expects() {
    let source = fs::read_to_string(program("misuse.rs")).unwrap();
    let lines = (1..).zip(source.lines());
    let expected: BTreeSet<(usize, &str)> = lines
        .filter_map(|(number, line)| Some((number, line.split_once("//~ ")?.1)))
        .collect();

    let errors = String::from_utf8(
        rustc(
            &LIBRARY,
            "misuse.rs",
            &["--crate-type=lib", "--emit=metadata"],
        )
        .stderr,
    )
    .unwrap();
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
fn require_catches_overflow_in_an_optimised_build() {
    let built = rustc(
        &LIBRARY,
        "require.rs",
        &["--test", "-O", "-Coverflow-checks=off"],
    );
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
