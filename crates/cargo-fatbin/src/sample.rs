//! A small kernel that shows whether a toolkit works.

use crate::failure::{Context, Result};
use fatbin_build::{Build, Environment};

pub const SOURCE: &str = "sample.cu";
pub const MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;

/// Its fatbinary, or what the build has against it.
pub fn compile(environment: &Environment) -> Result<fatbin_build::Result<Vec<u8>>> {
    let folder = tempfile::tempdir().cannot("make a temporary folder")?;
    let source = folder.path().join(SOURCE);
    std::fs::write(&source, include_str!("sample.cu")).cannot("write the kernel")?;
    // A result from the cache would say nothing of the compilers.
    let built = Build::new()
        .environment(environment.clone().with("FATBIN_CACHE", "off"))
        .file(&source)
        .define("MULTIPLIER", format!("{MULTIPLIER}ull").as_str())
        .fatbinaries(folder.path(), |_| {});
    match built {
        Ok(outcome) => std::fs::read(&outcome.files[0])
            .map(Ok)
            .cannot("read the compiled kernel"),
        Err(error) => Ok(Err(error)),
    }
}
