use std::ffi::OsString;
use std::path::PathBuf;

/// The folder under which `cargo fatbin setup` puts toolkits, given a way to read variables.
///
/// The build looks there for nvcc, and the runtime for CUPTI.
pub fn install_root(variable: impl Fn(&'static str) -> Option<OsString>) -> Option<PathBuf> {
    let folder = |name| {
        variable(name)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
    };
    let data = match cfg!(windows) {
        true => folder("LOCALAPPDATA"),
        false => folder("XDG_DATA_HOME").or_else(|| Some(folder("HOME")?.join(".local/share"))),
    };
    Some(data?.join("fatbin").join("toolkits"))
}
