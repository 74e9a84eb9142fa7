//! How reports look. anstream removes the colours unless they go to a terminal.

use crate::failure::{Context, Result};
use anstyle::{AnsiColor, Style};
use serde::{Serialize, Serializer};
use std::fmt::{self, Display};
use std::io::{self, BufWriter, Write};

pub const HEADING: Style = Style::new().bold();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();

/// The choice between text and JSON, which every report offers.
#[derive(clap::Args, Clone, Copy, Debug)]
pub struct Format {
    /// Print JSON instead of text
    #[arg(long)]
    pub json: bool,
}

impl Format {
    /// Prints `report` to standard output. A reader that leaves early, like `head`, is no error.
    pub fn print(self, report: &(impl Serialize + Display)) -> Result {
        let mut out = BufWriter::new(anstream::stdout());
        let written = match self.json {
            true => serde_json::to_writer_pretty(&mut out, report)
                .map_err(io::Error::from)
                .and_then(|()| writeln!(out)),
            false => write!(out, "{report}"),
        };
        match written.and_then(|()| out.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            other => other.cannot("write the report"),
        }
    }
}

/// A line of progress on standard error, in cargo's style.
pub fn status(verb: &str, message: impl Display) {
    let style = GOOD.bold();
    anstream::eprintln!("{style}{verb:>12}{style:#} {message}");
}

pub fn warn(message: impl Display) {
    let style = DOUBTFUL.bold();
    anstream::eprintln!("{style}warning{style:#}: {message}");
}

/// For `#[serde(serialize_with)]`: a value as the text that it prints.
pub fn as_text<S: Serializer>(value: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

/// Likewise, with `null` for none.
pub fn as_optional_text<S: Serializer>(
    value: &Option<impl Display>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    value
        .as_ref()
        .map(ToString::to_string)
        .serialize(serializer)
}

pub fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(separator)
}

/// "1 kernel", "2 kernels".
pub fn count(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with("ch") => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

/// A size in the largest binary unit that keeps it at 1 or more.
pub fn bytes(bytes: u64) -> String {
    const UNITS: [&str; 5] = ["B", "KiB", "MiB", "GiB", "TiB"];
    let power = (bytes.max(1).ilog(1024) as usize).min(UNITS.len() - 1);
    let scaled = bytes as f64 / 1024_f64.powi(power as i32);
    let decimals = usize::from(scaled.fract() != 0.0);
    format!("{scaled:.decimals$} {}", UNITS[power])
}

/// Text from someone else's file, made safe to show: it cannot move the cursor or recolour.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// One cell of a [`Table`].
pub struct Cell(String, Style);

impl Cell {
    pub fn styled(text: impl Display, style: Style) -> Self {
        Self(text.to_string(), style)
    }
}

impl<T: Display> From<T> for Cell {
    fn from(text: T) -> Self {
        Self::styled(text, Style::new())
    }
}

/// Indented columns, each as wide as its widest cell.
#[derive(Default)]
pub struct Table(Vec<Vec<Cell>>);

impl Table {
    pub fn new(headings: impl IntoIterator<Item = impl Display>) -> Self {
        let headings = headings.into_iter();
        Self(vec![
            headings.map(|text| Cell::styled(text, HEADING)).collect(),
        ])
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Into<Cell>>) {
        self.0.push(cells.into_iter().map(Into::into).collect());
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut widths = vec![0; self.0.iter().map(Vec::len).max().unwrap_or(0)];
        for row in &self.0 {
            for (width, Cell(text, _)) in widths.iter_mut().zip(row) {
                *width = text.chars().count().max(*width);
            }
        }
        for row in &self.0 {
            let mut padding = 0;
            for (Cell(text, style), width) in row.iter().zip(&widths) {
                padding += 2;
                if !text.is_empty() {
                    write!(f, "{}{style}{text}{style:#}", " ".repeat(padding))?;
                    padding = 0;
                }
                padding += width - text.chars().count();
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_the_nearest_unit() {
        let sizes = [0, 1023, 1024, 1536, 50 << 20, u64::MAX].map(bytes);
        let expected = "0 B, 1023 B, 1 KiB, 1.5 KiB, 50 MiB, 16777216 TiB";
        assert_eq!(sizes.join(", "), expected);
    }

    #[test]
    fn columns_line_up_without_trailing_spaces() {
        let mut table = Table::default();
        table.row(["µs", "", "x"]);
        table.row(["long", "b", ""]);
        assert_eq!(table.to_string(), "  µs       x\n  long  b\n");
    }
}
