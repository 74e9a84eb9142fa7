//! Holds the tuner's choices to an exhaustive sweep, and measures what tuning and a tuned launch cost.
//!
//! With the argument `tables`, it also prints each sweep and a tuning's table.

mod kernels;

use fatbin::{Buffer, Dim, Gpu, Kernel, Result, Shape, Stream, Tuned, Tuner};
use kernels::*;
use std::time::{Duration, Instant};

const TUNINGS: usize = 10;
/// The sweep gives each candidate so many batches of launches in a row, each about this long.
const SWEEP: (usize, Duration) = (21, Duration::from_millis(3));

struct Matrices {
    n: i32,
    input: Buffer<f32>,
    output: Buffer<f32>,
}

impl Matrices {
    fn new(stream: &Stream, n: i32) -> Result<Self> {
        let mut random = fastrand::Rng::with_seed(1);
        let values = Vec::from_iter((0..n * n).map(|_| random.f32() - 0.5));
        let (input, output) = (stream.upload(&values)?, stream.zeros(values.len())?);
        Ok(Self { n, input, output })
    }

    fn product<const TILE: i32, const DEPTH: i32, const EACH: i32>(
        &mut self,
    ) -> Product<'_, TILE, DEPTH, EACH>
    where
        (): ProductInstance<TILE, DEPTH, EACH>,
    {
        let (n, a, c) = (self.n, self.input.view(), self.output.view_mut());
        Product { n, a, b: a, c }
    }

    fn transpose<const TILE: i32, const PAD: i32>(&mut self) -> Transpose<'_, TILE, PAD>
    where
        (): TransposeInstance<TILE, PAD>,
    {
        let (n, from, to) = (self.n, self.input.view(), self.output.view_mut());
        Transpose { n, from, to }
    }
}

type Launch = dyn Fn(&Stream, &mut Matrices) -> Result<()>;
type Tune = fn(&Tuner, &Stream, &mut Matrices) -> Result<Tuned>;

/// One that is launched with no help from the tuner.
struct Candidate {
    name: &'static str,
    block: Dim,
    launch: Box<Launch>,
}

fn products(gpu: &Gpu) -> Result<Vec<Candidate>> {
    macro_rules! all {
        ($($tile:literal)*) => { [$(all!($tile, 8, 4), all!($tile, 8, 8), all!($tile, 16, 4), all!($tile, 16, 8)),*] };
        ($($argument:literal),*) => {
            Candidate {
                name: Product::<$($argument),*>::info().name(),
                block: gpu.limits::<Product<$($argument),*>>()?.declared_block()?,
                launch: Box::new(|stream, data| stream.launch(data.product::<$($argument),*>())),
            }
        };
    }
    Ok(all!(32 64 128).into())
}

fn transposes() -> Vec<Candidate> {
    fn heights<const TILE: i32, const PAD: i32>() -> [Candidate; 4]
    where
        (): TransposeInstance<TILE, PAD>,
    {
        HEIGHTS.map(|height| {
            let block = Dim::from((TILE as u32, height));
            let launch = move |stream: &Stream, data: &mut Matrices| {
                let tiles = (data.n / TILE) as u32;
                let shape = Shape::new((tiles, tiles), block);
                // SAFETY: it is one of the contract's shapes, and every size here is a multiple of 64.
                unsafe { stream.launch_unchecked(shape, data.transpose::<TILE, PAD>()) }
            };
            let (name, launch) = (Transpose::<TILE, PAD>::info().name(), Box::new(launch));
            Candidate {
                name,
                block,
                launch,
            }
        })
    }
    let plain = [heights::<16, 0>(), heights::<32, 0>(), heights::<64, 0>()];
    let padded = [heights::<16, 1>(), heights::<32, 1>(), heights::<64, 1>()];
    plain.into_iter().chain(padded).flatten().collect()
}

/// The median of each side's samples. They take turns in a shuffled order.
fn medians(
    sides: usize,
    rounds: usize,
    mut sample: impl FnMut(usize) -> Result<Duration>,
) -> Result<Vec<Duration>> {
    let (mut samples, mut order) = (vec![Vec::new(); sides], Vec::from_iter(0..sides));
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..rounds {
        random.shuffle(&mut order);
        for &side in &order {
            samples[side].push(sample(side)?);
        }
    }
    Ok(samples
        .iter_mut()
        .map(|it| *it.select_nth_unstable(rounds / 2).1)
        .collect())
}

fn sweep(stream: &Stream, data: &mut Matrices, candidates: &[Candidate]) -> Result<Vec<Duration>> {
    medians(candidates.len(), SWEEP.0, |at| {
        let mut launch = || (candidates[at].launch)(stream, data);
        let count = SWEEP
            .1
            .div_duration_f64(stream.time(&mut launch)?.1)
            .clamp(4.0, 300.0) as u32;
        Ok(stream.time(|| (0..count).try_for_each(|_| launch()))?.1 / count)
    })
}

fn compare(stream: &Stream, n: i32, tune: Tune, candidates: &[Candidate]) -> Result<()> {
    let (data, mut tunings) = (&mut Matrices::new(stream, n)?, Vec::new());
    for _ in 0..TUNINGS {
        stream.synchronize()?;
        let (tuner, start) = (Tuner::new(), Instant::now());
        let Tuned { name, shape, .. } = tune(&tuner, stream, data)?;
        stream.synchronize()?;
        let took = start.elapsed();
        let chosen = candidates
            .iter()
            .position(|it| (it.name, it.block) == (name, shape.block()));
        tunings.push((chosen.expect("the sweep has every candidate"), took, tuner));
    }
    let times = sweep(stream, data, candidates)?;
    let (best, slowest) = (*times.iter().min().unwrap(), *times.iter().max().unwrap());
    let ratios = Vec::from_iter(tunings.iter().map(|it| times[it.0].div_duration_f64(best)));
    let longest = tunings[1..].iter().map(|it| it.1).max().unwrap();
    println!(
        "{:<10} {n:>5} {:>10} {best:>9.1?} {:>8.2} {:>7} of {TUNINGS} {:>7.3} {:>7.0?} {longest:>7.0?}",
        candidates[0].name.split('<').next().unwrap(),
        candidates.len(),
        slowest.div_duration_f64(best),
        ratios.iter().filter(|&&it| it <= 1.03).count(),
        ratios.iter().copied().fold(1.0, f64::max),
        tunings[0].1,
    );
    if std::env::args().any(|it| it == "tables") {
        println!("{}", tunings[TUNINGS - 1].2);
        for (Candidate { name, block, .. }, time) in candidates.iter().zip(times) {
            println!(
                "swept {time:>9.2?} {:>6.3}  {name} in blocks of {block}",
                time.div_duration_f64(best)
            );
        }
    }
    Ok(())
}

/// The host's time for a launch, in batches that are too short to fill the stream.
fn launch_cost(stream: &Stream) -> Result<()> {
    const BATCH: u32 = 200;
    let (data, tuner) = (&mut Matrices::new(stream, 64)?, Tuner::new());
    for key in 0..16 {
        tuner.tune(stream, (64, 64, key), data.transpose::<32, 1>())?;
    }
    let times = medians(2, 1001, |side| {
        stream.synchronize()?;
        let start = Instant::now();
        for _ in 0..BATCH {
            match side {
                0 => stream.launch(data.transpose::<32, 1>())?,
                _ => tuner.launch(stream, (data.n, data.n, 7), data.transpose::<32, 1>())?,
            }
        }
        Ok(start.elapsed())
    })?;
    let (ratio, [bare, tuned]) = (
        times[1].div_duration_f64(times[0]),
        [0, 1].map(|at| times[at] / BATCH),
    );
    println!("a bare launch {bare:.3?}, a remembered choice {tuned:.3?}: {ratio:.3}x");
    Ok(())
}

fn main() -> Result<()> {
    let gpu = Gpu::open(0)?;
    let stream = gpu.stream()?;
    println!("{gpu}");
    println!(
        "kernel      size candidates      best  slowest     within 3%   worst   first   later"
    );
    let products = products(&gpu)?;
    for n in [1024, 512, 2048] {
        let tune: Tune =
            |tuner, stream, data| tuner.tune(stream, data.n, data.product::<64, 8, 4>());
        compare(&stream, n, tune, &products)?;
    }
    for n in [6144, 2048, 4096] {
        let tune: Tune =
            |tuner, stream, data| tuner.tune(stream, data.n, data.transpose::<32, 1>());
        compare(&stream, n, tune, &transposes())?;
    }
    launch_cost(&stream)
}
