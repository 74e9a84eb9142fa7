//! Has cargo fetch the sources of candle-kernels, and says where they are.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// The crate's `src` folder, in cargo's registry cache.
pub fn folder() -> PathBuf {
    let output = Command::new(env!("CARGO"))
        .args(["metadata", "--format-version=1"])
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .stderr(Stdio::inherit())
        .output()
        .expect("cargo should start");
    assert!(
        output.status.success(),
        "cargo could not fetch candle-kernels"
    );
    let metadata: serde_json::Value =
        serde_json::from_slice(&output.stdout).expect("cargo should print JSON");
    let mut packages = metadata["packages"].as_array().into_iter().flatten();
    let manifest = packages
        .find(|package| package["name"] == "candle-kernels")
        .and_then(|package| package["manifest_path"].as_str())
        .expect("candle-kernels should be a dependency");
    Path::new(manifest).with_file_name("src")
}
