use fatbin_arch::{Arch, Image};

/// A kernel of a [`Library`](crate::Library) whose body is compiled away for some targets.
#[derive(Debug)]
pub struct Hollow {
    /// Its mangled name.
    pub symbol: &'static str,
    /// The images of its file.
    pub images: &'static [Image],
    /// The targets for which it does nothing.
    pub empty_in: &'static [Arch],
}
