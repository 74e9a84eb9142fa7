//! Memory on the GPU, pinned memory on the host, and the submits that copy between them.

mod buffer;
pub(crate) mod copy;
mod data;
mod fill;
mod geometry;
pub(crate) mod loan;
mod pinned;
mod pitched;
mod staging;
mod view;

pub use buffer::Buffer;
pub use data::{DeviceData, Part, Void};
pub(crate) use data::{Element, bytes_of, zero_padding_of};
pub(crate) use fill::fill;
pub(crate) use geometry::Geometry;
pub use pinned::Pinned;
pub use pitched::Pitched;
pub(crate) use staging::Staging;
pub use view::{View, ViewMut};
