//! The files that a unit read, and whether they are still what they were.

use super::{Text, directives::Directives, encoding};
use crate::{
    Error, ErrorKind, Result, Why,
    cache::{Reader, Writer},
    digest::{Digest, Key},
    paths,
};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    thread,
    time::{Duration, SystemTime},
};

const LARGEST_SOURCE: u64 = 256 << 20;

/// File times come from a clock that may lag the real one by a timer tick.
const CLOCK_TICK: Duration = Duration::from_millis(16);

/// One file that the compiler read, spelled as it spelled it.
#[derive(Clone)]
pub(crate) struct Input {
    pub path: String,
    /// Whether it is the user's, and not the toolkit's or the system's.
    pub own: bool,
    digest: Digest,
}

/// What a unit's result depends on in the file system.
#[derive(Clone)]
pub(crate) struct Inputs {
    pub files: Vec<Input>,
    /// Which other files of the same names exist where the compiler looks.
    rivals: Digest,
    asks_for_headers: bool,
    times: Digest,
    /// What the preprocessor made of them, for an image.
    pub text: Option<Text>,
}

impl Inputs {
    pub fn write(&self, writer: Writer) -> Writer {
        let file = |writer: Writer, it: &Input| {
            writer
                .bytes(&it.path)
                .number(it.own.into())
                .bytes(it.digest)
        };
        writer
            .list(self.text.as_slice(), |writer, text| text.write(writer))
            .list(&self.files, file)
            .bytes(self.rivals)
            .bytes(self.times)
            .number(self.asks_for_headers.into())
    }

    pub fn read(reader: &mut Reader<'_>) -> Option<Self> {
        let text = reader.list(Text::read)?.pop();
        let files = reader.list(|it| {
            Some(Input {
                path: it.text()?,
                own: it.number()? != 0,
                digest: it.digest()?,
            })
        })?;
        Some(Self {
            files,
            rivals: reader.digest()?,
            times: reader.digest()?,
            asks_for_headers: reader.number()? != 0,
            text,
        })
    }
}

/// One build's view of the file system. Units share most headers, so each is read once.
pub(crate) struct Files {
    root: PathBuf,
    started: SystemTime,
    digests: Memo<Option<Digest>>,
    verdicts: Memo<Result<Arc<Directives>>>,
    listings: Memo<Arc<Vec<String>>>,
}

#[derive(Default)]
struct Memo<T>(Mutex<HashMap<String, T>>);

impl<T: Clone> Memo<T> {
    fn new() -> Self {
        Self(Mutex::default())
    }

    fn get(&self, key: &str, make: impl FnOnce() -> T) -> T {
        let mut known = self.0.lock().expect("no panic under this lock");
        match known.get(key) {
            Some(value) => value.clone(),
            None => known.entry(key.to_owned()).or_insert_with(make).clone(),
        }
    }
}

impl Files {
    pub fn new(root: &Path) -> Self {
        // After this pause, any write is stamped later than `started`.
        let started = SystemTime::now();
        thread::sleep(CLOCK_TICK);
        Self {
            root: root.to_owned(),
            started,
            digests: Memo::new(),
            verdicts: Memo::new(),
            listings: Memo::new(),
        }
    }

    pub fn digest(&self, path: &str) -> Option<Digest> {
        self.digests.get(path, || {
            Some(Digest::of(&fs::read(self.root.join(path)).ok()?))
        })
    }

    /// Refuses one of the user's files if the compiler would misread it.
    pub fn examine(&self, path: &str) -> Result<Arc<Directives>> {
        self.verdicts.get(path, || {
            let absolute = self.root.join(path);
            let size = fs::metadata(&absolute)
                .map_err(Error::io("read", &absolute))?
                .len();
            if size > LARGEST_SOURCE {
                let cause =
                    format!("{path} has {size} bytes; the limit for a source is {LARGEST_SOURCE}");
                return Err(Error::new(ErrorKind::Source, cause)
                    .help("split it, or upload its data at run time"));
            }
            let bytes = paths::read(&absolute)?;
            encoding::check(path, &bytes)?;
            Ok(Arc::new(Directives::of(&bytes)))
        })
    }

    /// Records files, each with whether it is the user's own. `None` if one has changed since
    /// the build began: what the compiler read is then unknown.
    pub fn record(
        &self,
        read: Vec<(String, bool)>,
        search: &[String],
        text: Option<Text>,
    ) -> Result<Option<Inputs>> {
        let (mut read, mut asks_for_headers) = (BTreeMap::from_iter(read), false);
        for (path, _) in read.clone().into_iter().filter(|(_, own)| *own) {
            if !self.root.join(&path).is_file() {
                return Ok(None);
            }
            let directives = self.examine(&path)?;
            asks_for_headers |= directives.asks_for_headers;
            // gcc passes over a `#pragma once` header that is the twin of one it has read, and
            // leaves no marker. An edit ends the likeness, so what is named counts as read.
            for name in &directives.included {
                let folders = [folder_of(&path)]
                    .into_iter()
                    .chain(search.iter().map(String::as_str));
                let mut places = folders.map(|folder| format!("{folder}/{name}"));
                if let Some(named) = places.find(|place| self.root.join(place).is_file()) {
                    read.entry(named).or_insert(true);
                }
            }
        }
        let mut files = Vec::new();
        for (path, own) in read {
            // The digest first: only a file that is unchanged after it was taken is as compiled.
            let digest = self.digest(&path).filter(|_| !self.changed(&path));
            let Some(digest) = digest else {
                return Ok(None);
            };
            files.push(Input { path, own, digest });
        }
        let rivals = self.rivals(&files, search);
        let digest = self.digest_of_all(&rivals);
        let appeared = rivals.iter().any(|rival| self.changed(rival));
        Ok((!appeared).then(|| Inputs {
            rivals: digest,
            times: self.times(files.iter().map(|it| &it.path)),
            files,
            asks_for_headers,
            text,
        }))
    }

    /// The files' sizes and modification times, which ptxas writes into line information.
    pub fn times<'a>(&self, paths: impl Iterator<Item = &'a String>) -> Digest {
        paths
            .fold(Key::new("times"), |key, path| {
                key.stamp(&self.root.join(path))
            })
            .finish()
    }

    /// Why a result made from `inputs` may no longer hold.
    pub fn objection(
        &self,
        inputs: &Inputs,
        search: &[String],
        records_lines: bool,
    ) -> Option<Why> {
        if let Some(file) = inputs
            .files
            .iter()
            .find(|it| self.digest(&it.path) != Some(it.digest))
        {
            return Some(Why::FileChanged(file.path.clone()));
        }
        if self.digest_of_all(&self.rivals(&inputs.files, search)) != inputs.rivals {
            return Some(Why::HeadersMoved);
        }
        if records_lines && self.times(inputs.files.iter().map(|it| &it.path)) != inputs.times {
            return Some(Why::FileTouched);
        }
        inputs.asks_for_headers.then_some(Why::AsksForHeaders)
    }

    /// Contents count too: gcc records a system header by its resolved path, and a link on the
    /// way to it may since have been turned.
    fn digest_of_all(&self, paths: &BTreeSet<String>) -> Digest {
        let contents = paths.iter().filter_map(|path| self.digest(path));
        Key::new("rivals").parts(paths).parts(contents).finish()
    }

    fn changed(&self, path: &str) -> bool {
        let Some(at) = fs::metadata(self.root.join(path))
            .ok()
            .and_then(|it| last_change(&it))
        else {
            return true;
        };
        // A time in the future comes from another machine's clock, and says nothing.
        self.started < at && at <= SystemTime::now() + CLOCK_TICK
    }

    /// Every file that an `#include` which found one of `files` could also have found. The
    /// directive's spelling is not known, so each tail of the path is tried in each folder.
    fn rivals(&self, files: &[Input], search: &[String]) -> BTreeSet<String> {
        let beside_own = files
            .iter()
            .filter(|it| it.own)
            .map(|it| folder_of(&it.path));
        let folders: BTreeSet<_> = search
            .iter()
            .map(String::as_str)
            .chain(beside_own)
            .chain(["/usr/local/include"])
            .collect();
        let mut tails = HashMap::<&str, Vec<&str>>::new();
        for Input { path, .. } in files {
            let mut tail = path.as_str();
            while let Some((first, rest)) = tail.split_once(std::path::is_separator) {
                tails.entry(first).or_default().push(tail);
                tail = rest;
            }
            tails.entry(tail).or_default().push(tail);
        }
        let mut rivals = BTreeSet::new();
        for folder in folders {
            let names = self.listings.get(folder, || {
                let names = paths::children(&self.root.join(folder));
                Arc::new(
                    names
                        .iter()
                        .map(|path| paths::name(path))
                        .chain(["..".to_owned()])
                        .collect(),
                )
            });
            let candidates = names
                .iter()
                .filter_map(|name| tails.get(name.as_str()))
                .flatten();
            let candidates = candidates.map(|tail| format!("{folder}/{tail}"));
            rivals.extend(candidates.filter(|candidate| self.root.join(candidate).is_file()));
        }
        rivals
    }
}

pub(crate) fn folder_of(path: &str) -> &str {
    path.rsplit_once(std::path::is_separator)
        .map_or(".", |(folder, _)| folder)
}

/// On Unix this is the status time, which tools that preserve modification times cannot set.
fn last_change(metadata: &fs::Metadata) -> Option<SystemTime> {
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
