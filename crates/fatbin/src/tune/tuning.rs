//! What one tuning found, and its table.

use super::field::{Choice, Row};
use super::race::typical;
use crate::Shape;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

pub(super) struct Tuning {
    pub title: String,
    /// Never empty. The fastest comes first.
    pub ranking: Vec<Choice>,
    pub origin: Origin,
    pub rows: Vec<Row>,
}

pub(super) enum Origin {
    Timed {
        took: Duration,
        /// Why it is not on disk, if it should be.
        unsaved: Option<String>,
    },
    Stored(PathBuf),
}

/// A candidate, as [`Tuner::tune`](crate::Tuner::tune) chose it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Tuned {
    /// That of the variant, as in a [`Report`](crate::Report).
    pub name: &'static str,
    /// The shape that its contract gave.
    pub shape: Shape,
}

/// Prints as `product<TILE=16> in 8 x 8 x 1 blocks of 16 x 16 x 1`.
impl fmt::Display for Tuned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, shape } = self;
        write!(f, "{name} in {} blocks of {}", shape.grid, shape.block)?;
        if shape.shared_bytes > 0 {
            write!(f, " with {} shared bytes", shape.shared_bytes)?;
        }
        shape
            .cluster
            .map_or(Ok(()), |it| write!(f, " in clusters of {it}"))
    }
}

impl fmt::Display for Tuning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.origin {
            Origin::Timed { took, .. } => writeln!(f, "Tuned {} in {took:.0?}", self.title)?,
            Origin::Stored(path) => writeln!(f, "Read {} from {}", self.title, path.display())?,
        }
        write!(f, "{:>10} {:>6} {:>5}  Candidate", "Time", "Ratio", "Runs")?;
        let row = |choice: &Choice| self.rows.iter().find(|it| it.choice == *choice);
        let ranked = Vec::from_iter(self.ranking.iter().filter_map(row));
        let skipped = self.rows.iter().filter(|it| it.shape.is_err());
        let best = typical(ranked.first().map_or(&[], |it| &it.times));
        for row in ranked.into_iter().chain(skipped) {
            let (name, time, runs) = (row.kernel.name(), typical(&row.times), row.times.len());
            let figures = match runs {
                0 => String::new(),
                _ => format!(
                    "{time:>10.2?} {:>6.3} {runs:>5}",
                    time.div_duration_f64(best)
                ),
            };
            match &row.shape {
                &Ok(shape) => write!(f, "\n{figures:23}  {}", Tuned { name, shape })?,
                Err(error) => {
                    let reason = error.kind().to_string();
                    let reason = reason.lines().next().unwrap_or_default();
                    write!(f, "\n{:>10}{:13}  {name}: {reason}", "skipped", "")?;
                }
            }
        }
        match &self.origin {
            Origin::Timed {
                unsaved: Some(reason),
                ..
            } => write!(f, "\nNot kept: {reason}"),
            _ => Ok(()),
        }
    }
}
