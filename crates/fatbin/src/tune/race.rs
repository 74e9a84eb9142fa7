//! Decides which candidates are timed again. It is pure.
//!
//! They take turns, so that a drifting clock affects all alike. One that is clearly slower drops
//! out, which leaves the time to those that are hard to tell apart.

use crate::Result;
use std::time::Duration;

/// One slow run proves nothing, so each has at least so many.
const FEWEST_ROUNDS: usize = 3;
const MOST_ROUNDS: usize = 200;
/// No round starts after the rounds have taken this long.
const BUDGET: Duration = Duration::from_millis(50);

/// The mean of the middle half. It ignores a stall, and is finer than the timer's ticks.
pub(super) fn typical(times: &[Duration]) -> Duration {
    let mut times = times.to_vec();
    times.sort();
    let trimmed = (times.len() + 1) / 4;
    let middle = &times[trimmed..times.len() - trimmed];
    middle.iter().sum::<Duration>() / middle.len().max(1) as u32
}

/// Each of `count` candidates with its times, fastest first. `round` runs some once each in the
/// given order, and tells their times and how long it all took.
pub(super) fn run(
    count: usize,
    mut round: impl FnMut(&[usize]) -> Result<(Vec<Duration>, Duration)>,
) -> Result<Vec<(usize, Vec<Duration>)>> {
    let (mut times, mut running) = (vec![Vec::new(); count], Vec::from_iter(0..count));
    let mut spent = Duration::ZERO;
    for rounds in 1..=MOST_ROUNDS {
        let (measured, took) = round(&running)?;
        spent += took;
        for (&at, time) in running.iter().zip(measured) {
            times[at].push(time);
        }
        running.rotate_left(1);
        if rounds >= FEWEST_ROUNDS {
            let best = running.iter().map(|&at| typical(&times[at])).min();
            let bar = best.unwrap_or_default().mul_f64(1.01 + 0.3 / rounds as f64);
            running.retain(|&at| times[at].iter().any(|&time| time <= bar));
            if running.len() == 1 || spent >= BUDGET {
                break;
            }
        }
    }
    let mut ranking = Vec::from_iter(times.into_iter().enumerate());
    ranking.sort_by_cached_key(|(at, times)| (!running.contains(at), typical(times)));
    Ok(ranking)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_winner_is_near_the_best_despite_noise_stalls_and_a_slow_start() {
        let mut random = fastrand::Rng::with_seed(17);
        for _ in 0..50 {
            let truth = Vec::from_iter((0..16).map(|_| 100e-6 * (1.0 + random.f64().powi(2))));
            let mut now = 0.0;
            let ranking = run(truth.len(), |order| {
                let start = now;
                let times = Vec::from_iter(order.iter().map(|&at| {
                    let clock = if now < 2e-3 { 1.5 } else { 1.0 };
                    let stall = if random.u32(..20) == 0 { 300e-6 } else { 0.0 };
                    let time = truth[at] * clock * (1.0 + 0.03 * random.f64()) + stall;
                    now += time;
                    Duration::from_secs_f64(time)
                }));
                Ok((times, Duration::from_secs_f64(now - start)))
            });
            let best = truth.iter().copied().fold(f64::MAX, f64::min);
            assert!(truth[ranking.unwrap()[0].0] < best * 1.02);
            assert!(now < 0.06, "{now}");
        }
    }

    #[test]
    fn a_slow_kernel_gets_the_fewest_rounds() {
        let second = Duration::from_secs(1);
        let ranking = run(2, |order| Ok((vec![second; order.len()], 2 * second))).unwrap();
        assert_eq!(ranking, [(0, vec![second; 3]), (1, vec![second; 3])]);
    }
}
