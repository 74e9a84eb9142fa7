//! A small transformer decoder, in `f32` and `Bf16` from one code path. A token takes one launch and
//! one replay. Its only `unsafe` is the contracts in `ops.rs`.

pub mod cpu;
mod model;
mod ops;

pub use model::{Layer, Sizes, Weights};

use fatbin::types::Bf16;
use fatbin::{Buffer, Graph, Lend, Result, Stream, View, size};
use kernels::decoder::{Attend, Embed, Finish, Instance};
use ops::{normalize, project};

/// The generated kernels.
pub mod kernels {
    fatbin::include_kernels!("kernels");
}

/// A precision for which the kernels are compiled.
pub trait Real: Instance {
    /// The nearest value.
    fn from_f32(value: f32) -> Self;
    /// The same value.
    fn to_f32(self) -> f32;
}

impl Real for f32 {
    fn from_f32(value: f32) -> Self {
        value
    }

    fn to_f32(self) -> f32 {
        self
    }
}

/// It is the upper half of an `f32`. With fatbin's `half` feature it has these methods itself.
impl Real for Bf16 {
    fn from_f32(value: f32) -> Self {
        Self::from_bits((value.to_bits().saturating_add(0x8000) >> 16) as u16)
    }

    fn to_f32(self) -> f32 {
        f32::from_bits(u32::from(self.to_bits()) << 16)
    }
}

/// A decoder's memory on the GPU, and the work on it.
#[derive(Debug, Lend)]
pub struct Network<T> {
    #[lend(skip)]
    sizes: Sizes,
    weights: Weights<Buffer<T>>,
    /// The keys and the values of each layer.
    caches: Vec<[Buffer<T>; 2]>,
    cursor: Buffer<u32>,
    x: Buffer<T>,
    between: Buffer<T>,
    qkv: Buffer<T>,
    wide: Buffer<T>,
    logits: Buffer<T>,
}

impl<T: Real> Network<T> {
    /// Uploads the weights.
    pub fn new(stream: &Stream, sizes: Sizes, weights: &Weights<Vec<T>>) -> Result<Self> {
        let cached = size!(sizes.context * sizes.width)?;
        let cache = |_| Ok([stream.zeros(cached)?, stream.zeros(cached)?]);
        Ok(Self {
            sizes,
            weights: weights.convert(|array| stream.upload(array))?,
            caches: weights.layers.iter().map(cache).collect::<Result<_>>()?,
            cursor: stream.zeros(1)?,
            x: stream.zeros(sizes.width)?,
            between: stream.zeros(sizes.width)?,
            qkv: stream.zeros(size!(3 * sizes.width)?)?,
            wide: stream.zeros(size!(4 * sizes.width)?)?,
            logits: stream.zeros(sizes.vocabulary)?,
        })
    }

    /// Sets the input. A token or a position beyond its table is an error.
    pub fn embed(&mut self, stream: &Stream, token: u32, position: u32) -> Result<()> {
        let (width, weights) = (self.sizes.width, &self.weights);
        fatbin::require!(token < self.sizes.vocabulary && position < self.sizes.context);
        stream.launch(Embed {
            width,
            position,
            token_row: weights.tokens.slice(size!(token * width)?..)?,
            position_row: weights.positions.slice(size!(position * width)?..)?,
            x: self.x.view_mut(),
            cursor: self.cursor.view_mut(),
        })
    }

    /// Queues all from the input to the logits. It knows nothing of graphs.
    pub fn forward(&mut self, stream: &Stream) -> Result<()> {
        let (x, between) = (&mut self.x, &mut self.between);
        for (layer, [keys, values]) in self.weights.layers.iter().zip(&mut self.caches) {
            normalize(stream, x, &layer.gains[0], between)?;
            project(stream, &layer.qkv, between, Finish::Store, &mut self.qkv)?;
            stream.launch(Attend {
                width: self.sizes.width,
                context: self.sizes.context,
                cursor: self.cursor.view(),
                qkv: self.qkv.view(),
                keys: keys.view_mut(),
                values: values.view_mut(),
                out: between.view_mut(),
            })?;
            project(stream, &layer.mix, between, Finish::Add, x)?;
            normalize(stream, x, &layer.gains[1], between)?;
            project(stream, &layer.up, between, Finish::Gelu, &mut self.wide)?;
            project(stream, &layer.down, &self.wide, Finish::Add, x)?;
        }
        normalize(stream, x, &self.weights.last_gain, between)?;
        let tokens = &self.weights.tokens;
        project(stream, tokens, between, Finish::Store, &mut self.logits)
    }

    /// How likely each token is to come next.
    pub fn logits(&self) -> View<'_, T> {
        self.logits.view()
    }
}

/// A network with the graph of its `forward`.
#[derive(Debug)]
pub struct Decoder<T> {
    /// The graph borrows it for each replay.
    pub network: Network<T>,
    graph: Graph,
}

impl<T: Real> Decoder<T> {
    /// Uploads the weights and records the graph.
    pub fn new(stream: &Stream, sizes: Sizes, weights: &Weights<Vec<T>>) -> Result<Self> {
        let mut network = Network::new(stream, sizes, weights)?;
        let ((), graph) = stream.gpu().graph(|stream| network.forward(stream))?;
        Ok(Self { network, graph })
    }

    /// Takes the token at `position`, after those before it, and gives the logits of the next.
    pub fn step(&mut self, stream: &Stream, token: u32, position: u32) -> Result<View<'_, T>> {
        self.network.embed(stream, token, position)?;
        fatbin::range("forward", || {
            stream.replay(&mut self.graph, &mut self.network)
        })?;
        Ok(self.network.logits())
    }
}
