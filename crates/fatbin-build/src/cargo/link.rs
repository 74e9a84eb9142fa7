//! Linking a library of launchers, and the libraries that it needs.

use super::directive::Directive;
use crate::{
    Error, Result,
    nvcc::Context,
    paths,
    pipeline::{Needed, StaticLibrary},
};
#[cfg(unix)]
use std::os::unix::fs::symlink;
#[cfg(windows)]
use std::os::windows::fs::symlink_file as symlink;
use std::path::Path;

pub(super) fn directives(
    context: &Context<'_>,
    library: &StaticLibrary,
    out: &Path,
) -> Result<Vec<Directive>> {
    let platform = &context.platform;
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
    for Needed { name, file } in &library.needs {
        directives.push(Directive::Link(name.clone()));
        let Some(file) = file else { continue };
        let folder = file.parent().unwrap_or(file);
        directives.push(Directive::Search(folder.to_owned()));
        // One that the script has just made would have it run for ever.
        if library.search.iter().any(|it| it == folder) && !file.starts_with(out) {
            directives.push(Directive::WatchPath(file.clone()));
        }
        if paths::name(file).contains(".so") && !folder.ends_with("stubs") {
            link_shared(name, file, &links)?;
            if platform.foreign_target().is_none() {
                directives.push(Directive::RunPath(folder.to_owned()));
            }
        }
    }
    directives.extend(library.search.iter().cloned().map(Directive::Search));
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
    let own = format!("lib{name}.so.");
    let neighbours = paths::children(library.parent().unwrap_or(library));
    let neighbours = neighbours
        .into_iter()
        .map(|file| (paths::name(&file), file))
        .filter(|(name, _)| {
            let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| name.starts_with(prefix));
            name.contains(".so.")
                && starts(&["libcu", "libnv", "libnpp", &own])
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
