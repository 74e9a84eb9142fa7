//! What the readers of cubins and of PTX have in common.

use std::fmt;

/// The memory that a variable lives in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// `__device__` or `__managed__`: kernels can write it.
    Global,
    /// `__constant__`: only the host writes it.
    Constant,
}

/// A variable in device memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable<'a> {
    /// The name that the driver knows it by: mangled, if it is in a namespace.
    pub symbol: &'a str,
    /// Where it lives.
    pub space: Space,
    /// Its size.
    pub bytes: u64,
}

/// A cubin or PTX that is cut off or corrupt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unreadable {
    format: &'static str,
    problem: &'static str,
}

impl Unreadable {
    pub(crate) fn new(format: &'static str, problem: &'static str) -> Self {
        Self { format, problem }
    }
}

impl fmt::Display for Unreadable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} cannot be read: {}", self.format, self.problem)
    }
}

impl std::error::Error for Unreadable {}
