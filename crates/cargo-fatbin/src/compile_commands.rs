//! `cargo fatbin compile-commands`: a compile_commands.json from what the build scripts really do.
//!
//! Each build leaves its own database in cargo's output. This runs `cargo check`, and joins them.

use crate::failure::{Context, Exit, Result};
use crate::output::{count, status, warn};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{ffi::OsString, fs, io, process::Stdio};

const DATABASE: &str = "compile_commands.json";
/// Beside clangd's own cache, and out of reach of `cargo clean`.
const STAND_INS: &str = ".cache/fatbin";
/// clang includes these unasked. The first comes with cuRAND, and CUDA 13 has dropped the second.
const OFTEN_MISSING: [&str; 2] = ["curand_mtgp32_kernel.h", "texture_fetch_functions.h"];

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Arguments for `cargo check`, such as `--features cuda`
    #[arg(last = true, default_value = "--workspace")]
    cargo: Vec<OsString>,
}

#[derive(Deserialize, Serialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    /// Another tool's entry can have a `command` in their place.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    arguments: Vec<String>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

/// Cargo's message about a build script that has succeeded, now or earlier.
#[derive(Deserialize)]
struct Script {
    out_dir: PathBuf,
    env: Vec<(String, String)>,
}

pub fn run(args: &Args) -> Result {
    let root = workspace()?;
    // Before the wait for cargo, since it may be refused.
    let earlier = read(&root.join(DATABASE))?;
    let collector = tempfile::tempdir().cannot("make a temporary folder")?;
    let mut cargo = crate::tools::cargo();
    cargo.args([
        "check",
        "--keep-going",
        "--message-format=json-render-diagnostics",
    ]);
    cargo
        .args(&args.cargo)
        .env("FATBIN_COMPILE_COMMANDS", collector.path());
    let output = cargo
        .stderr(Stdio::inherit())
        .output()
        .cannot("start cargo")?;

    let collected = fs::read_dir(&collector).cannot("read the temporary folder")?;
    let mut databases = Vec::from_iter(collected.flatten().map(|it| it.path()));
    let lines = output.stdout.split(|&byte| byte == b'\n');
    for script in lines.filter_map(|line| serde_json::from_slice::<Script>(line).ok()) {
        let ours = script
            .env
            .iter()
            .filter(|it| it.0.starts_with("FATBIN_COMMANDS_"));
        databases.extend(ours.map(|(_, file)| script.out_dir.join(file)));
    }
    let mut entries = Vec::new();
    for database in databases {
        entries.extend(read(&database)?);
    }
    for entry in &mut entries {
        entry.file = without_detours(&entry.file);
    }
    // Neither the dependencies' files, nor the headers of a library that lies elsewhere.
    let is_source = |file: &Path| file.extension().is_some_and(|it| it == "cu");
    entries.retain(|it| {
        it.directory.starts_with(&root) && (it.file.starts_with(&root) || is_source(&it.file))
    });

    match (entries.is_empty(), output.status.success()) {
        (true, false) => {
            return Err(Exit::Other.because(
                "cargo failed before a build script told its settings; its message is above",
            ));
        }
        (true, true) => {
            return Err(Exit::NoKernels.because(
                "no build script in this workspace compiled CUDA with fatbin-build\n\
                 help: if a feature turns that on, add `-- --features NAME`\n\
                 help: prebuilt images do not count; `cargo fatbin setup` installs a toolkit",
            ));
        }
        (false, false) => warn(
            "the build failed, so a header or a package may lack its entry until you run this again",
        ),
        (false, true) => {}
    }
    write(&root, entries, earlier)
}

/// For a project that `new` has just made in the current folder, without waiting for cargo.
pub fn of_template() -> Result {
    let scratch = tempfile::tempdir().cannot("make a temporary folder")?;
    let database = fatbin_build::compile_commands(Path::new("cuda"), scratch.path())?;
    let entries = serde_json::from_str(&database).cannot("read the build's settings")?;
    write(&resolved(Path::new("."))?, entries, Vec::new())
}

fn workspace() -> Result<PathBuf> {
    let mut cargo = crate::tools::cargo();
    cargo.args(["locate-project", "--workspace", "--message-format=plain"]);
    let output = cargo
        .stderr(Stdio::inherit())
        .output()
        .cannot("start cargo")?;
    let manifest = String::from_utf8_lossy(&output.stdout);
    match Path::new(manifest.trim_end_matches(['\r', '\n'])).parent() {
        Some(root) if output.status.success() => resolved(root),
        _ => Err(Exit::Usage.because("cargo finds no workspace here\nhelp: run this in a package")),
    }
}

/// As a build script spells it: without links, and on Windows without `\\?\`.
fn resolved(folder: &Path) -> Result<PathBuf> {
    dunce::canonicalize(folder).cannot(format_args!("find {}", folder.display()))
}

/// An editor knows `cuda/../include/a.h` as `include/a.h`.
fn without_detours(file: &Path) -> PathBuf {
    match file.components().any(|it| it.as_os_str() == "..") {
        true => resolved(file).unwrap_or_else(|_| file.to_owned()),
        false => file.to_owned(),
    }
}

/// Nothing, if there is no such file.
fn read(database: &Path) -> Result<Vec<Entry>> {
    let bytes = match fs::read(database) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        other => other.cannot(format_args!("read {}", database.display()))?,
    };
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    serde_json::from_slice(json).map_err(|error| {
        Exit::Other.because(format!(
            "{} is not a compilation database: {error}\nhelp: remove it; nothing was changed",
            database.display()
        ))
    })
}

/// Keeps the `earlier` entries of other files: another tool's, or those of other features.
fn write(root: &Path, mut entries: Vec<Entry>, earlier: Vec<Entry>) -> Result {
    let stand_ins = root.join(STAND_INS);
    for entry in &mut entries {
        if entry.arguments.iter().any(|it| it == "-xcuda") {
            let search = format!("-idirafter{}", stand_ins.display());
            entry.arguments.insert(entry.arguments.len() - 1, search);
        }
        entry.arguments.pop();
        entry.arguments.push(entry.file.display().to_string());
    }
    entries.sort_by(|a, b| (&a.file, &a.arguments).cmp(&(&b.file, &b.arguments)));
    entries.dedup_by(|a, b| a.file == b.file);
    let ours: BTreeSet<_> = entries.iter().map(|it| it.file.clone()).collect();
    entries.extend(earlier.into_iter().filter(|it| {
        let file = it.directory.join(&it.file);
        file.exists() && !ours.contains(&file)
    }));

    let database = root.join(DATABASE);
    let save = || {
        fs::create_dir_all(&stand_ins)?;
        fs::write(stand_ins.join(".gitignore"), "*\n")?;
        for header in OFTEN_MISSING {
            fs::write(stand_ins.join(header), "")?;
        }
        // clangd reads it again at any moment. A link to another tool's stays one.
        let database = dunce::canonicalize(&database).unwrap_or(database.clone());
        let whole = database.with_extension("json.fatbin");
        fs::write(&whole, serde_json::to_string_pretty(&entries)? + "\n")?;
        fs::rename(whole, database)
    };
    save().cannot(format_args!("write {}", database.display()))?;
    status(
        "Wrote",
        format_args!(
            "{}, with {}",
            database.display(),
            count(entries.len(), "file")
        ),
    );
    let folders = ours.iter().flat_map(|file| file.ancestors().skip(1));
    let below = BTreeSet::from_iter(folders.filter(|it| it.starts_with(root) && *it != root));
    for nearer in below
        .iter()
        .map(|it| it.join(DATABASE))
        .filter(|it| it.exists())
    {
        warn(format_args!(
            "{} hides it from clangd, which takes the nearest to a file\nhelp: remove that one",
            nearer.display()
        ));
    }
    Ok(())
}
