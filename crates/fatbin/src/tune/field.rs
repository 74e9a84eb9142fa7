//! The candidates for some arguments: each shape of each variant, and whether it fits.

use super::variants::{Candidate, Family, Rules};
use crate::driver::Context;
use crate::error::Locate;
use crate::kernel::KernelInfo;
use crate::{Error, ErrorKind, Limits, Result, Shape};
use fatbin_sys::{Code, cuda};
use std::time::Duration;

/// More shapes than this for one variant would take long to time, and are most likely a mistake.
const MOST_SHAPES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Choice {
    pub variant: usize,
    /// The number of one of its contract's shapes.
    pub shape: usize,
}

/// One candidate.
pub(super) struct Row {
    pub choice: Choice,
    pub kernel: &'static KernelInfo,
    /// Or why it is skipped.
    pub shape: Result<Shape>,
    pub times: Vec<Duration>,
}

pub(super) struct Field {
    pub written: &'static KernelInfo,
    pub rules: Rules,
    /// Those of the written variant come first.
    pub rows: Vec<Row>,
}

/// Whether a launch failed for a reason that another candidate need not have.
pub(super) fn is_misfit(error: &Error) -> bool {
    use cuda::{CUDA_ERROR_INVALID_CLUSTER_SIZE, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES};
    matches!(
        error.kind(),
        ErrorKind::Shape(_)
            | ErrorKind::Requirement { .. }
            | ErrorKind::Rejected { .. }
            | ErrorKind::NotInImage { .. }
            | ErrorKind::Incompatible { .. }
            | ErrorKind::Driver {
                code: Code(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES | CUDA_ERROR_INVALID_CLUSTER_SIZE),
                ..
            }
    )
}

pub(super) fn admitted(shape: Result<Shape>, limits: &Limits) -> Result<Shape> {
    let shape = shape?;
    if !shape.is_empty() {
        limits.admit(&mut { shape })?;
    }
    Ok(shape)
}

/// Tries the ranking in order, since a key can stand for arguments that the winner refuses. The
/// written variant comes last, so an error is that of a plain launch.
pub(super) fn first_to_fit<T>(
    family: &mut dyn Family,
    ranking: &[Choice],
    attempt: impl Fn(&mut dyn Candidate, usize) -> Result<T>,
) -> Result<T> {
    for choice in ranking {
        match family.with(choice.variant, |it| attempt(it, choice.shape)) {
            Err(error) if is_misfit(&error) => {}
            other => return other,
        }
    }
    let own = family.own();
    family.with(own, |it| attempt(it, 0))
}

impl Field {
    /// Loads each variant and asks its contract. Nothing runs.
    pub fn survey(family: &mut dyn Family, context: &'static Context) -> Result<Self> {
        let ((written, rules), own) = (family.written(), family.own());
        let others = (0..family.count()).filter(|&at| at != own);
        let rows = Vec::new();
        let mut field = Self {
            written,
            rules,
            rows,
        };
        for variant in [own].into_iter().chain(others) {
            family.with(variant, |it| field.add(variant, it, context))?;
        }
        field.require_one()?;
        Ok(field)
    }

    fn add(&mut self, variant: usize, it: &dyn Candidate, context: &'static Context) -> Result<()> {
        if it.rules().fixed != self.rules.fixed {
            return Ok(());
        }
        let (kernel, start) = (it.info(), self.rows.len());
        let row = |number, shape: Result<Shape>| Row {
            choice: Choice {
                variant,
                shape: number,
            },
            kernel,
            shape: shape.for_kernel(kernel.name()),
            times: Vec::new(),
        };
        let limits = match kernel.function(context) {
            Ok(function) => &function.limits,
            Err(error) if is_misfit(&error) => {
                self.rows.push(row(0, Err(error)));
                return Ok(());
            }
            Err(error) => return Err(error),
        };
        let (mut number, mut count) = (0, 1);
        while number < count {
            let offer = it.offer(number, limits);
            count = count.max(offer.count);
            if count > MOST_SHAPES {
                let message = format!(
                    "the contract offers {count} shapes, and a tuner takes at most {MOST_SHAPES}\n\
                     Give `Limits::choose` fewer options."
                );
                return Err(Error::rejected(message).of_kernel(kernel.name()));
            }
            let shape = admitted(offer.shape, limits);
            let is_same = |row: &Row| matches!((&row.shape, &shape), (Ok(a), Ok(b)) if a == b);
            if number < offer.count && !self.rows[start..].iter().any(is_same) {
                self.rows.push(row(number, shape));
            }
            number += 1;
        }
        Ok(())
    }

    pub fn fitting(&self) -> impl Iterator<Item = (&Row, Shape)> {
        let rows = self.rows.iter();
        rows.filter_map(|row| Some((row, *row.shape.as_ref().ok()?)))
    }

    /// If nothing fits, the error is that of a plain launch.
    pub fn require_one(&self) -> Result<()> {
        match self.fitting().next() {
            Some(_) => Ok(()),
            None => self.rows[0].shape.clone().map(drop),
        }
    }

    /// The first that fits, if it has no blocks. Such arguments say nothing of speed.
    pub fn with_nothing_to_do(&self) -> Option<Choice> {
        let (row, shape) = self.fitting().next()?;
        shape.is_empty().then_some(row.choice)
    }
}
