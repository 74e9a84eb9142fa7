//! What a build script does for the author's editor.

use super::directive::Directive;
use crate::{Result, config::Environment, nvcc::diagnostics, paths, pipeline::Order};
use std::{fs, path::Path};

/// The folder where `cargo fatbin compile-commands` collects databases. Cargo tells it nothing of a
/// script that fails. A script that cargo does not run again has its database in `OUT_DIR` still.
const COLLECTOR: &str = "FATBIN_COMPILE_COMMANDS";

pub(super) fn is_collecting(environment: &Environment) -> bool {
    environment.ambient(COLLECTOR).is_some()
}

/// Says where the database will be. `OUT_DIR` may also hold those of builds that the script has lost.
pub(super) fn announce(order: Order<'_>) {
    let file = order.commands_file();
    drop(fs::remove_file(&file));
    let directive = Directive::Commands(order.name.to_owned(), paths::within(order.out, &file));
    println!("cargo::{directive}");
}

pub(super) fn hand_over(environment: &Environment, order: Order<'_>) -> Result<()> {
    let Some(folder) = environment.ambient_path(COLLECTOR) else {
        return Ok(());
    };
    fs::read(order.commands_file()).map_or(Ok(()), |database| {
        paths::write(&folder.join(paths::unique_name()), &database)
    })
}

/// Rewrites each place in a compiler's messages as `/full/path:line`, which any terminal can follow.
/// The compiler ran in the package, and a script is not told where cargo was started.
pub(super) fn with_full_paths(root: &Path, said: &str) -> String {
    let place = |file: &str, line: u64| {
        let file = root.join(file);
        file.is_file().then(|| format!("{}:{line}", file.display()))
    };
    let of_nvcc = |text: &str| {
        let (file, line) = diagnostics::location(text)?;
        Some(format!(
            "{}: {}",
            place(file, line)?,
            text.split_once("): ")?.1
        ))
    };
    let of_instance = |text: &str| {
        let (before, after) = text.rsplit_once(" at line ")?;
        let (line, file) = after.split_once(" of ")?;
        Some(format!("{before} at {}", place(file, line.parse().ok()?)?))
    };
    let of_host = |text: &str| {
        let (before, after) = text.split_once(':')?;
        let file = before.trim_start_matches("In file included").trim_start();
        let file = file.strip_prefix("from ").unwrap_or(file);
        let (line, rest) = after.split_at(after.find([':', ','])?);
        let lead = &before[..before.len() - file.len()];
        Some(format!("{lead}{}{rest}", place(file, line.parse().ok()?)?))
    };
    let lines = said.lines().map(|text| {
        let rewritten = of_nvcc(text).or_else(|| of_instance(text));
        rewritten
            .or_else(|| of_host(text))
            .unwrap_or(text.to_owned())
    });
    Vec::from_iter(lines).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_compilers_places_are_rewritten_and_nothing_else() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let full = root.join("build.rs").display().to_string();
        for (said, expected) in [
            ("build.rs(3): error: f(1): x", "@:3: error: f(1): x"),
            ("build.rs:3:7: error: x", "@:3:7: error: x"),
            (
                "In file included from build.rs:3,",
                "In file included from @:3,",
            ),
            ("     from build.rs:3:", "     from @:3:"),
            ("  of \"f\" at line 3 of build.rs", "  of \"f\" at @:3"),
            ("absent.cu(3): error", "absent.cu(3): error"),
            ("cannot compile build.rs:", "cannot compile build.rs:"),
        ] {
            assert_eq!(with_full_paths(root, said), expected.replace('@', &full));
        }
    }
}
