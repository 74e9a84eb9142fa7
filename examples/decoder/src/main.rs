//! Decodes greedily in both precisions, and compares the logits with the host's.

use example_decoder::{Decoder, Real, Sizes, Weights, cpu};
use fatbin::types::Bf16;
use fatbin::{Gpu, Result};

const SIZES: Sizes = Sizes {
    layers: 4,
    width: 128,
    vocabulary: 1000,
    context: 16,
};

fn decode<T: Real>(gpu: &Gpu) -> Result<()> {
    let (stream, weights) = (gpu.stream()?, Weights::<Vec<T>>::seeded(SIZES, 1));
    let mut decoder = Decoder::new(&stream, SIZES, &weights)?;
    let (mut tokens, mut next, mut logits) = (Vec::new(), 0, Vec::new());
    let ((), report) = gpu.verify(|| {
        for position in 0..SIZES.context {
            tokens.push(next);
            logits = stream.download(decoder.step(&stream, next, position)?)?;
            let scored = (0..).zip(logits.iter().map(|it| it.to_f32()));
            next = scored
                .max_by(|a, b| a.1.total_cmp(&b.1))
                .map_or(0, |it| it.0);
        }
        Ok(())
    })?;
    let expected = cpu::logits(&weights, &tokens).pop().unwrap_or_default();
    let distance = cpu::distance(&logits, &expected);
    println!(
        "{report}\ntokens {tokens:?}\nthe last logits are within {distance:.1e} of the host's\n"
    );
    Ok(())
}

fn main() -> Result<()> {
    let gpu = Gpu::open(0)?;
    decode::<f32>(&gpu)?;
    decode::<Bf16>(&gpu)
}
