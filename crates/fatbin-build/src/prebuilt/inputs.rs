//! The author's files that decide the code, and how they differ from those that a bundle names.
//!
//! With no compiler to ask, any new header where it looked counts, since it may hide another.

use super::places::{Places, is_generated};
use crate::{
    Result,
    bundle::{Blob, Input, Inputs},
    config::flags,
    error,
    lean::Gather,
    nvcc::{Context, folder_of},
    paths,
    pipeline::Consulted,
};
use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

const HEADERS: [&str; 8] = ["cuh", "h", "hh", "hpp", "hxx", "inc", "inl", "ipp"];
const MOST_ENTRIES: usize = 200_000;

pub(super) fn record(
    context: &Context<'_>,
    consulted: &Consulted,
    places: &Places,
) -> Result<Inputs> {
    if consulted.is_incomplete {
        return Err(error!(
            Prebuilt,
            "this host compiler does not tell which files it read"
        )
        .help("write the bundle with g++"));
    }
    refuse_strays(context, consulted, places)?;
    let name = |path: &str| places.name(path.as_ref()).filter(|it| !is_generated(it));
    let (mut files, mut folders) = (BTreeSet::new(), BTreeSet::new());
    let (mut sought, mut mentioned) = (BTreeSet::new(), consulted.mentioned.clone());
    for (path, own) in &consulted.read {
        if let Some(file) = name(path).filter(|_| *own) {
            files.insert(file);
            folders.extend(name(folder_of(path)));
            let mentions = context.mentions(path)?;
            mentioned.extend(mentions.here.iter().chain(&mentions.anywhere).cloned());
        }
        sought.insert(paths::name(path.as_ref()));
    }
    sought.extend(mentioned.iter().map(|it| paths::name(it.as_ref())));
    let toolchain = &context.toolchain;
    let is_ours = |path: &&String| !toolchain.provides(path, true);
    let searched = consulted.searched.iter().filter(is_ours);
    folders.extend(searched.filter_map(|it| name(it)));

    let mut absent = BTreeSet::new();
    let others = consulted.sought.iter().filter(is_ours);
    for other in others.chain(&toolchain.named).filter_map(|it| name(it)) {
        match places.root.join(places.path(&other)).is_file() {
            true => files.insert(other),
            false => absent.insert(other),
        };
    }
    let (folders, sought) = (Vec::from_iter(folders), Vec::from_iter(sought));
    let mut unread = Vec::new();
    for header in headers(&folders, &sought, places)? {
        // `__has_include` can depend on a file without reading it.
        let is_asked_for = folders.iter().any(|folder| {
            let below = match folder.as_str() {
                "." => Ok(Path::new(&header)),
                _ => Path::new(&header).strip_prefix(folder),
            };
            below.is_ok_and(|it| mentioned.contains(&*it.to_string_lossy()))
        });
        if is_asked_for {
            files.insert(header);
        } else if !files.contains(&header) {
            unread.push(header);
        }
    }

    let digests = files.iter().map(|name| {
        let bytes = paths::read(&places.root.join(places.path(name)))?;
        let (name, digest) = (name.clone(), digest(&bytes));
        Ok(Input { name, digest })
    });
    let digests = digests.collect::<Result<_>>()?;
    // Last, since only a file that is unchanged after its digest was taken is as compiled.
    let has_changed = |name: &&String| context.files.changed(&places.path(name).to_string_lossy());
    if let Some(name) = files.iter().chain(&unread).find(has_changed) {
        return Err(error!(Source, "{name} changed during the build").help("build again"));
    }
    Ok(Inputs {
        files: digests,
        folders,
        sought,
        unread,
        absent: Vec::from_iter(absent),
    })
}

/// A file of the author's that is in no place could change unnoticed.
fn refuse_strays(context: &Context<'_>, consulted: &Consulted, places: &Places) -> Result<()> {
    let options = context.settings.all_options();
    let flags = Vec::from_iter(options.flat_map(|it| flags::for_any_machine(&it.flags)));
    let named = context.toolchain.named.iter();
    let in_flags = named.filter(|path| flags.iter().any(|it| it.contains(*path)));
    let own = consulted.read.iter().filter(|(_, own)| *own);
    let mut all = own.map(|(path, _)| path).chain(in_flags);
    match all.find(|it| places.name(it.as_ref()).is_none()) {
        None => Ok(()),
        Some(path) => Err(error!(
            Prebuilt,
            "the kernels read {path}, which a dependent's build could not find"
        )
        .help("move it into the package, or name its folder with `Build::include`")),
    }
}

/// Each as a phrase, such as `cuda/k.cu changed`.
pub(super) fn differences(stored: &Inputs, places: &Places) -> Result<Vec<String>> {
    let path = |name: &str| places.root.join(places.path(name));
    let mut found = Vec::new();
    for Input { name, digest: old } in &stored.files {
        if !path(name).is_file() {
            found.push(format!("{name} is gone"));
        } else if digest(&paths::read(&path(name))?) != *old {
            found.push(format!("{name} changed"));
        }
    }
    let mut new = headers(&stored.folders, &stored.sought, places)?;
    for name in stored.files.iter().map(|it| &it.name).chain(&stored.unread) {
        new.remove(name);
    }
    let appeared = stored.absent.iter().filter(|it| path(it).is_file());
    new.extend(appeared.cloned());
    found.extend(new.iter().map(|name| format!("{name} is new")));
    Ok(found)
}

/// What cargo must watch.
pub(super) fn consulted(stored: &Inputs, places: &Places) -> Consulted {
    let path = |name: &String| places.path(name).to_string_lossy().into_owned();
    let files = stored.files.iter();
    Consulted {
        read: files.map(|it| (path(&it.name), true)).gather(),
        searched: stored.folders.iter().map(path).gather(),
        sought: stored.absent.iter().map(path).gather(),
        ..Consulted::default()
    }
}

/// The same however a checkout ends its lines, as the compiler's reading of it is.
fn digest(bytes: &[u8]) -> Blob {
    let text = bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes);
    let (mut plain, mut start) = (Vec::with_capacity(text.len()), 0);
    for at in crate::scan::find_all(text, b"\r\n") {
        plain.extend_from_slice(&text[start..at]);
        start = at + 1;
    }
    plain.extend_from_slice(&text[start..]);
    Blob(blake3::hash(&plain).as_bytes().into())
}

/// The files in and below `folders` that are named like a header, or like one that was `sought`.
fn headers(folders: &[String], sought: &[String], places: &Places) -> Result<BTreeSet<String>> {
    let mut walk = Walk {
        places,
        sought,
        ancestors: Vec::new(),
        visited: BTreeSet::new(),
        entries: 0,
        found: BTreeSet::new(),
    };
    folders.iter().try_for_each(|it| walk.visit(it))?;
    Ok(walk.found)
}

struct Walk<'a> {
    places: &'a Places,
    /// In ascending order.
    sought: &'a [String],
    /// Resolved, to stop a link that leads back up.
    ancestors: Vec<PathBuf>,
    visited: BTreeSet<String>,
    entries: usize,
    found: BTreeSet<String>,
}

impl Walk<'_> {
    fn visit(&mut self, folder: &str) -> Result<()> {
        let Ok(resolved) = paths::resolve(&self.places.root.join(self.places.path(folder))) else {
            return Ok(());
        };
        let is_below = !self.ancestors.is_empty();
        let is_cargos =
            self.places.holds_output(&resolved) || resolved.join("CACHEDIR.TAG").exists();
        let is_output = is_generated(folder) || is_below && is_cargos;
        if is_output || self.ancestors.contains(&resolved) || !self.visited.insert(folder.into()) {
            return Ok(());
        }
        let entries = fs::read_dir(&resolved).into_iter().flatten().flatten();
        self.ancestors.push(resolved);
        for entry in entries {
            self.entries += 1;
            if self.entries > MOST_ENTRIES {
                return Err(error!(
                    Prebuilt,
                    "with {folder}, the header folders hold more than {MOST_ENTRIES} entries"
                )
                .help("keep the headers in a smaller folder"));
            }
            let path = entry.path();
            let last = paths::name(&path);
            let name = match folder {
                "." => last.clone(),
                _ => format!("{folder}/{last}"),
            };
            let is_hidden = last.starts_with('.');
            let (_, extension) = last.rsplit_once('.').unwrap_or_default();
            let is_header = !is_hidden && HEADERS.contains(&extension);
            if path.is_dir() && !is_hidden {
                self.visit(&name)?;
            } else if (is_header || self.sought.binary_search(&last).is_ok()) && path.is_file() {
                self.found.insert(name);
            }
        }
        self.ancestors.pop();
        Ok(())
    }
}
