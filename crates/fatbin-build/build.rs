//! Stamps the crate with its platform, and with a hash of the code that generates bindings.

use std::{
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    io,
    path::Path,
};

#[expect(
    clippy::disallowed_methods,
    reason = "cargo reruns this script for another TARGET"
)]
fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    env!("CARGO_PKG_VERSION").hash(&mut hasher);
    // A released fatbin-arch is pinned by the version; one in the same checkout can change.
    for folder in ["src/bindings", "../fatbin-arch/src"].map(Path::new) {
        if folder.is_dir() {
            println!("cargo::rerun-if-changed={}", folder.display());
            hash_tree(folder, &mut hasher)?;
        }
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
    let mut children = fs::read_dir(path)?
        .map(|entry| Ok(entry?.path()))
        .collect::<io::Result<Vec<_>>>()?;
    children.sort();
    children
        .iter()
        .try_for_each(|child| hash_tree(child, hasher))
}
