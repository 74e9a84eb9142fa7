//! Names for files that are the same on the author's machine and on a dependent's.

use crate::{
    Result,
    config::{Settings, flags},
    lean::Arrange,
    paths,
};
use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf, is_separator};

const PACKAGE: &str = ".";
const OUTPUT: &str = "$OUT_DIR";

/// The folders that a name can start at. One outside the package is known by its turn among those
/// that the build script names, wherever it lies.
pub(super) struct Places {
    pub root: PathBuf,
    /// The longest path first.
    all: Vec<(String, PathBuf)>,
}

impl Places {
    pub fn of(settings: &Settings) -> Result<Self> {
        let (environment, mut all) = (&settings.environment, Vec::new());
        for (label, variable) in [(PACKAGE, "CARGO_MANIFEST_DIR"), (OUTPUT, "OUT_DIR")] {
            let given = environment.ambient_path(variable);
            let resolved = given.as_deref().and_then(|it| paths::resolve(it).ok());
            let spellings = resolved.into_iter().chain(given);
            all.extend(spellings.map(|it| (label.to_owned(), it)));
        }
        for (number, folder) in (1..).zip(settings.dependency_headers()?) {
            all.push((format!("$DEPENDENCY_{number}"), folder));
        }

        let files = settings.files.iter().map(|(path, _)| path);
        let beside = files.chain(&settings.ptx_files).flat_map(|it| it.parent());
        let mut named = settings.folders.clone();
        named.extend(beside.map(Path::to_owned));
        for options in settings.all_options() {
            named.extend(options.includes.iter().cloned());
            let in_flags = flags::include_folders(&options.flags);
            named.extend(in_flags.into_iter().map(PathBuf::from));
        }
        let mut number = 0;
        for folder in named {
            if folder.is_absolute() && !all.iter().any(|(_, it)| folder.starts_with(it)) {
                number += 1;
                all.push((format!("$FOLDER_{number}"), folder));
            }
        }
        all.arrange_by_key(|(_, folder)| usize::MAX - folder.as_os_str().len());
        let root = environment.root()?;
        Ok(Self { root, all })
    }

    /// `None` for an absolute path that is in no place.
    pub fn name(&self, path: &Path) -> Option<String> {
        let absolute = self.root.join(paths::within(&self.root, path));
        let short = without_detours(&absolute);
        let placed = self.all.iter().find_map(|(label, folder)| {
            let rest = match label.as_str() {
                PACKAGE | OUTPUT => short.strip_prefix(folder),
                _ => absolute.strip_prefix(folder),
            };
            Some(Path::new(label).join(rest.ok()?))
        });
        let beside = || paths::route(&self.root, &short);
        let is_relative = absolute.starts_with(&self.root);
        let name = placed.or_else(|| is_relative.then(beside))?;
        let parts = name.components().filter(|it| *it != Component::CurDir);
        let parts = Vec::from_iter(parts.map(|it| it.as_os_str().to_string_lossy()));
        Some(match parts.is_empty() {
            true => PACKAGE.to_owned(),
            false => parts.join("/"),
        })
    }

    /// The name of a path in the settings, all of which have one.
    pub fn given(&self, path: &Path) -> String {
        self.name(path).unwrap_or_default()
    }

    /// Where a name leads on this machine. A relative path starts at the package.
    pub fn path(&self, name: &str) -> PathBuf {
        let (first, rest) = name.split_once('/').unwrap_or((name, "."));
        let mut places = self.all.iter().filter(|it| it.0 != PACKAGE);
        let place = places.find(|(label, _)| label == first);
        place.map_or(name.into(), |(_, it)| {
            paths::within(&self.root, &it.join(rest))
        })
    }

    /// A flag or a macro's value, with each place's path replaced by its name.
    pub fn text(&self, text: &str) -> String {
        let places = self.all.iter().filter(|(_, it)| it.parent().is_some());
        places.fold(text.to_owned(), |text, (label, folder)| {
            let folder = folder.to_string_lossy();
            relabel(&text, folder.trim_end_matches(is_separator), label)
        })
    }

    /// Whether a resolved folder holds cargo's output.
    pub fn holds_output(&self, folder: &Path) -> bool {
        let mut places = self.all.iter();
        places.any(|(label, it)| label == OUTPUT && it.starts_with(folder))
    }
}

/// Replaces `folder` where it starts a path, and not where it is part of a longer name.
fn relabel(text: &str, folder: &str, label: &str) -> String {
    let in_a_name = |c: char| c.is_alphanumeric() || "._-".contains(c);
    let (mut result, mut start) = (String::new(), 0);
    for (at, _) in text.match_indices(folder) {
        let (before, after) = (&text[..at], &text[at + folder.len()..]);
        if (before.ends_with("-I") || !before.ends_with(in_a_name)) && !after.starts_with(in_a_name)
        {
            result.extend([&text[start..at], label]);
            start = at + folder.len();
        }
    }
    match start {
        0 => text.to_owned(),
        _ => (result + &text[start..]).replace(MAIN_SEPARATOR, "/"),
    }
}

/// Whether fatbin itself wrote this file or folder, from the settings.
pub(super) fn is_generated(name: &str) -> bool {
    let below = name.strip_prefix(OUTPUT);
    below.is_some_and(|it| it == "/fatbin" || it.starts_with("/fatbin/"))
}

/// Takes out each `folder/..`, unless that folder is a link.
fn without_detours(path: &Path) -> PathBuf {
    let mut short = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir && short.file_name().is_some() && !short.is_symlink() {
            short.pop();
        } else {
            short.push(part);
        }
    }
    short
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_start_of_a_path_is_a_place() {
        let text = "-I/src/a,/src,lib/src,/src2";
        assert_eq!(relabel(text, "/src", "."), "-I./a,.,lib/src,/src2");
    }
}
