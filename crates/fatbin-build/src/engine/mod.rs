//! The file system as a build sees it. Nothing here knows of CUDA.

mod files;
mod tree;
pub(crate) mod way;

pub(crate) use files::{Files, Memo};
pub(crate) use tree::{Looks, Tree, is_unlisted};
