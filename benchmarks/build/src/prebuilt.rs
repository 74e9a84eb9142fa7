//! A bundle for the portable set: its size, and a build script that takes it.

use crate::{
    Result,
    package::{Contender, Package},
    toolkit::CountingToolkit,
};
use std::{fs, path::PathBuf};

const ROUNDS: usize = 7;

pub fn run(root: PathBuf, files: &[(String, PathBuf)], toolkit: &CountingToolkit) -> Result<()> {
    println!("\nprebuilt images, for the portable set");
    let bundle = root.join("fatbin-prebuilt/kernels.bundle");
    let mut package = Package::create(root, Contender::Fatbin, files, toolkit)?;
    package.targets = "portable";
    package.variables = vec![("FATBIN_PREBUILT", "write".to_owned())];
    let written = package.measure(&["build"])?;
    let megabytes = fs::metadata(bundle)?.len() as f64 / 1e6;
    crate::row("written", written, Some(format!("{megabytes:.2} MB")));

    package.variables = vec![("FATBIN_PREBUILT", "use".to_owned())];
    let mut taken = Vec::new();
    for _ in 0..ROUNDS {
        package.cargo(&["clean", "-p", "contender"])?;
        taken.push(package.measure(&["build"])?);
    }
    taken.sort_by(|a, b| {
        a.seconds
            .unwrap_or(0.0)
            .total_cmp(&b.seconds.unwrap_or(0.0))
    });
    crate::row(
        "taken",
        taken[ROUNDS / 2],
        Some(format!("median of {ROUNDS}")),
    );
    Ok(())
}
