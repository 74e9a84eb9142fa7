//! The workloads, as one build runs them.

use example_decoder::{Decoder, Sizes, Weights};
use fatbin::{Contract, Gpu, Limits, Result, Shape, Stream, View, Witness, require};
use fatbin_kernels::{Summer, saxpy, transpose};
use kernels::product::Product;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::{Duration, Instant};

mod kernels {
    fatbin::include_kernels!("kernels");
}

const SIDE: usize = 8192;
const PRODUCT_SIDE: u32 = 2048;
/// Those of GPT-2.
const SIZES: Sizes = Sizes {
    layers: 12,
    width: 768,
    vocabulary: 50_257,
    context: 1024,
};
const POSITION: u32 = 100;

// SAFETY: a thread for each element of `c` reads a row of `a` and a column of `b`, with 32-bit indices.
unsafe impl Contract for Product<'_> {
    fn shape(&self, _: &Limits) -> Result<Shape> {
        require!(self.side % 32 == 0 && self.side * self.side <= u32::MAX);
        require!(self.a.len().min(self.b.len()).min(self.c.len()) >= self.side * self.side);
        Shape::covering((self.side, self.side), (32, 32))
    }
}

/// Prints a line for each workload: its name, its seconds, a hash of its result, and whether it was checked.
pub fn run(gpu: &Gpu) -> Result<()> {
    let stream = &gpu.stream()?;
    let values = Vec::from_iter((0..SIDE * SIDE).map(|i| (i % 1009) as f32 / 1009.0));
    let (x, mut y) = (stream.upload(&values)?, stream.upload(&values)?);

    measure(
        "saxpy",
        stream,
        &mut y,
        |y| saxpy(stream, 0.3, x.view(), y.view_mut()),
        |y| y.view(),
    )?;
    let mut sum = (Summer::new(stream)?, stream.zeros(1)?);
    let add_up = |(summer, total): &mut (Summer, fatbin::Buffer<f32>)| {
        stream.copy(summer.sum(stream, x.view())?, total)
    };
    measure("sum", stream, &mut sum, add_up, |it| it.1.view())?;
    let turn =
        |y: &mut fatbin::Buffer<f32>| transpose(stream, (SIDE, SIDE), x.view(), y.view_mut());
    measure("transpose", stream, &mut y, turn, |y| y.view())?;
    let multiply = |c: &mut fatbin::Buffer<f32>| {
        let (side, a, b, c) = (PRODUCT_SIDE, x.view(), x.view(), c.view_mut());
        stream.launch(Product { side, a, b, c })
    };
    measure("product", stream, &mut y, multiply, |y| y.view())?;

    let mut decoder = Decoder::new(stream, SIZES, &Weights::<Vec<f32>>::seeded(SIZES, 1))?;
    let replay = |it: &mut Decoder<f32>| it.step(stream, 7, POSITION).map(drop);
    measure("decoder", stream, &mut decoder, replay, |it| {
        it.network.logits()
    })?;
    let launch = |it: &mut Decoder<f32>| {
        it.network.embed(stream, 7, POSITION)?;
        it.network.forward(stream)
    };
    measure(
        "decoder-without-graph",
        stream,
        &mut decoder,
        launch,
        |it| it.network.logits(),
    )
}

/// The time is the median of batches, by the host's clock, so it has the launches' own cost too.
fn measure<S>(
    name: &str,
    stream: &Stream,
    state: &mut S,
    work: impl Fn(&mut S) -> Result<()>,
    result: impl Fn(&S) -> View<'_, f32>,
) -> Result<()> {
    let verifier = stream.gpu().verifier().witness(Witness::Driver);
    let ((), report) = verifier.run(|| work(state))?;
    let (mut hasher, first) = (DefaultHasher::new(), result(state));
    let sample = stream.download(first.slice(..first.len().min(1 << 22))?)?;
    sample.iter().for_each(|it| it.to_bits().hash(&mut hasher));

    let mut batch = |runs: u32| {
        let start = Instant::now();
        (0..runs).try_for_each(|_| work(state))?;
        stream.synchronize().map(|()| start.elapsed() / runs)
    };
    let runs = Duration::from_millis(10).div_duration_f64(batch(1)?).ceil() as u32;
    let batches = if runs == 1 { 3 } else { 11 };
    let mut times = (0..batches)
        .map(|_| batch(runs))
        .collect::<Result<Vec<_>>>()?;
    times.sort();
    let is_checked = report.kernels().iter().all(|it| it.is_bounds_checked());
    println!(
        "{name} {} {:x} {is_checked}",
        times[batches / 2].as_secs_f64(),
        hasher.finish()
    );
    Ok(())
}
