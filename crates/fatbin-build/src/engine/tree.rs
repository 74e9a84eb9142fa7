//! The names in a folder and below it, which decide what any search there finds.

use super::digest::{Digest, Key};
use crate::lean::Arrange;
use crate::paths;
use std::{
    collections::{HashMap, HashSet},
    ffi::OsString,
    fs::{self, Metadata},
    path::{Path, PathBuf},
    sync::OnceLock,
    time::UNIX_EPOCH,
};

/// Above this, to list a folder costs more than it can save.
const MOST_ENTRIES: usize = 200_000;

pub(crate) struct Tree {
    /// Of the names, of which are folders, and of where the links lead.
    pub digest: Digest,
    /// Those that were listed, resolved.
    pub folders: HashSet<PathBuf>,
    /// The folders that builds write to, which were not listed: as named, and resolved.
    pub outputs: Vec<(String, PathBuf)>,
    by_looks: OnceLock<HashMap<Looks, Vec<PathBuf>>>,
}

/// A file's size, and its modification time in seconds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Looks(u64, u64);

impl Looks {
    pub fn of(metadata: &Metadata) -> Self {
        let age = metadata.modified().ok();
        let age = age.and_then(|at| at.duration_since(UNIX_EPOCH).ok());
        Self(metadata.len(), age.unwrap_or_default().as_secs())
    }
}

/// Picks the names of files that no listing holds.
pub(crate) type Unlisted = fn(&[u8]) -> bool;

impl Tree {
    /// `None` if it is too large, or cannot be read. All paths are resolved.
    pub(super) fn of(top: &Path, outputs: &[PathBuf], is_unlisted: Unlisted) -> Option<Self> {
        let mut tree = Self {
            digest: Digest([0; 32]),
            folders: HashSet::from([top.to_owned()]),
            outputs: Vec::new(),
            by_looks: OnceLock::new(),
        };
        let (mut pending, mut listing, mut count) = (vec![top.to_owned()], Vec::new(), 0);
        while let Some(folder) = pending.pop() {
            let (mut entries, known) = (Vec::new(), pending.len());
            for entry in fs::read_dir(&folder).ok()? {
                let entry = entry.ok()?;
                let (name, kind) = (entry.file_name(), entry.file_type().ok()?);
                if kind.is_file() {
                    if !is_unlisted(name.as_encoded_bytes()) {
                        entries.push(name.into_encoded_bytes());
                    }
                } else if !name.as_encoded_bytes().starts_with(b".") {
                    let link = kind.is_symlink();
                    entries.extend(tree.enter(&folder, name, link, outputs, &mut pending));
                }
            }
            count += entries.len();
            if count > MOST_ENTRIES {
                return None;
            }
            pending[known..].arrange_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
            entries.arrange();
            listing.extend_from_slice(&entries.join(&0));
            listing.extend_from_slice(b"\0\0");
        }
        tree.digest = Key::new("tree").part(listing).finish();
        Some(tree)
    }

    /// Describes a folder or a link, and notes the folder for listing.
    fn enter(
        &mut self,
        parent: &Path,
        name: OsString,
        is_link: bool,
        outputs: &[PathBuf],
        pending: &mut Vec<PathBuf>,
    ) -> Option<Vec<u8>> {
        let (mut path, mut described) = (parent.join(&name), name.clone());
        described.push("/");
        if is_link {
            path = paths::resolve(&path).ok()?;
            described.push(paths::route(parent, &path));
        }
        if outputs.contains(&path) || path.join("CACHEDIR.TAG").exists() {
            let name = name.to_string_lossy().into_owned();
            self.outputs.push((name, path));
        } else if (!is_link || path.is_dir()) && self.folders.insert(path.clone()) {
            pending.push(path);
        }
        Some(described.into_encoded_bytes())
    }

    /// Its files with the size and time of this one.
    pub fn lookalikes(&self, file: &Metadata) -> &[PathBuf] {
        let index = self.by_looks.get_or_init(|| {
            let mut index = HashMap::<_, Vec<_>>::new();
            let listings = self.folders.iter().flat_map(fs::read_dir);
            for entry in listings.flatten().flatten() {
                // Asking by the entry spares the system the way to the folder.
                let metadata = match entry.metadata() {
                    Ok(link) if link.is_symlink() => fs::metadata(entry.path()),
                    other => other,
                };
                if let Some(metadata) = metadata.ok().filter(Metadata::is_file) {
                    let alike = index.entry(Looks::of(&metadata)).or_default();
                    alike.push(entry.path());
                }
            }
            index
        });
        index.get(&Looks::of(file)).map_or(&[], Vec::as_slice)
    }
}
