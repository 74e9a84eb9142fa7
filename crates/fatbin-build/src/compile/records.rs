//! The kinds of cache entry. Only a product holds code; the others lead to one.

use super::{Inputs, Text, diagnostics, preprocessed::Preprocessed};
use crate::{
    Cache,
    cache::Writer,
    digest::{Digest, Key},
};
use std::time::Duration;

/// What a step wrote, stored under its own digest.
pub(crate) struct Product {
    pub digest: Digest,
    /// A cubin, an object, a fatbinary or a description of signatures.
    pub code: Vec<u8>,
    /// For an image, its PTX. For an object, its hollow kernels.
    pub text: Vec<u8>,
    /// For an image, the text that it was compiled from. It is stored with the inputs.
    pub source: Option<Text>,
}

impl Product {
    pub fn new(code: Vec<u8>, text: Vec<u8>) -> Self {
        Self {
            digest: Key::new("product").part(&code).part(&text).finish(),
            code,
            text,
            source: None,
        }
    }

    pub fn store(&self, cache: &Cache) {
        cache.put(
            self.digest,
            Writer::default().bytes(&self.code).bytes(&self.text),
        );
    }

    pub fn load(cache: &Cache, digest: Digest) -> Option<Self> {
        cache.get(digest, |it| {
            Some(Self {
                digest,
                code: it.bytes()?.to_vec(),
                text: it.bytes()?.to_vec(),
                source: None,
            })
        })
    }
}

/// A product and its warnings, under a key that covers all that went into them.
pub(super) struct Answer {
    pub product: Product,
    pub warnings: Vec<String>,
}

impl Answer {
    fn record(&self) -> Writer {
        Writer::default()
            .bytes(self.product.digest)
            .texts(&self.warnings)
    }

    pub fn store(&self, cache: &Cache, key: Digest) {
        cache.put(key, self.record());
    }

    /// Stores it with only those warnings that `keep` accepts.
    pub fn store_filtered(&self, cache: &Cache, key: Digest, keep: impl Fn(&str) -> bool) {
        let warnings: Vec<_> = self
            .warnings
            .iter()
            .filter(|it| keep(it))
            .cloned()
            .collect();
        cache.put(
            key,
            Writer::default()
                .bytes(self.product.digest)
                .texts(&warnings),
        );
    }

    pub fn load(cache: &Cache, key: Digest) -> Option<Self> {
        let (digest, warnings) = cache.get(key, |it| it.digest().zip(it.texts()))?;
        Some(Self {
            product: Product::load(cache, digest)?,
            warnings,
        })
    }

    /// Stores the answer to a preprocessed text, with the lines of code that its warnings are
    /// about. Warnings that cannot follow their code when it moves are not stored.
    pub fn store_for_text(&self, cache: &Cache, key: Digest, text: &Preprocessed) {
        let anchor = |warning: &String| match diagnostics::location(warning) {
            Some((file, line)) if !warning.contains(" at line ") => text.index_of(file, line),
            _ => warning.starts_with("ptxas").then_some(NOWHERE),
        };
        if let Some(anchors) = self.warnings.iter().map(anchor).collect::<Option<Vec<_>>>() {
            cache.put(
                key,
                self.record()
                    .list(&anchors, |writer, &index| writer.number(index)),
            );
        }
    }

    pub fn load_for_text(cache: &Cache, key: Digest, text: &Preprocessed) -> Option<Self> {
        let (digest, warnings, anchors) = cache.get(key, |it| {
            Some((it.digest()?, it.texts()?, it.list(|it| it.number())?))
        })?;
        let moved = warnings
            .into_iter()
            .zip(anchors)
            .map(|(warning, index)| match index {
                NOWHERE => Some(warning),
                index => {
                    let (file, line) = text.place_of(index)?;
                    Some(format!("{file}({line}): {}", warning.split_once("): ")?.1))
                }
            });
        Some(Self {
            warnings: moved.collect::<Option<_>>()?,
            product: Product::load(cache, digest)?,
        })
    }

    /// Stores the answer for as long as these files stay as they are.
    pub fn store_for_inputs(&self, cache: &Cache, key: Digest, inputs: &Inputs) {
        cache.put(key, inputs.write(self.record()));
    }
}

/// The anchor of a warning that is not about a line of source.
const NOWHERE: u64 = u64::MAX;

/// An answer that holds if its inputs do. Its product is loaded only then.
pub(super) struct Conditional {
    product: Digest,
    warnings: Vec<String>,
    pub inputs: Inputs,
}

impl Conditional {
    pub fn load(cache: &Cache, key: Digest) -> Option<Self> {
        cache.get(key, |it| {
            Some(Self {
                product: it.digest()?,
                warnings: it.texts()?,
                inputs: Inputs::read(it)?,
            })
        })
    }

    pub fn accept(self, cache: &Cache) -> Option<(Answer, Inputs)> {
        Some((
            Answer {
                product: Product::load(cache, self.product)?,
                warnings: self.warnings,
            },
            self.inputs,
        ))
    }
}

/// How a unit went the last time, whatever it was made from: for scheduling, and for saying why.
pub(super) struct History {
    pub time: Duration,
    pub memory: u64,
    pub toolchain: Digest,
    pub settings: Digest,
    pub source: Digest,
}

impl History {
    pub fn store(&self, cache: &Cache, key: Digest) {
        let costs = Writer::default()
            .number(self.time.as_millis() as u64)
            .number(self.memory);
        cache.put(
            key,
            costs
                .bytes(self.toolchain)
                .bytes(self.settings)
                .bytes(self.source),
        );
    }

    pub fn load(cache: &Cache, key: Digest) -> Option<Self> {
        cache.get(key, |it| {
            Some(Self {
                time: Duration::from_millis(it.number()?),
                memory: it.number()?,
                toolchain: it.digest()?,
                settings: it.digest()?,
                source: it.digest()?,
            })
        })
    }
}
