//! The cache entries that lead to a product.

use crate::{
    Result,
    engine::{Cache, Digest, Record, Stored, record},
    nvcc::{Context, Inputs, Preprocessed, diagnostics},
};

/// The anchor of a warning that is not about a line of source.
const NOWHERE: u64 = u64::MAX;

/// A product and its warnings, under a key that covers all that went into them.
pub(super) struct Answer<P> {
    pub product: Stored<P>,
    pub warnings: Vec<String>,
}

/// An answer whose product is not loaded yet.
pub(super) struct Pointer {
    product: Digest,
    warnings: Vec<String>,
}
record!(Pointer: product, warnings);

/// The answer to a preprocessed text, with the line of code that each warning is about.
struct Anchored {
    answer: Pointer,
    anchors: Vec<u64>,
}
record!(Anchored: answer, anchors);

/// An answer that holds if its inputs do.
pub(super) struct Conditional {
    pub answer: Pointer,
    pub inputs: Inputs,
}
record!(Conditional: answer, inputs);

/// How a unit went the last time, whatever it was made from: for scheduling, and for saying why.
pub(super) struct History {
    pub milliseconds: u64,
    pub memory: u64,
    pub toolchain: Digest,
    pub settings: Digest,
    pub source: Digest,
}
record!(History: milliseconds, memory, toolchain, settings, source);

impl Pointer {
    pub fn load<P: Record>(self, context: &Context<'_>) -> Option<Answer<P>> {
        let (product, warnings) = (context.cached(self.product)?, self.warnings);
        Some(Answer { product, warnings })
    }
}

impl<P: Record> Answer<P> {
    /// `said` is what the tool printed.
    pub fn new(context: &Context<'_>, product: &P, said: &str) -> Result<Self> {
        let (product, warnings) = (context.hand_on(product)?, diagnostics::messages(said));
        Ok(Self { product, warnings })
    }

    fn pointer(&self) -> Pointer {
        let (product, warnings) = (self.product.digest, self.warnings.clone());
        Pointer { product, warnings }
    }

    /// Stores it with those warnings that `keep` accepts.
    pub fn store(&self, cache: &Cache, key: Digest, keep: fn(&str) -> bool) {
        let mut pointer = self.pointer();
        pointer.warnings.retain(|it| keep(it));
        cache.put(key, &pointer);
    }

    pub fn load(context: &Context<'_>, key: Digest) -> Option<Self> {
        context.cache.get::<Pointer>(key)?.load(context)
    }

    /// Stores nothing if a warning cannot follow its code when that moves.
    pub fn store_for_text(&self, cache: &Cache, key: Digest, text: &Preprocessed) {
        let anchor = |warning: &String| match diagnostics::location(warning) {
            Some((file, line)) if !warning.contains(" at line ") => text.index_of(file, line),
            _ => diagnostics::is_from_assembler(warning).then_some(NOWHERE),
        };
        if let Some(anchors) = self.warnings.iter().map(anchor).collect() {
            let answer = self.pointer();
            cache.put(key, &Anchored { answer, anchors });
        }
    }

    pub fn load_for_text(context: &Context<'_>, key: Digest, text: &Preprocessed) -> Option<Self> {
        let mut known = context.cache.get::<Anchored>(key)?;
        for (warning, index) in known.answer.warnings.iter_mut().zip(known.anchors) {
            if index != NOWHERE {
                let (file, line) = text.place_of(index)?;
                *warning = format!("{file}({line}): {}", warning.split_once("): ")?.1);
            }
        }
        known.answer.load(context)
    }

    /// Stores the answer for as long as these files stay as they are.
    pub fn store_for_inputs(&self, cache: &Cache, key: Digest, inputs: &Inputs) {
        let (answer, inputs) = (self.pointer(), inputs.clone());
        cache.put(key, &Conditional { answer, inputs });
    }
}
