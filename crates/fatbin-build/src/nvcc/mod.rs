//! nvcc's command lines, running them, and what the tools read, say and leave behind.

mod appendix;
pub(crate) mod assembler;
mod context;
pub(crate) mod diagnostics;
pub(crate) mod editor;
pub(crate) mod inputs;
mod invocation;
mod kept;
mod outline;
pub(crate) mod products;
mod recipe;
pub(crate) mod reports;
pub(crate) mod spills;
mod text;
mod workshop;

pub(crate) use context::Context;
pub(crate) use inputs::{Doubt, Inputs, folder_of};
pub(crate) use invocation::{Invocation, Phase};
pub(crate) use kept::Text;
pub(crate) use outline::Outline;
pub(crate) use recipe::Recipe;
pub(crate) use text::cut::Cut;
pub(crate) use text::declarations::{self, Bodies};
pub(crate) use text::preprocessed::Preprocessed;
pub(crate) use workshop::Workshop;
