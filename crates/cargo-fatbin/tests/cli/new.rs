//! scripts/from-outside builds a generated project and runs its tests.

use crate::support::{Exits, Folder};
use std::process::Command;

/// The project's dependencies, as cargo reads them.
fn dependencies(folder: &Folder, project: &str) -> serde_json::Value {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--no-deps", "--format-version=1", "--offline"]);
    let metadata = cargo.current_dir(folder.path(project)).exits(0).json();
    metadata["packages"][0]["dependencies"].clone()
}

#[test]
fn a_project_depends_on_where_the_tool_was_built() {
    let folder = Folder::new();
    folder.fatbin("new deep/my-kernels").exits(0);
    for dependency in dependencies(&folder, "deep/my-kernels").as_array().unwrap() {
        let beside = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
        let beside = beside.with_file_name(dependency["name"].as_str().unwrap());
        assert_eq!(dependency["path"], beside.to_str().unwrap());
    }
    let main = std::fs::read_to_string(folder.path("deep/my-kernels/src/main.rs")).unwrap();
    assert!(main.contains("my_kernels::"), "{main}");
}

#[test]
fn paths_and_addresses_stay_text() {
    let folder = Folder::new();
    let odd = "a \"b\" @name@ é'$x";
    let checkout = format!("{}/../..", env!("CARGO_MANIFEST_DIR"));
    std::os::unix::fs::symlink(checkout, folder.path(odd)).unwrap();
    folder.fatbin("new by-path --path").arg(odd).exits(0);
    let expected = folder.path(odd).join("crates/fatbin");
    assert_eq!(
        dependencies(&folder, "by-path")[0]["path"],
        expected.to_str().unwrap()
    );

    folder
        .fatbin("new by-git --git file:///src/fatbin --rev v1")
        .exits(0);
    assert_eq!(
        dependencies(&folder, "by-git")[0]["source"],
        "git+file:///src/fatbin?rev=v1"
    );
}

#[test]
fn a_refusal_changes_nothing() {
    let folder = Folder::new();
    folder.write("taken/Cargo.toml", "mine");
    folder
        .fatbin("new taken")
        .exits(2)
        .says(&["already exists"]);
    assert_eq!(
        std::fs::read(folder.path("taken/Cargo.toml")).unwrap(),
        b"mine"
    );
    for name in ["2fast", "a\"b", "fn", "fatbin", "test", "größe"] {
        folder
            .fatbin("new")
            .arg(name)
            .exits(2)
            .says(&["cannot name a package"]);
        assert!(!folder.path(name).exists());
    }
    folder
        .fatbin("new fine --path taken")
        .exits(2)
        .says(&["fatbin crates are not in"]);
    assert!(!folder.path("fine").exists());
}
