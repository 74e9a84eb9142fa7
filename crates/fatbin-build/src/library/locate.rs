//! Finding the toolkit's libraries in any layout, and linking them.

use crate::{
    Error, ErrorKind, Result, compile::Context, error::list, paths, session::Session, shell,
};
#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as symlink;
use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

/// Beside the headers or under the top folder, in a toolkit, a conda environment or wheels; then
/// where Debian and the HPC SDK keep them.
fn folders(context: &Context<'_>) -> Vec<PathBuf> {
    let toolchain = &context.toolchain;
    let beside_headers = toolchain
        .includes
        .iter()
        .filter_map(|folder| folder.parent());
    let mut tops: Vec<_> = beside_headers.chain([toolchain.top.as_path()]).collect();
    // A toolkit that can cross-compile has a folder here for each processor.
    let is_cross = context.platform.foreign_target().is_some();
    let targets = paths::children(&toolchain.top.join("targets"));
    tops.extend(targets.iter().map(PathBuf::as_path).filter(|_| is_cross));
    let mut folders: Vec<_> = ["lib64", "lib/x64", "lib"]
        .iter()
        .flat_map(|below| tops.iter().map(move |top| top.join(below)))
        .collect();
    if toolchain.top.starts_with("/usr/lib") || toolchain.nvcc.starts_with("/usr/bin") {
        let machine = if context.platform.is_arm() {
            "aarch64"
        } else {
            "x86_64"
        };
        folders.push(format!("/usr/lib/{machine}-linux-gnu").into());
    }
    folders.push(toolchain.top.join("../../math_libs/lib64"));
    if is_cross {
        folders.extend(given_to_rustc(context));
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
    found
}

/// The folders of the `-L` options in RUSTFLAGS.
fn given_to_rustc(context: &Context<'_>) -> Vec<PathBuf> {
    let flags = context.environment.ambient("CARGO_ENCODED_RUSTFLAGS");
    let flags = flags.unwrap_or_default().to_string_lossy();
    let flags = flags.replace("-L\x1f", "-L").replace("-C\x1f", "-C");
    let folder = |flag: &str| {
        let folder = flag.trim_start_matches("-Clink-arg=").strip_prefix("-L")?;
        Some(context.root.join(folder.trim_start_matches("native=")))
    };
    flags.split('\x1f').filter_map(folder).collect()
}

/// The processor that an ELF file is for, or the first that is in an archive.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Processor([u8; 2]);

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
fn find(context: &Context<'_>, name: &str, processor: Option<Processor>) -> Result<PathBuf> {
    let folders = folders(context);
    let rank = |file: &Path| {
        let file = paths::name(file);
        let ending = file
            .strip_prefix(if context.platform.is_msvc() {
                ""
            } else {
                "lib"
            })?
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
    found.clone().find(fits).ok_or_else(|| {
        let searched = list(folders.iter().map(|folder| folder.display()));
        if let Some(other) = found.next() {
            let target = context.platform.foreign_target().unwrap_or("this machine");
            let cause = format!(
                "the toolkit has no library {name:?} for {target}: {} is for another processor (searched: {searched})",
                other.display()
            );
            return Error::new(ErrorKind::Toolkit, cause)
                .help("install the toolkit's cross package, such as cuda-cross-sbsa or cuda-cross-aarch64")
                .help("or give the folder of the target's CUDA libraries with `-L FOLDER` in RUSTFLAGS");
        }
        Error::new(ErrorKind::Toolkit, format!("the toolkit has no library {name:?} (searched: {searched})"))
            .help("give the name without `lib` or an ending, as in link(\"cublas\")")
            .help("install it into the same toolkit; conda and the wheels have a package for each library")
    })
}

/// Lets the device linker find the runtime that launches kernels from the GPU.
pub(crate) fn device_runtime_flags(context: &Context<'_>) -> Result<Vec<String>> {
    let library = find(context, "cudadevrt", None)?;
    Ok(vec![
        "-L".to_owned(),
        shell::listed_path(library.parent().unwrap_or(&library))?,
    ])
}

pub(super) fn link_directives(
    session: &Session<'_>,
    processor: Option<Processor>,
) -> Result<Vec<String>> {
    let (build, context) = (session.build, session.context);
    // Only a cross build pays for opening the libraries.
    let processor = context.platform.foreign_target().and(processor);
    let mut names: Vec<_> = build.libraries.iter().map(String::as_str).collect();
    names.extend(build.rdc.then_some("cudadevrt"));
    // Static by default, so that the program starts on a machine without CUDA.
    names.extend((!names.contains(&"cudart")).then_some("cudart_static"));

    let links = session.state.join("shared");
    drop(std::fs::remove_dir_all(&links));
    paths::create_folder(&links)?;
    let mut directives = vec![format!("rustc-link-search=native={}", links.display())];
    for name in names {
        let library = find(context, name, processor)?;
        let folder = library.parent().unwrap_or(&library);
        directives.push(format!("rustc-link-search=native={}", folder.display()));
        // With no kind, a static library is left to the final link, and crates share one copy.
        directives.push(format!("rustc-link-lib={name}"));
        if paths::name(&library).contains(".so") && !folder.ends_with("stubs") {
            link_shared(name, &library, &links)?;
            if context.platform.foreign_target().is_none() {
                directives.push(format!("rustc-link-arg=-Wl,-rpath,{}", folder.display()));
            }
        }
    }
    if !context.platform.is_msvc() {
        directives
            .extend(["stdc++", "dl", "rt", "pthread"].map(|name| format!("rustc-link-lib={name}")));
    }
    Ok(directives)
}

/// Fills `links` with the plain name that the linker wants, and the versioned names that the
/// loader wants of this library and of its neighbours. A run path reaches only this package's
/// own programs, but cargo puts this folder on the loader's path for its dependents' too.
fn link_shared(name: &str, library: &Path, links: &Path) -> Result<()> {
    let neighbours = paths::children(library.parent().unwrap_or(library));
    let neighbours = neighbours
        .into_iter()
        .map(|file| (paths::name(&file), file))
        .filter(|(name, _)| {
            let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
            name.contains(".so.")
                && starts(&["libcu", "libnv", "libnpp"])
                && !starts(&["libcuda.", "libnvidia"])
        });
    for (name, file) in neighbours.chain([(format!("lib{name}.so"), library.to_owned())]) {
        let link = links.join(name);
        if !link.exists() {
            symlink(&file, link).map_err(Error::io("link to", &file))?;
        }
    }
    Ok(())
}
