//! Linking a library of launchers, and what it needs of the toolkit.

use super::directive::Directive;
use crate::{Error, Result, nvcc::Context, paths, pipeline::StaticLibrary};
#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as symlink;
use std::path::Path;

pub(super) fn directives(context: &Context<'_>, library: &StaticLibrary) -> Result<Vec<Directive>> {
    let Context {
        settings, platform, ..
    } = context;
    // Only a cross build pays for opening the libraries.
    let processor = platform.foreign_target().and(library.processor);
    let mut names: Vec<_> = settings.libraries.iter().map(String::as_str).collect();
    names.extend(settings.rdc.then_some("cudadevrt"));
    // Static by default, so that the program starts on a machine without CUDA.
    names.extend((!names.contains(&"cudart")).then_some("cudart_static"));

    let links = context.state.join("shared");
    drop(std::fs::remove_dir_all(&links));
    paths::create_folder(&links)?;
    let mut directives = vec![
        Directive::Search(library.folder.clone()),
        // Whole, so that two crates with one launcher name fail to link. Otherwise the linker
        // takes the first that it meets, and one crate runs the other's code.
        Directive::LinkWhole(library.name.clone()),
        Directive::Search(links.clone()),
    ];
    for name in names {
        directives.push(Directive::Link(name.to_owned()));
        let file = context
            .toolchain
            .any_library(context.environment, &[], name, processor)?;
        let Some(file) = file else { continue };
        let folder = file.parent().unwrap_or(&file);
        directives.push(Directive::Search(folder.to_owned()));
        if paths::name(&file).contains(".so") && !folder.ends_with("stubs") {
            link_shared(name, &file, &links)?;
            if platform.foreign_target().is_none() {
                directives.push(Directive::RunPath(folder.to_owned()));
            }
        }
    }
    if !platform.is_msvc() {
        let system = ["stdc++", "dl", "rt", "pthread"];
        directives.extend(system.map(|name| Directive::Link(name.to_owned())));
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
