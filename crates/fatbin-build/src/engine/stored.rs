//! Products, each under the digest of its content. They pass from step to step as files, so that a
//! build holds in memory only those that it is working on.

use super::{
    cache::{self, Cache},
    digest::{Digest, Key},
    record::Record,
};
use crate::{Error, Result, error, paths};
use std::{
    marker::PhantomData,
    path::{Path, PathBuf},
};

/// A product with its digest, by which other entries and later keys refer to it.
pub(crate) struct Stored<P> {
    pub digest: Digest,
    pub bytes: u64,
    /// In the form of a cache entry, but the build's own: the cache may drop an entry at any time.
    file: PathBuf,
    kind: PhantomData<fn() -> P>,
}

impl<P: Record> Stored<P> {
    /// `folder` must last as long as the build.
    pub fn new(product: &P, folder: &Path) -> Result<Self> {
        let body = product.to_bytes();
        let digest = Key::new("product").part(&body).finish();
        let file = folder.join(paths::unique_name());
        cache::write_entry(&file, digest, &body).map_err(Error::io("write", &file))?;
        Ok(Self::at(file, digest, body.len()))
    }

    fn at(file: PathBuf, digest: Digest, bytes: usize) -> Self {
        Self {
            digest,
            bytes: bytes as u64,
            file,
            kind: PhantomData,
        }
    }

    pub fn store(&self, cache: &Cache) {
        if let Some(entry) = cache::read_entry(&self.file, self.digest) {
            cache.put_body(self.digest, entry.body());
        }
    }

    pub fn load(cache: &Cache, digest: Digest, folder: &Path) -> Option<Self> {
        let file = folder.join(paths::unique_name());
        let bytes = cache.check_out(digest, &file)?;
        Some(Self::at(file, digest, bytes))
    }

    pub fn read(&self) -> Result<P> {
        let entry = cache::read_entry(&self.file, self.digest);
        let product = entry.and_then(|entry| P::read(&mut entry.body()));
        product.ok_or_else(|| gone(&self.file))
    }
}

fn gone(file: &Path) -> Error {
    let file = file.display();
    error!(Io, "{file} was removed or changed during the build").help("build again")
}
