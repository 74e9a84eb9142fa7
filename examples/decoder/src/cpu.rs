//! The same decoder on the host, in `f64`, to compare with.

use crate::kernels::decoder::{EPSILON, HEAD};
use crate::{Real, Weights};

/// The logits after each of `tokens`.
pub fn logits<T: Real>(weights: &Weights<Vec<T>>, tokens: &[u32]) -> Vec<Vec<f64>> {
    let widen = |array: &Vec<T>| array.iter().map(|it| f64::from(it.to_f32())).collect();
    let Ok(weights) = weights.convert::<Vec<f64>, std::convert::Infallible>(|it| Ok(widen(it)));
    let width = weights.last_gain.len();
    let mut earlier = vec![Vec::new(); weights.layers.len()];
    let step = |(position, &token): (usize, &u32)| {
        let mut x = weights.tokens[token as usize * width..][..width].to_vec();
        add(&mut x, &weights.positions[position * width..]);
        for (layer, qkvs) in weights.layers.iter().zip(&mut earlier) {
            qkvs.push(project(&layer.qkv, &normalize(&x, &layer.gains[0])));
            add(&mut x, &project(&layer.mix, &attend(qkvs, width)));
            let wide = project(&layer.up, &normalize(&x, &layer.gains[1]));
            let wide = Vec::from_iter(wide.into_iter().map(gelu));
            add(&mut x, &project(&layer.down, &wide));
        }
        project(&weights.tokens, &normalize(&x, &weights.last_gain))
    };
    tokens.iter().enumerate().map(step).collect()
}

/// The largest difference of two sets of logits, as a share of the largest that is expected.
pub fn distance<T: Real>(found: &[T], expected: &[f64]) -> f64 {
    let largest = |all: Vec<f64>| all.into_iter().map(f64::abs).max_by(f64::total_cmp);
    let differences = found.iter().zip(expected);
    let differences = differences.map(|(found, expected)| f64::from(found.to_f32()) - expected);
    let pair = largest(differences.collect()).zip(largest(expected.to_vec()));
    pair.map_or(f64::NAN, |(difference, scale)| difference / scale)
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add(x: &mut [f64], more: &[f64]) {
    x.iter_mut().zip(more).for_each(|(x, more)| *x += more);
}

fn project(matrix: &[f64], x: &[f64]) -> Vec<f64> {
    matrix.chunks(x.len()).map(|row| dot(row, x)).collect()
}

fn normalize(x: &[f64], gain: &[f64]) -> Vec<f64> {
    let size = (dot(x, x) / x.len() as f64 + f64::from(EPSILON)).sqrt();
    x.iter()
        .zip(gain)
        .map(|(x, gain)| x * gain / size)
        .collect()
}

fn gelu(x: f64) -> f64 {
    let inner = (2.0 / std::f64::consts::PI).sqrt() * (x + 0.044715 * x.powi(3));
    0.5 * x * (1.0 + inner.tanh())
}

/// Each of `qkvs` is a token's query, key and value, and the last token is the one that asks.
fn attend(qkvs: &[Vec<f64>], width: usize) -> Vec<f64> {
    let head = HEAD as usize;
    let of_head = |start: usize| {
        let query = &qkvs[qkvs.len() - 1][start..][..head];
        let score = |qkv: &Vec<f64>| dot(query, &qkv[width + start..]) / (head as f64).sqrt();
        let weights = Vec::from_iter(qkvs.iter().map(|qkv| score(qkv).exp()));
        let total: f64 = weights.iter().sum();
        (start..start + head).map(move |column| {
            let values = Vec::from_iter(qkvs.iter().map(|qkv| qkv[2 * width + column]));
            dot(&weights, &values) / total
        })
    };
    (0..width).step_by(head).flat_map(of_head).collect()
}
