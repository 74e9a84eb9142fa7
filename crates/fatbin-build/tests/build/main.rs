//! Builds small projects with the real nvcc. Scripts stand in for it only to produce faults.
#![cfg(unix)]
#![allow(clippy::disallowed_methods, reason = "those rules are for the library")]

mod bounds;
mod bytes;
mod cache;
mod cargo;
#[cfg(feature = "ccache-tests")]
mod ccache;
mod consumed;
mod errors;
mod images;
mod incremental;
mod layouts;
mod library;
mod never_stale;
mod places;
mod prebuilt;
mod project;
mod rebuilds;
#[cfg(feature = "sccache-tests")]
mod sccache;
mod spills;
mod text;
mod toolkits;
mod variants;
