//! A decoder's sizes, and its weights on the host or on a GPU.

use crate::Real;
use fatbin::{Lend, Result};

/// The sizes of a decoder.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    /// How many layers it has.
    pub layers: usize,
    /// The elements that stand for a token: a multiple of [`HEAD`](crate::kernels::decoder::HEAD).
    pub width: usize,
    /// How many tokens there are.
    pub vocabulary: usize,
    /// The most tokens in a text.
    pub context: u32,
}

/// Each `A` is a vector, or a matrix by rows.
#[derive(Debug, Lend)]
#[allow(missing_docs, reason = "these are a transformer's usual parts")]
pub struct Weights<A> {
    /// They also turn the last layer's output into logits.
    pub tokens: A,
    pub positions: A,
    pub layers: Vec<Layer<A>>,
    pub last_gain: A,
}

/// The weights of attention, and of the network after it.
#[derive(Debug, Lend)]
#[allow(missing_docs, reason = "these are a transformer's usual parts")]
pub struct Layer<A> {
    pub gains: [A; 2],
    pub qkv: A,
    pub mix: A,
    pub up: A,
    pub down: A,
}

impl<T: Real> Weights<Vec<T>> {
    /// Random weights that keep the activations near 1.
    pub fn seeded(sizes: Sizes, seed: u64) -> Self {
        let (mut random, width) = (fastrand::Rng::with_seed(seed), sizes.width);
        let mut array = |rows: usize, columns: usize, mean: f32| {
            let spread = (12.0 / columns as f32).sqrt();
            let value = |_| T::from_f32(mean + spread * (random.f32() - 0.5));
            Vec::from_iter((0..rows * columns).map(value))
        };
        let layer = |_| Layer {
            gains: [array(1, width, 1.0), array(1, width, 1.0)],
            qkv: array(3 * width, width, 0.0),
            mix: array(width, width, 0.0),
            up: array(4 * width, width, 0.0),
            down: array(width, 4 * width, 0.0),
        };
        Self {
            layers: (0..sizes.layers).map(layer).collect(),
            tokens: array(sizes.vocabulary, width, 0.0),
            positions: array(sizes.context as usize, width, 0.0),
            last_gain: array(1, width, 1.0),
        }
    }
}

impl<A> Weights<A> {
    /// The same weights in another form, as on a GPU.
    pub fn convert<B, E>(&self, each: impl Fn(&A) -> Result<B, E>) -> Result<Weights<B>, E> {
        let layer = |it: &Layer<A>| {
            Ok(Layer {
                gains: [each(&it.gains[0])?, each(&it.gains[1])?],
                qkv: each(&it.qkv)?,
                mix: each(&it.mix)?,
                up: each(&it.up)?,
                down: each(&it.down)?,
            })
        };
        Ok(Weights {
            tokens: each(&self.tokens)?,
            positions: each(&self.positions)?,
            layers: self.layers.iter().map(layer).collect::<Result<_, E>>()?,
            last_gain: each(&self.last_gain)?,
        })
    }
}
