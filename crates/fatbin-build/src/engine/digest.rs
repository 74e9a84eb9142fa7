//! Hashes, and the keys that are built from them.

use std::{fmt, fs, path::Path, time::UNIX_EPOCH};

/// A BLAKE3 hash: the name of something in the cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&blake3::Hash::from(self.0).to_hex())
    }
}

impl AsRef<[u8]> for Digest {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// Builds a digest from parts, so that no two different sequences of them agree.
#[derive(Clone)]
pub(crate) struct Key(blake3::Hasher);

impl Key {
    /// `purpose` keeps the keys of different kinds of entry apart.
    pub fn new(purpose: &str) -> Self {
        Self(blake3::Hasher::new()).part(purpose)
    }

    pub fn part(mut self, part: impl AsRef<[u8]>) -> Self {
        let part = part.as_ref();
        self.0
            .update(&(part.len() as u64).to_le_bytes())
            .update(part);
        self
    }

    pub fn parts(self, parts: impl IntoIterator<Item: AsRef<[u8]>>) -> Self {
        let (key, count) = parts.into_iter().fold((self, 0_u64), |(key, count), part| {
            (key.part(part), count + 1)
        });
        key.part(count.to_le_bytes())
    }

    pub fn path(self, path: &Path) -> Self {
        self.part(path.as_os_str().as_encoded_bytes())
    }

    /// A file by its place, size and age, where its content is too large or not all that counts.
    pub fn stamp(self, path: &Path) -> Self {
        let stamp = fs::metadata(path).ok().map(|metadata| {
            let age = metadata
                .modified()
                .ok()
                .and_then(|at| at.duration_since(UNIX_EPOCH).ok());
            (metadata.len(), age)
        });
        self.path(path).part(format!("{stamp:?}"))
    }

    pub fn finish(&self) -> Digest {
        Digest(self.0.finalize().into())
    }
}
