//! Builds the README's kernel, and lists the manual's pages for rustdoc to test.

use std::{env, error::Error, fmt::Write, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let top = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("../..");
    println!("cargo::rerun-if-changed=../../README.md\ncargo::rerun-if-changed=../../docs");

    let readme = fs::read_to_string(top.join("README.md"))?;
    let kernel = readme
        .split("```")
        .find_map(|block| block.strip_prefix("cuda"));
    fs::write(
        out.join("saxpy.cu"),
        kernel.ok_or("the README has no kernel")?,
    )?;
    fatbin_build::Build::new()
        .file(out.join("saxpy.cu"))
        .compile("kernels");

    let pages = fs::read_dir(top.join("docs"))?.map(|entry| entry.map(|it| it.path()));
    let mut modules = String::new();
    for page in pages.chain([Ok(top.join("README.md"))]) {
        let page = page?;
        let name = page.file_stem().unwrap_or_default().to_ascii_lowercase();
        writeln!(
            modules,
            "#[doc = include_str!({page:?})]\nmod {} {{}}",
            name.display()
        )?;
    }
    Ok(fs::write(out.join("pages.rs"), modules)?)
}
