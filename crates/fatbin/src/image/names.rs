//! What kernels are called in messages and reports.

use fatbin_arch::symbol;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

/// A symbol that is not mangled, or cannot be demangled, is its own name.
pub(crate) fn name_of(kernel: &str) -> String {
    symbol::name(kernel).unwrap_or_else(|| symbol::split_file(kernel).1.into())
}

/// Errors and reports outlive what they name, so one copy of each name is kept for ever.
pub(crate) fn lasting(name: &str) -> &'static &'static str {
    static NAMES: Mutex<BTreeMap<&str, &&str>> = Mutex::new(BTreeMap::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    names.get(name).copied().unwrap_or_else(|| {
        let kept = &*Box::leak(Box::new(&*name.to_owned().leak()));
        names.insert(kept, kept);
        kept
    })
}
