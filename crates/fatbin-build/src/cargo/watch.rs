//! The files and folders whose change must run the build script again.
//!
//! Cargo compares modification times. It follows a link to a file without looking at the link,
//! but in a folder it looks at both, all the way down. It would run the script for ever over a
//! path that is missing, or that a build writes to.

use crate::{
    Result,
    config::{Environment, Settings},
    engine::{Files, way},
    lean::Gather,
    nvcc::folder_of,
    paths,
    pipeline::{Consulted, Finished, Order},
    toolkit::{Toolchain, Toolkit},
};
use fatbin_sys::toolkit::{ToolkitOrigin, prefixes};
use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

/// What the kernel makes up has the time of each look at it.
const MADE_UP: [&str; 3] = ["/proc", "/sys", "/dev"];

/// Where a build takes place. The folders are resolved.
#[derive(Clone, Copy)]
struct Site<'a> {
    root: &'a Path,
    out: &'a Path,
    state: &'a Path,
    files: &'a Files,
}

struct Watch<'a> {
    site: Site<'a>,
    paths: BTreeSet<PathBuf>,
    /// The folders among them, resolved.
    folders: BTreeSet<PathBuf>,
    /// Those on the way to the user's files and folders.
    links: BTreeSet<PathBuf>,
    /// What would matter if it came to exist.
    missing: BTreeSet<PathBuf>,
}

/// Files for edits; folders for a new source, a new header or a link that is turned.
/// Also returns warnings.
pub(super) fn paths(finished: &Finished<'_>) -> Result<(BTreeSet<PathBuf>, Vec<String>)> {
    let context = &finished.context;
    let site = Site {
        root: &context.root,
        out: &finished.out,
        state: &context.state,
        files: &context.files,
    };
    let toolchain = Some(&context.toolchain);
    gather(site, context.settings, &finished.consulted, toolchain)
}

/// The same for a build from a bundle.
pub(super) fn without_tools(
    settings: &Settings,
    order: Order<'_>,
    consulted: &Consulted,
) -> Result<(BTreeSet<PathBuf>, Vec<String>)> {
    let (root, out) = (&settings.environment.root()?, &paths::resolve(order.out)?);
    let state = &Order { out, ..order }.state();
    let files = &Files::new(root, vec![state.clone()], |_| false);
    let site = Site {
        root,
        out,
        state,
        files,
    };
    gather(site, settings, consulted, None)
}

/// What changes when a toolkit is installed, by `cargo fatbin setup` or in a usual system folder.
pub(super) fn toolkits(environment: &Environment, out: &Path) -> Result<Vec<PathBuf>> {
    let installs = Toolkit::install_root(environment);
    let usual = prefixes(ToolkitOrigin::System, &|_| None);
    let missing = usual.into_iter().chain(installs.clone());
    let missing = missing.filter(|it| !it.exists()).gather();
    let mut paths = Vec::from_iter(installs.filter(|it| it.exists()));
    paths.extend(lookout(&out.join("fatbin").join(".toolkits"), &missing)?);
    Ok(paths)
}

fn gather(
    site: Site<'_>,
    settings: &Settings,
    consulted: &Consulted,
    toolchain: Option<&Toolchain>,
) -> Result<(BTreeSet<PathBuf>, Vec<String>)> {
    let mut watch = Watch {
        site,
        paths: BTreeSet::new(),
        folders: BTreeSet::new(),
        links: BTreeSet::new(),
        missing: BTreeSet::new(),
    };
    for folder in &settings.folders {
        // The package's root changes with every commit, so it is watched only when it was added.
        watch.folder(folder, true);
    }
    let own = consulted.read.iter().filter(|(_, own)| *own);
    let searched = consulted.searched.iter().map(String::as_str);
    for folder in own
        .map(|(path, _)| folder_of(path))
        .chain(searched)
        .gather::<BTreeSet<_>>()
    {
        watch.folder(Path::new(folder), false);
    }
    for (path, own) in &consulted.read {
        watch.file(Path::new(path), *own);
    }
    for program in toolchain.iter().flat_map(|it| &it.programs) {
        watch.file(program, false);
    }
    for path in toolchain.iter().flat_map(|it| &it.named) {
        watch.file(Path::new(path), true);
    }
    let sought = consulted
        .sought
        .iter()
        .filter(|path| !toolchain.is_some_and(|it| it.provides(path, true)));
    for path in sought.filter(|it| !MADE_UP.iter().any(|top| Path::new(it).starts_with(top))) {
        match site.files.identity(path) {
            Some(found) if found.is_file => watch.file(Path::new(path), true),
            Some(_) => {}
            None => watch.expect(Path::new(path)),
        }
    }

    let unseen = Vec::from_iter(watch.links.clone().into_iter().filter(|it| !watch.link(it)));
    let mut paths = watch.paths;
    paths.extend(lookout(&site.state.join("missing"), &watch.missing)?);
    if !unseen.is_empty() || consulted.is_incomplete {
        paths.insert(site.state.join("never-written"));
    }
    let warning = |link: PathBuf| {
        format!(
            "cargo cannot see whether the link {} is turned, since its folder holds cargo's \
             output, so the build script runs every time; move the link into a folder of its own",
            link.display()
        )
    };
    Ok((paths, unseen.into_iter().map(warning).collect()))
}

impl Watch<'_> {
    fn root(&self) -> &Path {
        self.site.root
    }

    fn is_output(&self, resolved: &Path) -> bool {
        resolved.starts_with(self.site.out)
    }

    fn follow(&mut self, path: &Path) {
        let stops = way::stops(self.root(), path).into_iter();
        let links = stops.filter(|(_, it)| it.is_symlink());
        self.links.extend(links.map(|(link, _)| link));
    }

    fn file(&mut self, path: &Path, own: bool) {
        let absolute = self.root().join(path);
        if paths::resolve(&absolute).is_ok_and(|it| !self.is_output(&it)) {
            self.paths.insert(absolute);
        }
        if own {
            self.follow(path);
        }
    }

    fn expect(&mut self, path: &Path) {
        let absolute = self.root().join(path);
        let nearest = absolute.ancestors().find_map(|it| paths::resolve(it).ok());
        match nearest {
            Some(it) if self.is_output(&it) || self.covers(&it) => {}
            // To make a link takes a privilege there.
            Some(it) if cfg!(windows) => _ = self.take(&it, false),
            _ => _ = self.missing.insert(absolute),
        }
    }

    fn covers(&self, resolved: &Path) -> bool {
        resolved.ancestors().any(|it| self.folders.contains(it))
    }

    fn folder(&mut self, path: &Path, be_it_the_root: bool) {
        self.follow(path);
        let absolute = self.root().join(path);
        let Ok(resolved) = paths::resolve(&absolute) else {
            return self.expect(path);
        };
        let holds = |inner: &Path| inner.starts_with(&resolved);
        let is_apart = !(holds(self.root()) || holds(self.site.out) || self.is_output(&resolved));
        if !self.take(&absolute, be_it_the_root) && is_apart {
            // A link in it leads to the output. The folders beside that link can be watched.
            let below = paths::children(&resolved).into_iter();
            for child in below.filter(|it| it.is_dir() && !it.is_symlink()) {
                self.folder(&child, false);
            }
        }
    }

    /// Watches a folder, if that can be done.
    fn take(&mut self, absolute: &Path, be_it_the_root: bool) -> bool {
        let Site { files, state, .. } = self.site;
        let possible = |resolved: &PathBuf| match be_it_the_root {
            _ if self.is_output(resolved) || !resolved.is_dir() => false,
            true => !files.leads_to(resolved, state),
            false => self.covers(resolved) || files.is_apart(resolved, state),
        };
        let Some(resolved) = paths::resolve(absolute).ok().filter(possible) else {
            return false;
        };
        self.paths.insert(absolute.to_owned());
        self.folders.insert(resolved);
        true
    }

    /// Makes cargo see a link itself. `false` if it cannot, and must.
    fn link(&mut self, link: &Path) -> bool {
        let parent = link.parent().unwrap_or(link);
        if self.is_output(link) || self.covers(parent) {
            return true;
        }
        if link.is_dir() {
            // One that cannot be watched is the way to the package or its output, as /home can be.
            self.take(link, false);
            return true;
        }
        if !link.exists() {
            return true;
        }
        self.take(parent, parent == self.root())
    }
}

/// Fills `folder` with a link to each missing path. Cargo passes over a link that leads nowhere,
/// and finds it newer than the last run as soon as it leads somewhere.
#[cfg(unix)]
fn lookout(folder: &Path, missing: &BTreeSet<PathBuf>) -> Result<Option<PathBuf>> {
    use std::{fs, time::UNIX_EPOCH};
    drop(fs::remove_dir_all(folder));
    paths::create_folder(folder)?;
    for (index, path) in missing.iter().enumerate() {
        // Only a name that no file can have is refused here.
        drop(std::os::unix::fs::symlink(
            path,
            folder.join(index.to_string()),
        ));
    }
    fs::File::open(folder)
        .and_then(|it| it.set_modified(UNIX_EPOCH))
        .map_err(crate::Error::io("set the time of", folder))?;
    Ok(Some(folder.to_owned()))
}

#[cfg(not(unix))]
fn lookout(_: &Path, _: &BTreeSet<PathBuf>) -> Result<Option<PathBuf>> {
    Ok(None)
}
