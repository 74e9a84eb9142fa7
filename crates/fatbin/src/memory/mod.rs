//! Memory on the GPU, pinned memory on the host, and the submits that copy between them.

mod buffer;
pub(crate) mod copy;
mod data;
pub(crate) mod loan;
mod pinned;
mod staging;
mod view;

pub use buffer::Buffer;
pub(crate) use data::zero_padding_of;
pub use data::{DeviceData, Void};
pub use pinned::Pinned;
pub(crate) use staging::Staging;
pub use view::{View, ViewMut};
