//! What the compiler says of types, and the questions that make it say so.

mod answer;
mod description;
mod dwarf;
mod likeness;
mod questions;
mod replies;
mod stored;

pub(super) use answer::{Answer, Initial};
pub(crate) use description::{Description, Section};
pub(super) use dwarf::{DEEPEST, Dwarf, Entry, EntryId};
pub(crate) use questions::{Dialect, Questions, Reach};
pub(super) use replies::{Replies, kernel_of_constant};
pub(super) use stored::Excerpt;
