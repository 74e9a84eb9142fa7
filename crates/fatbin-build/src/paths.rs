//! Paths and files: resolving, shortening and writing them.

use crate::{Error, Result, error, lean::Arrange};
use std::{
    fs, io,
    path::{Component, Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
    time::{SystemTime, UNIX_EPOCH},
};

/// The absolute path with links followed, in a form that nvcc takes on Windows too.
pub(crate) fn resolve(path: &Path) -> Result<PathBuf> {
    let resolved = path.canonicalize().map_err(Error::io("find", path))?;
    let on_a_drive = resolved
        .to_str()
        .and_then(|text| text.strip_prefix(r"\\?\"));
    Ok(on_a_drive
        .filter(|rest| !rest.starts_with("UNC"))
        .map_or(resolved.clone(), PathBuf::from))
}

/// `path` relative to `root` if it lies inside, so that a moved project keeps its cache.
pub(crate) fn within(root: &Path, path: &Path) -> PathBuf {
    let inner: PathBuf = path
        .strip_prefix(root)
        .unwrap_or(path)
        .components()
        .collect();
    let inner = inner.strip_prefix(".").unwrap_or(&inner);
    if inner.as_os_str().is_empty() {
        PathBuf::from(".")
    } else {
        inner.to_owned()
    }
}

/// The way from one resolved folder to a resolved path. It leaves out what they share, such as
/// a home folder whose name nvcc cannot take.
pub(crate) fn route(from: &Path, to: &Path) -> PathBuf {
    let shared = from
        .components()
        .zip(to.components())
        .take_while(|(a, b)| a == b)
        .count();
    // Windows counts `..` and all that comes before it against its limit on length.
    if shared == 0 || (cfg!(windows) && !to.starts_with(from)) {
        return to.to_owned();
    }
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(to.components().skip(shared)).collect()
}

/// A file name that no other thread or process picks.
pub(crate) fn unique_name() -> String {
    static COUNT: AtomicU64 = AtomicU64::new(0);
    // Containers that share a folder also share process numbers.
    let nanos = SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .subsec_nanos();
    format!(
        "tmp-{:x}-{nanos:x}-{:x}",
        std::process::id(),
        COUNT.fetch_add(1, Ordering::Relaxed)
    )
}

pub(crate) fn is_temporary(name: &str) -> bool {
    name.starts_with("tmp-")
}

/// Replaces a file in one step, so that no reader sees half of it.
pub(crate) fn replace(path: &Path, parts: &[&[u8]]) -> io::Result<()> {
    use io::Write;
    let temporary = path.with_file_name(unique_name());
    fs::File::create_new(&temporary)
        .and_then(|mut file| parts.iter().try_for_each(|part| file.write_all(part)))
        .and_then(|()| fs::rename(&temporary, path))
        .inspect_err(|_| drop(fs::remove_file(&temporary)))
}

/// Writes a file and its folder, and leaves one with the same content untouched.
pub(crate) fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    path.parent().map_or(Ok(()), create_folder)?;
    replace(path, &[bytes]).map_err(Error::io("write", path))
}

/// Fails if `folder` cannot take `bytes` more. Tools report a full disk badly or not at all, and
/// only a write sees quotas as well. `doing` completes "cannot ...".
pub(crate) fn require_room(folder: &Path, bytes: usize, doing: &str) -> Result<()> {
    let trial = folder.join(unique_name());
    let written = fs::write(&trial, vec![0; bytes]);
    drop(fs::remove_file(trial));
    match written {
        Err(error) if error::is_full_disk(&error) => {
            let folder = folder.display();
            Err(error!(
                Io,
                "cannot {doing}: the disk that holds {folder} is full: {error}"
            )
            .help("free some disk space"))
        }
        _ => Ok(()),
    }
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(Error::io("read", path))
}

pub(crate) fn create_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(Error::io("create", path))
}

/// What a folder holds, in name order. One that cannot be read holds nothing.
pub(crate) fn children(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut children: Vec<_> = entries.map(|entry| entry.path()).collect();
    children.arrange();
    children
}

/// The last component as text.
pub(crate) fn name(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// A folder of temporary files, removed when it is dropped.
pub(crate) struct Scratch(pub PathBuf);

impl Scratch {
    pub fn inside(parent: &Path) -> Result<Self> {
        let path = parent.join(unique_name());
        create_folder(&path).map(|()| Self(path))
    }

    pub fn remove_all(parent: &Path) {
        children(parent)
            .into_iter()
            .filter(|it| is_temporary(&name(it)))
            .for_each(|it| drop(Self(it)));
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        drop(fs::remove_dir_all(&self.0));
    }
}
