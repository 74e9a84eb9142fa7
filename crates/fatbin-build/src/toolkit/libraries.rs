//! Finding the toolkit's libraries in any layout.

use super::toolchain::Toolchain;
use crate::{
    Result,
    config::{Environment, Platform},
    error, paths,
};
use fatbin_sys::toolkit::library_folders;
use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

/// Beside the headers or under the top folder; then where Debian keeps them.
fn folders(toolchain: &Toolchain, environment: &Environment) -> Result<Vec<PathBuf>> {
    let platform = Platform::of(environment);
    let beside_headers = toolchain
        .includes
        .iter()
        .filter_map(|folder| folder.parent());
    let mut tops: Vec<_> = beside_headers.chain([toolchain.top.as_path()]).collect();
    // A toolkit that can cross-compile has a folder here for each processor.
    let is_cross = platform.foreign_target().is_some();
    let targets = paths::children(&toolchain.top.join("targets"));
    tops.extend(targets.iter().map(PathBuf::as_path).filter(|_| is_cross));
    let mut folders = Vec::from_iter(tops.into_iter().flat_map(library_folders));
    if toolchain.top.starts_with("/usr/lib") || toolchain.nvcc.starts_with("/usr/bin") {
        let machine = if platform.is_arm() {
            "aarch64"
        } else {
            "x86_64"
        };
        folders.push(format!("/usr/lib/{machine}-linux-gnu").into());
    }
    if is_cross {
        folders.extend(given_to_rustc(environment)?);
    }
    // A stub has the driver's symbols for linking where no driver is installed.
    folders.extend(folders.clone().iter().map(|folder| folder.join("stubs")));
    let mut found = Vec::new();
    for folder in folders
        .iter()
        .filter_map(|folder| paths::resolve(folder).ok())
    {
        if !found.contains(&folder) {
            found.push(folder);
        }
    }
    Ok(found)
}

/// The folders of the `-L` options in RUSTFLAGS.
fn given_to_rustc(environment: &Environment) -> Result<Vec<PathBuf>> {
    let root = environment.root()?;
    let flags = environment.ambient("CARGO_ENCODED_RUSTFLAGS");
    let flags = flags.unwrap_or_default().to_string_lossy();
    let flags = flags.replace("-L\x1f", "-L").replace("-C\x1f", "-C");
    let folder = |flag: &str| {
        let folder = flag.trim_start_matches("-Clink-arg=").strip_prefix("-L")?;
        Some(root.join(folder.trim_start_matches("native=")))
    };
    Ok(flags.split('\x1f').filter_map(folder).collect())
}

/// The processor that an ELF file is for, or the first that is in an archive.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Processor([u8; 2]);

impl Processor {
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let header = bytes.strip_prefix(b"\x7fELF")?;
        Some(Self(*header.get(14..)?.first_chunk()?))
    }

    fn of_library(path: &Path) -> Option<Self> {
        let mut file = File::open(path).ok()?;
        let mut take = |count| {
            let mut bytes = Vec::new();
            file.by_ref().take(count).read_to_end(&mut bytes).ok()?;
            Some(bytes)
        };
        let start = take(8)?;
        if start != b"!<arch>\n" {
            return Self::of(&[start, take(12)?].concat());
        }
        // The first members are tables of symbols and of names.
        loop {
            let header = take(60)?;
            let size = str::from_utf8(header.get(48..58)?).ok()?.trim();
            let size = size.parse::<u64>().ok()?.next_multiple_of(2);
            if let Some(processor) = Self::of(&take(size.min(20))?) {
                return Some(processor);
            }
            take(size.saturating_sub(20))?;
        }
    }
}

/// The file of library `name`, but never one for another than `processor`. Wheels have only the
/// versioned name of a shared one.
pub(crate) fn find_library(
    toolchain: &Toolchain,
    environment: &Environment,
    name: &str,
    processor: Option<Processor>,
) -> Result<PathBuf> {
    let (folders, platform) = (folders(toolchain, environment)?, Platform::of(environment));
    let rank = |file: &Path| {
        let file = paths::name(file);
        let ending = file
            .strip_prefix(if platform.is_msvc() { "" } else { "lib" })?
            .strip_prefix(name)?;
        match ending {
            ".lib" | ".so" => Some(0),
            ".a" => Some(usize::MAX),
            _ => ending.starts_with(".so.").then_some(ending.len()),
        }
    };
    let best_in = |folder: &PathBuf| {
        let ranked = paths::children(folder)
            .into_iter()
            .filter_map(|file| Some((rank(&file)?, file)));
        ranked.min().map(|(_, file)| file)
    };
    let fits = |file: &PathBuf| {
        processor.is_none_or(|ours| Processor::of_library(file).is_none_or(|its| its == ours))
    };
    let mut found = folders.iter().filter_map(best_in);
    if let Some(file) = found.clone().find(fits) {
        return Ok(file);
    }
    let searched = error::list(folders.iter().map(|folder| folder.display()));
    let lack = format!("the toolkit has no library {name:?}");
    let Some(other) = found.next() else {
        return Err(error!(Toolkit, "{lack} (searched: {searched})")
            .help("give the name without `lib` or an ending, as in link(\"cublas\")")
            .help("install it into the same toolkit; conda and the wheels have a package for each library"));
    };
    let target = platform.foreign_target().unwrap_or("this machine");
    let other = format!("{} is for another processor", other.display());
    Err(error!(
        Toolkit,
        "{lack} for {target}: {other} (searched: {searched})"
    )
    .help("install the toolkit's cross package, such as cuda-cross-sbsa or cuda-cross-aarch64")
    .help("or give the folder of the target's CUDA libraries with `-L FOLDER` in RUSTFLAGS"))
}
