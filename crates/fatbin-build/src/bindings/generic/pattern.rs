//! Finds one generic Rust type for the types that several instances have in one place.

use super::record::{Record, Records};
use crate::bindings::types::{Form, Type, use_of};

/// A type for each instance.
pub(in crate::bindings) type Column = Vec<Type>;

/// A type with parameters in it.
#[derive(Clone, PartialEq, Eq)]
pub(in crate::bindings) enum Pattern {
    Same(Type),
    /// The parameter at this position. It stands for a type as it lies in memory.
    Parameter(usize),
    Pointer {
        to: Box<Pattern>,
        writable: bool,
    },
    Array(Box<Pattern>, u64),
    /// The record at this position, with its arguments.
    Record(usize, Form, Vec<Pattern>),
}

impl Pattern {
    pub fn mentions(&self, parameter: usize) -> bool {
        match self {
            Self::Same(_) => false,
            Self::Parameter(at) => *at == parameter,
            Self::Pointer { to, .. } | Self::Array(to, _) => to.mentions(parameter),
            Self::Record(_, _, arguments) => arguments.iter().any(|it| it.mentions(parameter)),
        }
    }
}

impl Records<'_> {
    /// As [`Records::of`], for types of any kind.
    pub(super) fn of_column(
        &self,
        column: &[Type],
        form: Form,
    ) -> Option<(usize, &Record, Vec<Column>)> {
        let mut uses = Vec::new();
        for ty in column {
            let &Type::Named { id, .. } = ty else {
                return None;
            };
            uses.push(use_of(id, form, self.types));
        }
        self.of(&uses)
    }
}

pub(super) struct Matcher<'a> {
    pub records: &'a Records<'a>,
    /// What each parameter stands for. One is added for what none of them explains.
    pub parameters: Vec<Column>,
}

impl Matcher<'_> {
    /// `None` if the types borrow buffers in different ways.
    pub fn pattern(&mut self, column: &[Type], form: Form) -> Option<Pattern> {
        let types = self.records.types;
        let is_data = form == Form::Memory || !column.iter().any(|it| types.borrows(it));
        let known = self.parameters.iter().position(|it| it == column);
        if let Some(at) = known.filter(|_| is_data) {
            return Some(Pattern::Parameter(at));
        } else if column.iter().all(|it| *it == column[0]) {
            return Some(Pattern::Same(column[0].clone()));
        }
        let inner = column.iter().map_while(|ty| match (ty, &column[0]) {
            (Type::Array(element, count), Type::Array(_, first)) if count == first => {
                Some(Type::clone(element))
            }
            (
                Type::Pointer { to, writable },
                Type::Pointer {
                    writable: first, ..
                },
            ) if writable == first => to.as_deref().cloned(),
            _ => None,
        });
        let inner = Vec::from_iter(inner);
        match column[0] {
            Type::Array(_, count) if inner.len() == column.len() => {
                Some(Pattern::Array(Box::new(self.pattern(&inner, form)?), count))
            }
            Type::Pointer { writable, .. } if inner.len() == column.len() => {
                let to = Box::new(self.pattern(&inner, Form::Memory)?);
                Some(Pattern::Pointer { to, writable })
            }
            _ => self.record(column, form).or_else(|| {
                is_data.then(|| {
                    self.parameters.push(column.to_vec());
                    Pattern::Parameter(self.parameters.len() - 1)
                })
            }),
        }
    }

    /// `None` unless all are instances of one record.
    pub fn record(&mut self, column: &[Type], form: Form) -> Option<Pattern> {
        let (at, record, columns) = self.records.of_column(column, form)?;
        let mut arguments = Vec::new();
        for column in &columns {
            arguments.push(self.pattern(column, Form::Memory)?);
        }
        Some(Pattern::Record(at, record.form, arguments))
    }
}
