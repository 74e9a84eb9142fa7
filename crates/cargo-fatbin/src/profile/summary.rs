//! Turns the readings of each launch into a table for each kernel.

use super::log::{Launch, Reading, Value};
use super::metrics::{Classic, DURATION, Metric};
use crate::output::{HEADING, Table, count};
use serde::Serialize;
use std::fmt;

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    /// In the order of their first launch.
    pub kernels: Vec<Kernel>,
}

#[derive(Debug, Serialize)]
pub struct Kernel {
    name: String,
    device: Option<u32>,
    launches: usize,
    metrics: Vec<Row>,
}

/// One metric over the launches of one kernel.
#[derive(Debug, Serialize)]
struct Row {
    name: String,
    unit: String,
    min: Value,
    max: Value,
    avg: Value,
}

impl Summary {
    pub fn of(launches: &[Launch], metrics: &[Metric]) -> Self {
        let mut groups: Vec<Vec<&Launch>> = Vec::new();
        for launch in launches.iter().filter(|launch| launch.completed()) {
            let is_same =
                |other: &Launch| (&other.kernel, other.device) == (&launch.kernel, launch.device);
            match groups.iter_mut().find(|group| is_same(group[0])) {
                Some(group) => group.push(launch),
                None => groups.push(vec![launch]),
            }
        }
        let kernels = groups.iter().map(|launches| Kernel::of(launches, metrics));
        Self {
            kernels: kernels.collect(),
        }
    }
}

/// The metrics that gave no value for any launch. Nsight Compute accepts any name and exits 0.
pub fn unmeasured<'a>(launches: &[Launch], metrics: &'a [Metric]) -> Vec<&'a str> {
    let is_measured = |metric: &Metric| {
        let mut readings = launches.iter().flat_map(|launch| shown(launch, metric));
        readings.any(|reading| reading.value != Value::Missing)
    };
    let metrics = metrics.iter().filter(|metric| !is_measured(metric));
    metrics.map(Metric::name).collect()
}

impl Kernel {
    fn of(launches: &[&Launch], metrics: &[Metric]) -> Self {
        let mut series: Vec<Vec<Reading>> = Vec::new();
        for launch in launches {
            let duration = launch.reading(DURATION).map(|reading| Reading {
                metric: "duration".to_owned(),
                ..reading.clone()
            });
            let mut readings = Vec::from_iter(duration);
            for reading in metrics.iter().flat_map(|metric| shown(launch, metric)) {
                if readings.iter().all(|other| other.metric != reading.metric) {
                    readings.push(reading);
                }
            }
            for reading in readings {
                match series
                    .iter_mut()
                    .find(|row| row[0].metric == reading.metric)
                {
                    Some(row) => row.push(reading),
                    None => series.push(vec![reading]),
                }
            }
        }
        Self {
            name: launches[0].kernel.clone(),
            device: launches[0].device,
            launches: launches.len(),
            metrics: series.iter().map(|readings| Row::of(readings)).collect(),
        }
    }
}

/// The readings of one launch that answer `metric`, under the names that the table shows.
fn shown(launch: &Launch, metric: &Metric) -> Vec<Reading> {
    let answers = |reading: &&Reading| match metric {
        Metric::Native(name) => {
            let suffix = reading.metric.strip_prefix(name);
            suffix.is_some_and(|suffix| suffix.is_empty() || suffix.starts_with('.'))
        }
        _ => reading.metric != DURATION,
    };
    match metric {
        Metric::Classic(classic) => vec![translated(launch, classic)],
        _ => launch.readings.iter().filter(answers).cloned().collect(),
    }
}

fn translated(launch: &Launch, classic: &Classic) -> Reading {
    let value = |metric| {
        launch
            .reading(metric)
            .map_or(Value::Missing, |it| it.value.clone())
    };
    let value = match (value(classic.ncu), classic.divided_by.map(value)) {
        (value, None) => value,
        // As in Nsight Compute's own ratios, no requests give 0.
        (Value::Number(_), Some(Value::Number(0.0))) => Value::Number(0.0),
        (Value::Number(passes), Some(Value::Number(requests))) => Value::Number(passes / requests),
        _ => Value::Missing,
    };
    let unit = launch.reading(classic.ncu).map(|it| it.unit.clone());
    Reading {
        metric: classic.name.to_owned(),
        unit: unit.unwrap_or_default(),
        value,
    }
}

impl Row {
    fn of(readings: &[Reading]) -> Self {
        let numbers = readings.iter().map(|reading| match reading.value {
            Value::Number(number) => Some(number),
            _ => None,
        });
        let first = &readings[0];
        let [min, max, avg] = match numbers.collect::<Option<Vec<_>>>() {
            Some(numbers) => [
                numbers.iter().copied().fold(f64::INFINITY, f64::min),
                numbers.iter().copied().fold(f64::NEG_INFINITY, f64::max),
                numbers.iter().sum::<f64>() / numbers.len() as f64,
            ]
            .map(Value::Number),
            None if readings.iter().all(|reading| reading.value == first.value) => {
                [(); 3].map(|()| first.value.clone())
            }
            None => [(); 3].map(|()| Value::Text("varies".to_owned())),
        };
        Self {
            name: first.metric.clone(),
            unit: first.unit.clone(),
            min,
            max,
            avg,
        }
    }

    fn text(&self, value: &Value) -> String {
        match value {
            Value::Number(number) => quantity(*number, &self.unit),
            Value::Text(text) => text.clone(),
            Value::Missing => "n/a".to_owned(),
        }
    }
}

/// A value in one of Nsight Compute's base units, scaled for reading.
pub fn quantity(number: f64, unit: &str) -> String {
    let steps: &[&str] = match unit {
        "ns" | "nsecond" => &[" ns", " us", " ms", " s"],
        "byte/s" | "byte/second" => &[" B/s", " kB/s", " MB/s", " GB/s"],
        "1/s" | "1/second" => &[" /s", " k/s", " M/s", " G/s"],
        "hz" => &[" Hz", " kHz", " MHz", " GHz"],
        "%" => &["%"],
        _ => &[],
    };
    let power = (number.max(1.0).log10() as usize / 3).min(steps.len().saturating_sub(1));
    let digits = format!("{:.2}", number / 1000_f64.powi(power as i32));
    let digits = digits.trim_end_matches('0').trim_end_matches('.');
    match steps.get(power) {
        Some(step) => format!("{digits}{step}"),
        None if unit.is_empty() => digits.to_owned(),
        // Counted things, such as sectors and warps.
        None if digits != "1" && !unit.contains('/') => format!("{digits} {unit}s"),
        None => format!("{digits} {unit}"),
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let one_device = self
            .kernels
            .windows(2)
            .all(|pair| pair[0].device == pair[1].device);
        for kernel in &self.kernels {
            let launches = count(kernel.launches, "launch");
            write!(f, "\n{HEADING}{}{HEADING:#}: {launches}", kernel.name)?;
            if let Some(device) = kernel.device.filter(|_| !one_device) {
                write!(f, " on GPU {device}")?;
            }
            let mut table = Table::new(["Metric", "Min", "Max", "Avg"]);
            for row in &kernel.metrics {
                let values = [&row.min, &row.max, &row.avg].map(|value| row.text(value));
                table.row([row.name.clone()].into_iter().chain(values));
            }
            write!(f, "\n{table}")?;
        }
        Ok(())
    }
}
