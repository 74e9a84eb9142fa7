//! The steps of a build, each with its own input and output.
//!
//! A step that reads the user's files is cached as a `unit`, and one that takes only other steps'
//! products is `derived`.

pub(crate) mod archive;
pub(crate) mod bounds;
mod derived;
pub(crate) mod device_link;
pub(crate) mod driver_imports;
pub(crate) mod fatbinary;
pub(crate) mod image;
mod job;
pub(crate) mod object;
pub(crate) mod pieces;
pub(crate) mod ptx_input;
mod records;
pub(crate) mod shim;
pub(crate) mod signatures;
mod unit;

pub(crate) use bounds::Checking;
pub(crate) use fatbinary::Packing;
pub(crate) use image::Code;
pub(crate) use job::{Account, Lookup, Read, Task, because};
pub(crate) use object::Object;
pub(crate) use pieces::Subject;
pub(crate) use unit::Compiled;
