//! scripts/clangd gives such databases to a real clangd.

use crate::support::{Exits, Folder};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::{fs, path::Path};

const SCRIPT: &str = r#"
use fatbin_build::Build;
fn main() {
    Build::new().dir("cuda").include("../include").define("PAIR", "\"a\", b").flag("-DFLAG")
        .file_with("cuda/own.cu", |file| file.define("PAIR", "2").only_archs("90a"))
        .compile("first");
    Build::new().file("second/k.cu").flag("-std=c++20").compile("second");
}"#;

/// Each file's arguments, by its path in `root`.
fn database(root: &Path) -> BTreeMap<String, String> {
    let text = fs::read_to_string(root.join("compile_commands.json")).unwrap();
    let root = format!("{}/", root.canonicalize().unwrap().display());
    let entries: Vec<Value> = serde_json::from_str(&text.replace(&root, "")).unwrap();
    let entry = |it: &Value| {
        let words = it["arguments"].as_array().into_iter().flatten();
        let words = words.map(|it| format!("<{}>", it.as_str().unwrap()));
        (it["file"].as_str().unwrap().to_owned(), words.collect())
    };
    let files = BTreeMap::from_iter(entries.iter().map(entry));
    assert_eq!(files.len(), entries.len(), "{text}");
    files
}

#[track_caller]
fn assert_has(arguments: &str, wanted: &[&str]) {
    for word in wanted {
        assert!(
            arguments.contains(&format!("<{word}>")),
            "no {word} in {arguments}"
        );
    }
}

#[test]
fn every_build_of_a_workspace_is_described_even_if_a_source_is_broken() {
    let folder = Folder::new();
    let crates = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let needs = crates.join("fatbin-build");
    let kernel = "__global__ void k(int* out) { *out = 1; }\n";
    let foreign = json!([{"directory": folder.path(""), "file": "program.cu", "command": "cc"}]);
    for (path, text) in [
        (
            "Cargo.toml",
            "[workspace]\nresolver = \"3\"\nmembers = [\"é d\"]\n",
        ),
        (
            "Cargo.lock",
            &fs::read_to_string(crates.join("../Cargo.lock")).unwrap(),
        ),
        ("compile_commands.json", &format!("\u{feff}{foreign}")),
        (
            "é d/Cargo.toml",
            &format!(
                "[package]\nname = \"edited\"\nedition = \"2021\"\n[build-dependencies]\nfatbin-build.path = {needs:?}\n"
            ),
        ),
        ("é d/build.rs", SCRIPT),
        ("é d/src/lib.rs", ""),
        ("é d/cuda/k.cu", "\nnonsense;"),
        ("é d/cuda/own.cu", &format!("#include \"a.hpp\"\n{kernel}")),
        ("é d/second/k.cu", kernel),
        ("include/a.hpp", "#pragma once\n"),
    ] {
        folder.write(path, text);
    }
    let run = || {
        let mut command = folder.fatbin("compile-commands -- --workspace --offline -v");
        // The workspace's own output folder has the dependencies compiled already.
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
        command
            .env("CARGO_TARGET_DIR", target)
            .env("FATBIN_ARCHS", "80");
        command.current_dir(folder.path("é d/src"));
        command
    };

    let broken = folder.path("é d/cuda/k.cu").canonicalize().unwrap();
    let place = format!("{}:2: error", broken.display());
    run().exits(0).says(&[&place, "the build failed"]);
    let files = database(&folder.path(""));
    let sources = [
        "program.cu",
        "é d/cuda/k.cu",
        "é d/cuda/own.cu",
        "é d/second/k.cu",
    ];
    assert_eq!(Vec::from_iter(files.keys()), sources);
    let common = [
        "-xcuda",
        "-I../include",
        "-DFLAG",
        "-idirafter.cache/fatbin",
    ];
    assert_has(&files[sources[1]], &common);
    assert_has(
        &files[sources[1]],
        &[
            "-DPAIR=\"a\", b",
            "-D__CUDA_ARCH__=800",
            "-D__CUDA_ARCH_LIST__=800",
        ],
    );
    assert_has(&files[sources[2]], &common);
    assert_has(
        &files[sources[2]],
        &["-DPAIR=2", "-D__CUDA_ARCH_FEAT_SM90_ALL"],
    );
    assert_has(&files[sources[3]], &["-std=c++20"]);
    assert!(!files[sources[3]].contains("PAIR"));

    folder.write("é d/cuda/k.cu", kernel);
    run().exits(0).says(&["with 5 files"]);
    let files = database(&folder.path(""));
    assert_has(
        &files["include/a.hpp"],
        &["-xcuda", "-DPAIR=2", "include/a.hpp"],
    );

    // Asking is no reason for cargo to run the script.
    folder.write("compile_commands.json", foreign.to_string());
    // As `new` leaves one in a package that joins a workspace.
    folder.write("é d/compile_commands.json", "[]");
    let hides = "é d/compile_commands.json hides";
    run().exits(0).says(&["Fresh edited", hides]);
    assert_eq!(database(&folder.path("")), files);
    assert_eq!(fs::read_dir(folder.path("é d/cuda")).unwrap().count(), 2);

    // CMake's users link to the one in their build folder.
    #[cfg(unix)]
    {
        let link = folder.path("compile_commands.json");
        folder.write("cmake/compile_commands.json", foreign.to_string());
        fs::remove_file(&link).unwrap();
        std::os::unix::fs::symlink("cmake/compile_commands.json", &link).unwrap();
        run().exits(0);
        assert!(link.is_symlink());
        assert_eq!(database(&folder.path("")), files);
    }

    folder.write("compile_commands.json", "mine");
    run().exits(1).says(&["is not a compilation database"]);
    assert_eq!(
        fs::read(folder.path("compile_commands.json")).unwrap(),
        b"mine"
    );
}

#[test]
fn a_new_project_has_a_database_or_is_told_how_to_get_one() {
    let folder = Folder::new();
    folder
        .fatbin("new ready")
        .env("FATBIN_ARCHS", "90")
        .exits(0);
    let files = database(&folder.path("ready"));
    assert_has(
        &files["cuda/saxpy.cu"],
        &["--cuda-gpu-arch=sm_90", "-xcuda", "cuda/saxpy.cu"],
    );

    let said = folder.fatbin("new bare").env("NVCC", "/absent").exits(0);
    said.says(&["/absent", "run `cargo fatbin compile-commands`"]);
    assert!(!folder.path("bare/compile_commands.json").exists());
}

#[test]
fn a_workspace_without_kernels_gets_no_file() {
    let folder = Folder::new();
    folder
        .fatbin("compile-commands")
        .exits(2)
        .says(&["no workspace"]);
    folder.write(
        "Cargo.toml",
        "[package]\nname = \"plain\"\nedition = \"2021\"\n",
    );
    folder.write("src/lib.rs", "");
    let said = folder
        .fatbin("compile-commands")
        .env_remove("CARGO_TARGET_DIR")
        .exits(8);
    said.says(&["no build script", "--features"]);
    assert!(!folder.path("compile_commands.json").exists());
}
