//! Bounds checks: what the build adds to PTX, and what the runtime must give that code.
//!
//! A checked kernel takes one more parameter, a [`Table`] of the launch's views. Beside each
//! register that may hold a pointer, the added code keeps a *tag*: the number of the [`Entry`] that
//! the pointer came from. No value of the kernel's own is changed, so pointers can be compared,
//! subtracted and stored as before.

mod layout;
mod manifest;
#[cfg(feature = "rewrite")]
mod rewrite;

pub use layout::{Entry, Finding, Inbox, Table, Tag, Workspace};
pub use manifest::{Action, CheckedKernel, Manifest, Site, Word};
#[cfg(feature = "rewrite")]
pub use rewrite::{Refusal, Surroundings, Unit, rewrite};
