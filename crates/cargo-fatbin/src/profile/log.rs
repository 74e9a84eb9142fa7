//! Reads the log of `ncu --csv`: lines of messages, then a row for each launch and metric.

use super::metrics::DURATION;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Debug, Default)]
pub struct Log {
    pub launches: Vec<Launch>,
    /// The programs that used CUDA.
    pub programs: Vec<PathBuf>,
    /// The `==ERROR==` lines, except the one that only repeats the program's exit code.
    pub errors: Vec<String>,
    /// The kernels that ran and that the filter left out, if it left out all.
    pub filtered_out: Vec<String>,
}

#[derive(Debug)]
pub struct Launch {
    id: u64,
    pub kernel: String,
    pub device: Option<u32>,
    pub readings: Vec<Reading>,
}

#[derive(Clone, Debug)]
pub struct Reading {
    pub metric: String,
    pub unit: String,
    pub value: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Value {
    Number(f64),
    /// A setting, such as a cache preference.
    Text(String),
    /// The GPU has no such metric, or the kernel crashed.
    Missing,
}

/// The columns differ between versions, so they are found by name.
#[derive(Deserialize)]
struct Row {
    #[serde(rename = "ID")]
    id: u64,
    #[serde(rename = "Kernel Name")]
    kernel: String,
    #[serde(rename = "Device", default)]
    device: Option<u32>,
    #[serde(rename = "Metric Name")]
    metric: String,
    #[serde(rename = "Metric Unit")]
    unit: String,
    #[serde(rename = "Metric Value")]
    value: String,
}

impl Log {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut log = Self::default();
        let mut table = String::new();
        let mut lists_kernels = false;
        for line in text.lines() {
            if line.starts_with('"') {
                table.extend([line, "\n"]);
            } else if let Some(error) = line.strip_prefix("==ERROR== ") {
                if !error.starts_with("The application returned an error code") {
                    log.errors.push(error.to_owned());
                }
            } else if let Some(rest) = line.strip_prefix("==PROF== Connected to process ") {
                let path = rest
                    .split_once(" (")
                    .and_then(|(_, path)| path.strip_suffix(')'));
                let path = path.map(PathBuf::from);
                log.programs
                    .extend(path.filter(|path| !log.programs.contains(path)));
            } else if let Some((_, kernel)) = line.split_once(". ").filter(|_| lists_kernels) {
                log.filtered_out.push(kernel.to_owned());
            }
            lists_kernels |= line.starts_with("Available Kernels");
        }
        for row in csv::Reader::from_reader(table.as_bytes()).deserialize() {
            log.push(row.map_err(|error| error.to_string())?)?;
        }
        Ok(log)
    }

    fn push(&mut self, row: Row) -> Result<(), String> {
        let value = match row.value.parse::<f64>() {
            Ok(number) if number.is_finite() => Value::Number(number),
            Ok(_) => Value::Missing,
            Err(_) if row.value == "n/a" => Value::Missing,
            Err(_) => Value::Text(row.value.clone()),
        };
        // A duration is whole nanoseconds. Where LC_ALL has no effect, 2.816 may stand for 2816.
        let is_whole = || {
            row.value
                .trim_end_matches(".00")
                .bytes()
                .all(|b| b.is_ascii_digit())
        };
        if row.metric == DURATION && value != Value::Missing && !is_whole() {
            return Err(format!(
                "it groups digits, as in {}; turn digit grouping off in the system's number format",
                row.value
            ));
        }
        let reading = Reading {
            metric: row.metric,
            unit: row.unit,
            value,
        };
        match self.launches.last_mut() {
            Some(launch) if launch.id == row.id => launch.readings.push(reading),
            _ => self.launches.push(Launch {
                id: row.id,
                kernel: row.kernel,
                device: row.device,
                readings: vec![reading],
            }),
        }
        Ok(())
    }
}

impl Launch {
    pub fn reading(&self, metric: &str) -> Option<&Reading> {
        self.readings
            .iter()
            .find(|reading| reading.metric == metric)
    }

    /// False for the launch that crashed, which Nsight Compute lists without values.
    pub fn completed(&self) -> bool {
        let duration = self.reading(DURATION);
        duration.is_none_or(|duration| duration.value != Value::Missing)
    }
}
