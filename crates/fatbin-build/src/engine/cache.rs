//! The store of compile results: one file for each key, which checks itself when it is read.
//!
//! Entries appear by an atomic rename, so there are no locks to go stale. Every failure to read
//! is a miss and every failure to write is ignored: the cache can slow a build, never fail it.

use super::{
    digest::{Digest, Key},
    record::Record,
};
use crate::{Error, Result, config::Environment, error, lean::Arrange, paths};
use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    time::{Duration, SystemTime},
};

/// Part of every key. Raise it when an entry's layout or meaning changes.
const FORMAT: &str = "fatbin cache 10";
const DEFAULT_LIMIT_MIB: u64 = 5 * 1024;
/// No entry is written or read above this size.
const LARGEST_ENTRY: u64 = 2 << 30;
/// A temporary file this old belongs to a build that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

/// The user's cache of compile steps.
#[derive(Clone, Debug)]
pub struct Cache {
    folder: PathBuf,
    limit: u64,
    sealed: Arc<AtomicBool>,
    /// The bytes that this build has stored.
    added: Arc<AtomicU64>,
}

/// How full a cache is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CacheUsage {
    /// The number of entries.
    pub entries: u64,
    /// Their size.
    pub bytes: u64,
}

impl Cache {
    /// The cache that a build would use: `None` if it is off, or the user has no cache folder.
    pub fn of(environment: &Environment) -> Result<Option<Self>> {
        let folder = match environment.ambient("FATBIN_CACHE") {
            Some(off) if off.to_string_lossy().trim().eq_ignore_ascii_case("off") => None,
            Some(folder) if environment.in_build_script() && Path::new(folder).is_relative() => {
                return Err(error!(
                    Setting,
                    "FATBIN_CACHE is {folder:?}, which would be another folder for each package"
                )
                .help("set it to an absolute path, or to `off`"));
            }
            Some(folder) => Some(PathBuf::from(folder)),
            None => user_cache(environment).map(|folder| folder.join("fatbin")),
        };
        folder
            .map(|folder| Self::at(folder, environment))
            .transpose()
    }

    fn at(folder: PathBuf, environment: &Environment) -> Result<Self> {
        let mebibytes = environment
            .ambient_number("FATBIN_CACHE_MIB")?
            .unwrap_or(DEFAULT_LIMIT_MIB);
        Ok(Self {
            folder,
            limit: mebibytes.saturating_mul(1 << 20),
            sealed: Arc::default(),
            added: Arc::default(),
        })
    }

    /// The user's cache if it can be used. Otherwise one at `fallback`, in the build's own
    /// output, so that only the affected steps run even then; perhaps with a warning.
    pub(crate) fn for_build(
        environment: &Environment,
        fallback: PathBuf,
    ) -> Result<(Self, Option<String>)> {
        let mut warning = None;
        if let Some(cache) = Self::of(environment)? {
            match cache.prepare() {
                Ok(()) => return Ok((cache, None)),
                // A read-only home is ordinary in a sandbox. A chosen folder is expected to work.
                Err(_) if environment.ambient("FATBIN_CACHE").is_none() => {}
                Err(why) => {
                    warning = Some(format!(
                        "the cache in {} is not used: {why}",
                        cache.folder.display()
                    ))
                }
            }
        }
        let cache = Self::at(fallback, environment)?;
        drop(cache.prepare());
        Ok((cache, warning))
    }

    /// Where it is.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The size that it is trimmed to after a build, least recently used entries first.
    pub fn limit_bytes(&self) -> u64 {
        self.limit
    }

    /// What it holds.
    pub fn usage(&self) -> CacheUsage {
        let entries = self.files();
        CacheUsage {
            entries: entries.len() as u64,
            bytes: entries.iter().map(|it| it.bytes).sum(),
        }
    }

    /// Removes every entry, and nothing else in the folder. Running builds are not harmed.
    pub fn clear(&self) -> Result<()> {
        self.files()
            .iter()
            .try_for_each(|file| match fs::remove_file(&file.path) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    Err(Error::io("remove", &file.path)(error))
                }
                _ => Ok(()),
            })
    }

    fn entries(&self) -> PathBuf {
        self.folder.join("steps")
    }

    /// Makes the folder, and proves that it is writable and ours alone: whoever can write an
    /// entry decides what code the next build embeds.
    fn prepare(&self) -> io::Result<()> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(self.entries())?;
        let trial = self.entries().join(paths::unique_name());
        let _ours = File::create_new(&trial)?.metadata()?;
        drop(fs::remove_file(trial));
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            let folder = fs::metadata(self.entries())?;
            if folder.uid() != _ours.uid() || folder.mode() & 0o022 != 0 {
                return Err(io::Error::other("other users can write to it"));
            }
        }
        Ok(())
    }

    fn path(&self, key: Digest) -> PathBuf {
        self.entries()
            .join(Key::new(FORMAT).part(key).finish().to_string())
    }

    pub(crate) fn get<T: Record>(&self, key: Digest) -> Option<T> {
        T::read(&mut read_entry(&self.path(key), key)?.body())
    }

    /// Gives an intact entry a second place, at `file`. Returns the size of its record.
    pub(super) fn check_out(&self, key: Digest, file: &Path) -> Option<usize> {
        let own = self.path(key);
        let is_linked = fs::hard_link(&own, file).is_ok();
        let entry = read_entry(if is_linked { file } else { &own }, key)?;
        if !is_linked {
            fs::write(file, &entry.0).ok()?;
        }
        Some(entry.body().len())
    }

    /// Stores nothing from now on, because this build's keys no longer say what its tools read.
    pub(crate) fn seal(&self) {
        self.sealed.store(true, Ordering::Relaxed);
    }

    pub(crate) fn is_sealed(&self) -> bool {
        self.sealed.load(Ordering::Relaxed)
    }

    pub(crate) fn put(&self, key: Digest, record: &impl Record) {
        self.put_body(key, &record.to_bytes());
    }

    pub(super) fn put_body(&self, key: Digest, body: &[u8]) {
        if !self.is_sealed() && (body.len() as u64) < self.limit.min(LARGEST_ENTRY) {
            self.added.fetch_add(body.len() as u64, Ordering::Relaxed);
            drop(write_entry(&self.path(key), key, body));
        }
    }

    /// Listing a large cache takes longer than a small edit. So a trim leaves some room, and the
    /// next comes when builds have filled that.
    pub(crate) fn trim(&self) {
        let (key, room) = (
            Key::new("added").part(self.limit.to_string()).finish(),
            self.limit / 64,
        );
        let added = self.added.swap(0, Ordering::Relaxed);
        let since_trim = self.get::<u64>(key).map(|earlier| earlier + added);
        let since_trim = since_trim.filter(|&bytes| bytes <= room);
        if since_trim.is_none() {
            self.evict_beyond(self.limit - room);
        }
        self.put(key, &since_trim.unwrap_or(0));
    }

    fn evict_beyond(&self, limit: u64) {
        let mut files = self.files();
        files.arrange_by_key(|file| std::cmp::Reverse(file.used));
        let mut kept = 0;
        for file in files {
            kept += file.bytes;
            let evicted = match file.temporary {
                true => file.used.elapsed().is_ok_and(|age| age > ABANDONED_AFTER),
                false => kept > limit,
            };
            if evicted {
                drop(fs::remove_file(file.path));
            }
        }
    }

    fn files(&self) -> Vec<StoredFile> {
        let listing = fs::read_dir(self.entries()).into_iter().flatten().flatten();
        let ours = listing.filter_map(|entry| {
            let name = entry.file_name().into_string().ok()?;
            let temporary = paths::is_temporary(&name);
            (temporary || blake3::Hash::from_hex(name).is_ok()).then_some(())?;
            let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
            Some(StoredFile {
                path: entry.path(),
                bytes: metadata.len(),
                used: metadata.modified().ok()?,
                temporary,
            })
        });
        ours.collect()
    }
}

fn user_cache(environment: &Environment) -> Option<PathBuf> {
    let folder = |name| {
        environment
            .ambient_path(name)
            .filter(|path| path.is_absolute())
    };
    match cfg!(windows) {
        true => folder("LOCALAPPDATA"),
        false => folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache"))),
    }
}

struct StoredFile {
    path: PathBuf,
    bytes: u64,
    used: SystemTime,
    temporary: bool,
}

/// A checksum, then a record.
pub(super) struct Entry(Vec<u8>);

impl Entry {
    pub fn body(&self) -> &[u8] {
        &self.0[size_of::<Digest>()..]
    }
}

/// `None` unless it is intact.
pub(super) fn read_entry(path: &Path, key: Digest) -> Option<Entry> {
    let mut file = File::open(path).ok()?;
    file.metadata()
        .ok()
        .filter(|metadata| metadata.len() <= LARGEST_ENTRY)?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok()?;
    let (check, body) = bytes.split_first_chunk()?;
    if *check != checksum(key, body).0 {
        return None;
    }
    drop(file.set_modified(SystemTime::now()));
    Some(Entry(bytes))
}

pub(super) fn write_entry(path: &Path, key: Digest, body: &[u8]) -> io::Result<()> {
    paths::replace(path, &[&checksum(key, body).0, body])
}

/// Covers the key too, so that an intact entry under another's name is not believed.
fn checksum(key: Digest, body: &[u8]) -> Digest {
    Key::new("entry").part(key).part(body).finish()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_listed_only_when_builds_may_have_filled_it() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache {
            folder: folder.path().into(),
            limit: 64_000,
            sealed: Arc::default(),
            added: Arc::default(),
        };
        cache.prepare().unwrap();
        cache.trim();
        let abandoned = cache.entries().join(paths::unique_name());
        let file = File::create(&abandoned).unwrap();
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        for build in 0..200 {
            cache.put_body(Key::new("step").part(build.to_string()).finish(), &[0; 400]);
            cache.trim();
            assert_eq!(abandoned.exists(), build < 2);
            assert!(cache.usage().bytes <= cache.limit);
        }
    }
}
