//! Memory on the GPU, pinned memory on the host, and copies between them.

mod buffer;
mod copy;
mod data;
mod ledger;
mod loan;
mod pinned;
mod usage;
mod view;

pub use buffer::Buffer;
pub use data::{DeviceData, Void};
pub(crate) use ledger::Access;
pub use pinned::{Pinned, Transfer};
pub(crate) use usage::Region;
#[cfg(feature = "cudarc")]
pub(crate) use usage::Usage;
pub use view::{View, ViewMut};
