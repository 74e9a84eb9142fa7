//! Finding the toolkit's libraries in any layout, and linking them.

use crate::{
    Error, ErrorKind, Result, compile::Context, error::list, paths, session::Session, shell,
};
#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as symlink;
use std::path::{Path, PathBuf};

/// Beside the headers or under the top folder, in a toolkit, a conda environment or wheels; then
/// where Debian and the HPC SDK keep them.
fn folders(context: &Context<'_>) -> Vec<PathBuf> {
    let toolchain = &context.toolchain;
    let beside_headers = toolchain
        .includes
        .iter()
        .filter_map(|folder| folder.parent());
    let tops: Vec<_> = beside_headers.chain([toolchain.top.as_path()]).collect();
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

/// The file of library `name`. Wheels have only the versioned name of a shared one.
fn find(context: &Context<'_>, name: &str) -> Result<PathBuf> {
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
    folders.iter().find_map(best_in).ok_or_else(|| {
        let searched = list(folders.iter().map(|folder| folder.display()));
        Error::new(ErrorKind::Toolkit, format!("the toolkit has no library {name:?} (searched: {searched})"))
            .help("give the name without `lib` or an ending, as in link(\"cublas\")")
            .help("install it into the same toolkit; conda and the wheels have a package for each library")
    })
}

/// Lets the device linker find the runtime that launches kernels from the GPU.
pub(crate) fn device_runtime_flags(context: &Context<'_>) -> Result<Vec<String>> {
    let library = find(context, "cudadevrt")?;
    Ok(vec![
        "-L".to_owned(),
        shell::listed_path(library.parent().unwrap_or(&library))?,
    ])
}

pub(super) fn link_directives(session: &Session<'_>) -> Result<Vec<String>> {
    let (build, context) = (session.build, session.context);
    let mut names: Vec<_> = build.libraries.iter().map(String::as_str).collect();
    names.extend(build.rdc.then_some("cudadevrt"));
    // Static by default, so that the program starts on a machine without CUDA.
    names.extend((!names.contains(&"cudart")).then_some("cudart_static"));

    let links = session.state.join("shared");
    drop(std::fs::remove_dir_all(&links));
    paths::create_folder(&links)?;
    let mut directives = vec![format!("rustc-link-search=native={}", links.display())];
    for name in names {
        let library = find(context, name)?;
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
