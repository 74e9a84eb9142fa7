//! Builds the README's kernel, and lists the manual's pages for rustdoc to test.

use std::{env, error::Error, fmt::Write, fs, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let top = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("../..");
    for watched in ["../../README.md", "../../docs", "context"] {
        println!("cargo::rerun-if-changed={watched}");
    }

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
        .instantiate("context/scale.cu", "scale<float>")
        .variants("context/damp.cu", "EACH", [1])
        .compile("kernels");

    let pages = fs::read_dir(top.join("docs"))?.map(|entry| entry.map(|it| it.path()));
    let mut modules = String::new();
    for page in pages.chain([Ok(top.join("README.md"))]) {
        let page = page?;
        let name = page
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        let text = in_context(&name, &fs::read_to_string(&page)?);
        writeln!(modules, "#[doc = {text:?}]\nmod {name} {{}}")?;
    }
    Ok(fs::write(out.join("pages.rs"), modules)?)
}

/// Puts the page's Nth Rust example in the place of `EXAMPLE` in `context/PAGE-N.txt`, where there
/// is one. That keeps what an example takes for granted off the page.
fn in_context(name: &str, page: &str) -> String {
    let mut number = 0;
    let blocks = page.split("```").map(|block| {
        let Some(("rust,no_run", example)) = block.split_once('\n') else {
            return block.to_owned();
        };
        number += 1;
        let context = fs::read_to_string(format!("context/{name}-{number}.txt"));
        let whole = context.map_or(example.to_owned(), |it| it.replace("EXAMPLE", example));
        format!("rust,no_run\n{whole}")
    });
    Vec::from_iter(blocks).join("```")
}
