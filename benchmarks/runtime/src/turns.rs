//! Measures the sides of a comparison in turn, so that a drifting clock affects all alike.

use crate::Result;
use std::time::Duration;

/// Takes one sample.
pub type Side<'a> = Box<dyn FnMut() -> Result<Duration> + 'a>;

/// The median of each side. Their order is shuffled, so that none always follows the same one.
pub fn take_turns<'n>(
    rounds: usize,
    mut sides: Vec<(&'n str, Side<'_>)>,
) -> Result<Vec<(&'n str, Duration)>> {
    let mut samples = vec![Vec::new(); sides.len()];
    let (mut order, mut random) = (Vec::from_iter(0..sides.len()), fastrand::Rng::with_seed(1));
    for _ in 0..rounds {
        random.shuffle(&mut order);
        for &side in &order {
            samples[side].push(sides[side].1()?);
        }
    }
    let names = sides.into_iter().map(|(name, _)| name);
    Ok(names.zip(samples.into_iter().map(median)).collect())
}

pub fn median(mut samples: Vec<Duration>) -> Duration {
    samples.sort();
    samples[samples.len() / 2]
}

/// Prints each time for one of `count` things, and against the first.
pub fn print(times: &[(&str, Duration)], count: u32) {
    for (name, time) in times {
        let microseconds = time.as_secs_f64() * 1e6 / f64::from(count);
        let ratio = time.div_duration_f64(times[0].1);
        println!("  {name:<38} {microseconds:>9.3} us {ratio:>6.3}x");
    }
}
