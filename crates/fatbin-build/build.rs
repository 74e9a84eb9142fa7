//! Stamps the crate with its platform, and with a hash of the code that generates bindings.

use std::{
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    io,
    path::Path,
};

/// All that decides the questions about signatures, the Rust that is made of the answers, the
/// bounds checks, or the pieces of a file.
const GENERATOR: &[&str] = &[
    "src/bindings",
    "src/nvcc/text",
    "src/pipeline/bind.rs",
    "src/steps/bounds.rs",
    "src/steps/pieces.rs",
    "src/steps/signatures.rs",
];

#[expect(
    clippy::disallowed_methods,
    reason = "cargo reruns this script for another TARGET"
)]
fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    env!("CARGO_PKG_VERSION").hash(&mut hasher);
    // A released fatbin-arch is pinned by the version; one in the same checkout can change.
    let beside = Some(Path::new("../fatbin-arch/src")).filter(|it| it.is_dir());
    for path in GENERATOR.iter().map(Path::new).chain(beside) {
        println!("cargo::rerun-if-changed={}", path.display());
        hash_tree(path, &mut hasher)?;
    }
    println!(
        "cargo::rustc-env=FATBIN_BUILD_SOURCES={:x}",
        hasher.finish()
    );
    println!(
        "cargo::rustc-env=FATBIN_BUILD_TRIPLE={}",
        env::var("TARGET").map_err(io::Error::other)?
    );
    Ok(())
}

fn hash_tree(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if !path.is_dir() {
        return fs::read(path).map(|bytes| bytes.hash(hasher));
    }
    let mut children = Vec::new();
    for entry in fs::read_dir(path)? {
        let child = entry?.path();
        children.insert(children.partition_point(|it| *it < child), child);
    }
    children
        .iter()
        .try_for_each(|child| hash_tree(child, hasher))
}
