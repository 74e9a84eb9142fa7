//! The doctor's findings: a line for each, and the whole message of each failure.

use crate::failure::{Failure, Result};
use crate::output::{BAD, Cell, DOUBTFUL, GOOD, Table, join};
use serde::Serialize;
use std::fmt::{self, Display};

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Note,
    Warning,
    Failed,
}

#[derive(Serialize)]
struct Finding {
    status: Status,
    subject: &'static str,
    message: String,
}

#[derive(Default, Serialize)]
pub struct Report {
    findings: Vec<Finding>,
    #[serde(skip)]
    failures: Vec<Failure>,
}

impl Report {
    pub fn add(&mut self, status: Status, subject: &'static str, message: impl Display) {
        self.findings.push(Finding {
            status,
            subject,
            message: message.to_string(),
        });
    }

    /// Records the error, if there is one.
    pub fn check<T>(
        &mut self,
        subject: &'static str,
        outcome: Result<T, impl Into<Failure>>,
    ) -> Option<T> {
        let record = |failure: Failure| {
            self.add(Status::Failed, subject, &failure.message);
            self.failures.push(failure);
        };
        outcome.map_err(Into::into).map_err(record).ok()
    }

    /// All the failures, under the exit code of the first.
    pub fn into_result(self) -> Result {
        let mut messages: Vec<_> = self
            .failures
            .iter()
            .map(|failure| &failure.message)
            .collect();
        // GPUs that are alike fail alike.
        messages.dedup();
        match self.failures.first() {
            Some(first) => Err(first.exit.because(join(messages, "\n\nerror: "))),
            None => Ok(()),
        }
    }
}

pub fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = Table::default();
        for Finding {
            status,
            subject,
            message,
        } in &self.findings
        {
            let (status, message) = match status {
                Status::Ok => (Cell::styled("ok", GOOD), message.as_str()),
                Status::Note => ("note".into(), message.as_str()),
                Status::Warning => (Cell::styled("warning", DOUBTFUL), message.as_str()),
                Status::Failed => (Cell::styled("FAILED", BAD), first_line(message)),
            };
            table.row([status, subject.into(), join(message.lines(), "; ").into()]);
        }
        table.fmt(f)
    }
}
