//! One build's view of the file system, and whether that has changed since the build began.

use super::{
    digest::Digest,
    tree::{Tree, Unlisted},
    way,
};
use crate::paths;
use std::{
    collections::HashMap,
    fs::{self, Metadata},
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    thread,
    time::{Duration, SystemTime},
};

/// File times come from a clock that may lag the real one by a timer tick.
const CLOCK_TICK: Duration = Duration::from_millis(16);

/// Units share most headers and folders, so each is read once. Paths start at the root.
pub(crate) struct Files {
    root: PathBuf,
    started: SystemTime,
    /// Folders that the build itself writes to.
    outputs: Vec<PathBuf>,
    is_unlisted: Unlisted,
    digests: Memo<Option<Digest>>,
    identities: Memo<Option<Identity>>,
    folders: Memo<Option<Arc<Path>>>,
    trees: Memo<Option<Arc<Tree>>>,
    last_changed: Mutex<Option<PathBuf>>,
}

/// Answers by path, each worked out once.
pub(crate) struct Memo<T>(Mutex<HashMap<String, T>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> Memo<T> {
    pub fn get(&self, key: &str, make: impl FnOnce() -> T) -> T {
        let mut known = self.0.lock().expect("no panic under this lock");
        match known.get(key) {
            Some(value) => value.clone(),
            None => known.entry(key.to_owned()).or_insert_with(make).clone(),
        }
    }
}

impl Files {
    pub fn new(root: &Path, outputs: Vec<PathBuf>, is_unlisted: Unlisted) -> Self {
        Self {
            root: root.to_owned(),
            started: SystemTime::now(),
            outputs,
            is_unlisted,
            digests: Memo::default(),
            identities: Memo::default(),
            folders: Memo::default(),
            trees: Memo::default(),
            last_changed: Mutex::default(),
        }
    }

    /// Comes before every look: after this pause, any write is stamped later than the start.
    fn let_the_clock_tick(&self) {
        thread::sleep(CLOCK_TICK.saturating_sub(self.started.elapsed().unwrap_or(CLOCK_TICK)));
    }

    pub fn metadata(&self, path: &str) -> Option<Metadata> {
        self.let_the_clock_tick();
        fs::metadata(self.root.join(path)).ok()
    }

    /// Which file or folder a path led to when the build first asked.
    pub fn identity(&self, path: &str) -> Option<Identity> {
        self.identities
            .get(path, || self.metadata(path).map(|it| Identity::of(&it)))
    }

    pub fn digest(&self, path: &str) -> Option<Digest> {
        self.digests.get(path, || {
            self.identity(path)?;
            Some(Digest::of(&fs::read(self.root.join(path)).ok()?))
        })
    }

    /// A folder with its links followed, if it exists.
    pub fn folder(&self, path: &str) -> Option<Arc<Path>> {
        self.folders.get(path, || {
            self.identity(path).filter(|it| !it.is_file)?;
            Some(paths::resolve(&self.root.join(path)).ok()?.into())
        })
    }

    /// The names below a resolved folder.
    pub fn tree(&self, folder: &Path) -> Option<Arc<Tree>> {
        self.let_the_clock_tick();
        self.trees.get(folder.to_str()?, || {
            Tree::of(folder, &self.outputs, self.is_unlisted).map(Arc::new)
        })
    }

    /// Whether a walk down from this resolved folder, links included, comes to `inner`.
    pub fn leads_to(&self, folder: &Path, inner: &Path) -> bool {
        let through = |tree: Arc<Tree>| {
            let mut outputs = tree.outputs.iter();
            inner.ancestors().any(|it| tree.folders.contains(it))
                || outputs.any(|(_, output)| inner.starts_with(output))
        };
        inner.starts_with(folder) || self.tree(folder).is_some_and(through)
    }

    /// Whether a resolved folder holds neither the root nor a way to `output`.
    pub fn is_apart(&self, folder: &Path, output: &Path) -> bool {
        !self.root.starts_with(folder) && !self.leads_to(folder, output)
    }

    /// Whether, since the build began, a file was written or a path came to lead elsewhere.
    pub fn changed(&self, path: &str) -> bool {
        let now = self.metadata(path);
        let changed = self.identity(path) != now.as_ref().map(Identity::of)
            || now.is_some_and(|it| it.is_file() && self.is_recent(&it))
            || self.passes(path, Metadata::is_symlink);
        if changed {
            *self.last_changed.lock().expect("no panic under this lock") = Some(path.into());
        }
        changed
    }

    /// The last path of which [`Self::changed`] was true.
    pub fn last_changed(&self) -> Option<PathBuf> {
        self.last_changed.lock().ok()?.clone()
    }

    /// Whether a folder on the way may have been moved away and back. That sets its status time
    /// alone, where a new entry sets its modification time too.
    pub fn may_have_moved(&self, path: &str) -> bool {
        self.passes(path, |it| {
            it.is_dir() && last_change(it) != it.modified().ok()
        })
    }

    /// Whether an entry may have come or gone since the build began.
    pub fn may_have_changed(&self, tree: &Tree) -> bool {
        let is_still = |folder| fs::metadata(folder).is_ok_and(|it| !self.is_recent(&it));
        !tree.folders.iter().all(is_still)
    }

    /// Whether the way to `path` has a recently changed stop of this kind.
    fn passes(&self, path: &str, kind: impl Fn(&Metadata) -> bool) -> bool {
        let stops = way::stops(&self.root, Path::new(path));
        stops.iter().any(|(_, it)| kind(it) && self.is_recent(it))
    }

    fn is_recent(&self, metadata: &Metadata) -> bool {
        // A time in the future comes from another machine's clock, and says nothing.
        last_change(metadata)
            .is_none_or(|at| self.started < at && at <= SystemTime::now() + CLOCK_TICK)
    }
}

/// Tells one file or folder from another that has taken its place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Identity {
    pub is_file: bool,
    number: u64,
    /// For a file, its last change. Unlike the start of the build, that is by the disk's clock.
    version: Option<SystemTime>,
}

impl Identity {
    fn of(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let number = std::os::unix::fs::MetadataExt::ino(metadata);
        #[cfg(not(unix))]
        let number = 0;
        Self {
            is_file: metadata.is_file(),
            number,
            version: last_change(metadata).filter(|_| metadata.is_file()),
        }
    }
}

/// On Unix this is the status time, which tools that preserve modification times cannot set.
fn last_change(metadata: &Metadata) -> Option<SystemTime> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        let since_epoch = Duration::new(
            metadata.ctime().try_into().ok()?,
            metadata.ctime_nsec().try_into().ok()?,
        );
        Some(SystemTime::UNIX_EPOCH + since_epoch)
    }
    #[cfg(not(unix))]
    metadata.modified().ok()
}
