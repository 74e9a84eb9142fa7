//! Finding the toolkit's libraries in any layout, and linking them.

use crate::{
    Error, ErrorKind, Result, compile::Context, error::list, paths, session::Session, shell,
};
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

    let mut directives = Vec::new();
    for name in names {
        let library = find(context, name)?;
        let (file, folder) = (paths::name(&library), library.parent().unwrap_or(&library));
        directives.push(format!("rustc-link-search=native={}", folder.display()));
        if file.ends_with(".a") {
            // Not bundled, so that two crates share one copy.
            directives.push(format!("rustc-link-lib=static:-bundle={name}"));
            continue;
        }
        directives.push(format!("rustc-link-lib=dylib:+verbatim={file}"));
        if !context.platform.is_msvc()
            && !folder.ends_with("stubs")
            && context.platform.foreign_target().is_none()
        {
            directives.extend(make_loadable(session, folder)?);
        }
    }
    if !context.platform.is_msvc() {
        directives
            .extend(["stdc++", "dl", "rt", "pthread"].map(|name| format!("rustc-link-lib={name}")));
    }
    Ok(directives)
}

/// A toolkit's folder is seldom on the loader's path. This package's own programs get a run
/// path; those of its dependents find the links here when cargo starts them.
fn make_loadable(session: &Session<'_>, folder: &Path) -> Result<[String; 2]> {
    let links = session.state.join("shared");
    drop(std::fs::remove_dir_all(&links));
    paths::create_folder(&links)?;
    #[cfg(unix)]
    for library in paths::children(folder) {
        let name = paths::name(&library);
        let of_driver = name.starts_with("libcuda.") || name.starts_with("libnvidia");
        if ["libcu", "libnv", "libnpp"]
            .iter()
            .any(|it| name.starts_with(it))
            && name.contains(".so.")
            && !of_driver
        {
            std::os::unix::fs::symlink(&library, links.join(name))
                .map_err(Error::io("link to", &library))?;
        }
    }
    Ok([
        format!("rustc-link-search=native={}", links.display()),
        format!("rustc-link-arg=-Wl,-rpath,{}", folder.display()),
    ])
}
