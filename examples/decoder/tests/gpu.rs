//! The decoder against the host's, and its graph against launch by launch.

use example_decoder::kernels::decoder::{Attend, Project};
use example_decoder::{Decoder, Network, Real, Sizes, Weights, cpu};
use fatbin::types::Bf16;
use fatbin::{Gpu, Result, Witness};

/// More positions than a head has threads, and no multiple of any block.
const SIZES: Sizes = Sizes {
    layers: 3,
    width: 192,
    vocabulary: 301,
    context: 70,
};

fn check<T: Real>(tolerance: f64) -> Result<()> {
    let (gpu, weights) = (Gpu::open(0)?, Weights::<Vec<T>>::seeded(SIZES, 7));
    let stream = gpu.stream()?;
    let mut decoder = Decoder::new(&stream, SIZES, &weights)?;
    let mut direct = Network::new(&stream, SIZES, &weights)?;
    let tokens = Vec::from_iter((0..SIZES.context).map(|at| (300 + at * 37) % 301));
    let values = |logits: &[T]| Vec::from_iter(logits.iter().map(|it| it.to_f32()));
    for ((position, &token), expected) in (0..).zip(&tokens).zip(cpu::logits(&weights, &tokens)) {
        let step = || stream.download(decoder.step(&stream, token, position)?);
        let (logits, report) = gpu.verifier().witness(Witness::Driver).run(step)?;
        assert_eq!(report.launches::<Attend<T>>(), 3);
        assert_eq!(report.launches::<Project<T>>(), 3 * 4 + 1);
        let distance = cpu::distance(&logits, &expected);
        assert!(distance < tolerance, "{distance} at {position}");

        direct.embed(&stream, token, position)?;
        direct.forward(&stream)?;
        assert_eq!(values(&stream.download(direct.logits())?), values(&logits));
    }
    assert!(decoder.step(&stream, 301, 0).is_err());
    assert!(decoder.step(&stream, 0, 70).is_err());
    Ok(())
}

#[test]
fn f32_agrees_with_the_host() -> Result<()> {
    check::<f32>(1e-5)
}

/// A value has 8 significant bits, and is rounded some twenty times on its way.
#[test]
fn bf16_agrees_with_the_host() -> Result<()> {
    check::<Bf16>(3e-2)
}
