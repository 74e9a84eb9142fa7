//! What the user asked for: in the build script, in flags, and in the environment.

mod environment;
pub(crate) mod flags;
mod options;
mod platform;
mod prebuilt;
mod settings;
pub(crate) mod shell;
pub(crate) mod sources;
mod variants;

pub use environment::Environment;
pub(crate) use environment::FLAG_VARIABLES;
pub(crate) use flags::Purpose;
pub(crate) use options::Family;
pub use options::{FileOptions, Patterns};
pub(crate) use platform::Platform;
pub(crate) use prebuilt::Prebuilt;
pub(crate) use settings::Settings;
pub(crate) use sources::{Language, Source};
pub(crate) use variants::{Swept, Variant};
