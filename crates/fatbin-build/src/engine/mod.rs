//! Keys, the cache, the file system as a build sees it, and running jobs.
//! Nothing here knows of CUDA.

mod cache;
mod digest;
mod files;
pub(crate) mod process;
mod record;
mod schedule;
mod stored;
mod tree;
pub(crate) mod way;

pub use cache::{Cache, CacheUsage};
pub(crate) use digest::{Digest, Key};
pub(crate) use files::{Files, Memo};
pub(crate) use process::{Exit, answer};
pub(crate) use record::{Record, record};
pub(crate) use schedule::{Demand, Grant, Scheduler};
pub(crate) use stored::Stored;
pub(crate) use tree::{Looks, Tree};
