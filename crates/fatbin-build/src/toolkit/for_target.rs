//! `CXX_<target>`, `CXXFLAGS_<target>` and their kin, read as the cc crate reads them.

use crate::{
    Result,
    config::{Environment, Platform, flags},
    paths,
};
use std::path::{Path, PathBuf};

/// Launchers that may stand before the compiler's name.
const LAUNCHERS: [&str; 6] = [
    "ccache",
    "distcc",
    "sccache",
    "icecc",
    "cachepot",
    "buildcache",
];

/// How the user compiles C++ for a platform that nvcc's default compiler does not serve.
pub(super) struct ForTarget {
    /// The compiler, and the variable that names it with its arguments.
    compiler: Option<(PathBuf, Arguments)>,
    flags: Vec<Arguments>,
}

struct Arguments {
    variable: String,
    words: Vec<String>,
}

impl ForTarget {
    pub fn of(environment: &Environment, platform: &Platform) -> Option<Self> {
        if platform.foreign_target().is_none() && !platform.is_msvc() {
            return None;
        }
        let set = |name| {
            let value = |variable: String| Some((environment.text(&variable)?, variable));
            Vec::from_iter(platform.spellings(name).into_iter().filter_map(value))
        };
        let split = |(text, variable): (String, String)| Arguments {
            variable,
            words: text.split_whitespace().map(str::to_owned).collect(),
        };
        let compiler = set("CXX").into_iter().next().map(|(text, variable)| {
            if Path::new(&text).is_file() {
                return (text.into(), split((String::new(), variable)));
            }
            let mut arguments = split((text, variable));
            let stem = Path::new(&arguments.words[0])
                .file_stem()
                .unwrap_or_default();
            if arguments.words.len() > 1 && LAUNCHERS.iter().any(|it| stem == *it) {
                arguments.words.remove(0);
            }
            (arguments.words.remove(0).into(), arguments)
        });
        // cc reads these by itself, for the archiver and for the prefix of each tool's name.
        set("AR");
        environment.setting("CROSS_COMPILE");
        // The most specific comes last, and so wins.
        let flags = set("CXXFLAGS").into_iter().rev().map(split).collect();
        Some(Self { compiler, flags })
    }

    /// The variable that names a compiler, and that compiler.
    pub fn compiler(&self) -> Option<(&str, &Path)> {
        let (path, arguments) = self.compiler.as_ref()?;
        Some((&arguments.variable, path))
    }

    /// The flags of nvcc that carry the arguments to the `chosen` compiler. If that is known to be
    /// another than `CXX` names, it gets only `CXXFLAGS`.
    pub fn flags(&self, chosen: Option<&Path>) -> Result<Vec<String>> {
        let is_chosen =
            |path| chosen.is_none_or(|it| it.is_dir() || paths::name(it) == paths::name(path));
        let own = self.compiler.iter().filter(|(path, _)| is_chosen(path));
        let mut carried = Vec::new();
        for Arguments { variable, words } in own.map(|(_, it)| it).chain(&self.flags) {
            for word in words {
                flags::check_text(word, &format!("from {variable}"))?;
                carried.push(format!("-Xcompiler={}", word.replace(',', "\\,")));
            }
        }
        Ok(carried)
    }
}
