//! The steps of a build, each with its own input and output.

pub(crate) mod signatures;
