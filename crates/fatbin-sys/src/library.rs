//! Loads the driver's library, once for the process.

use crate::generated::driver::Driver;
use crate::generated::graphs::Graphs;
use std::error::Error;
use std::sync::OnceLock;

pub(crate) const NAME: &str = if cfg!(windows) {
    "nvcuda.dll"
} else {
    "libcuda.so.1"
};

/// Each holds the system loader's own words, which name the file or symbol that it missed.
pub(crate) enum Unloadable {
    Missing(String),
    LacksAnEntryPoint(String),
}

/// The driver before `cuInit`, when it can only describe error codes.
pub(crate) fn load() -> Result<&'static Driver, &'static Unloadable> {
    static LOADED: OnceLock<Result<Driver, Unloadable>> = OnceLock::new();
    let words = |error: libloading::Error| error.source().unwrap_or(&error).to_string();
    let load = || {
        // SAFETY: the library of this name is NVIDIA's driver, whose initialisers ask nothing of us.
        let library = unsafe { libloading::Library::new(NAME) };
        let library = library.map_err(|error| Unloadable::Missing(words(error)))?;
        // SAFETY: the signatures come from its header, and it never changes an exported one.
        let driver = unsafe { Driver::from_library(library) };
        driver.map_err(|error| Unloadable::LacksAnEntryPoint(words(error)))
    };
    LOADED.get_or_init(load).as_ref()
}

/// The entry points for graphs, unless the driver is too old to have them all.
pub fn graphs() -> Option<&'static Graphs> {
    static LOADED: OnceLock<Option<Graphs>> = OnceLock::new();
    // SAFETY: as for the other entry points.
    let load = || unsafe { Graphs::new(NAME) }.ok();
    LOADED.get_or_init(load).as_ref()
}
