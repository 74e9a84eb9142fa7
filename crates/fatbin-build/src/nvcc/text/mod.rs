//! Reading C++ as text, before and after the preprocessor. Pure.

pub(super) mod comments;
pub(super) mod cut;
pub(crate) mod declarations;
pub(super) mod encoding;
pub(super) mod mentions;
pub(super) mod preprocessed;
mod reach;
mod tokens;
