//! What this machine has: a CUDA toolkit, its host compiler and libraries, and GPUs.

mod consumed;
mod dry_run;
mod for_target;
mod host;
mod installation;
mod libraries;
mod missing;
mod probe;
mod search;
mod toolchain;

pub use host::HostCompiler;
pub use installation::Toolkit;
pub(crate) use libraries::{Processor, archived_objects, find_library};
pub(crate) use missing::advice_on_header;
pub use probe::Probe;
pub use search::Candidate;
pub(crate) use search::first_toolkit;
pub(crate) use toolchain::Toolchain;
