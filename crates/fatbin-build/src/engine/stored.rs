//! Products in the cache, each under the digest of its content.

use super::{
    cache::Cache,
    digest::{Digest, Key},
    record::Record,
};
use std::ops::Deref;

/// A product with its digest, by which other entries and later keys refer to it.
pub(crate) struct Stored<P> {
    pub digest: Digest,
    product: P,
}

impl<P: Record> Stored<P> {
    pub fn new(product: P) -> Self {
        let digest = Key::new("product").part(product.to_bytes()).finish();
        Self { digest, product }
    }

    pub fn store(&self, cache: &Cache) {
        cache.put(self.digest, &self.product);
    }

    pub fn load(cache: &Cache, digest: Digest) -> Option<Self> {
        let product = cache.get(digest)?;
        Some(Self { digest, product })
    }
}

impl<P> Deref for Stored<P> {
    type Target = P;

    fn deref(&self) -> &P {
        &self.product
    }
}
