//! The files and folders whose change must run the build script again.

use crate::{compile::folder_of, paths, session::Session};
use std::{collections::BTreeSet, path::PathBuf};

/// Files for edits; folders for a new source, or a new header that would be found first.
pub(super) fn paths(session: &Session<'_>) -> BTreeSet<PathBuf> {
    let (build, context) = (session.build, session.context);
    let read = session.read.iter().map(|(path, _)| PathBuf::from(path));
    let files = read.chain(context.toolchain.programs.iter().cloned());

    let beside_own = session
        .read
        .iter()
        .filter(|(_, own)| *own)
        .map(|(path, _)| folder_of(path));
    // The package's root changes with every commit, so it is watched only when it was added.
    let incidental = beside_own
        .chain(session.searched.iter().map(String::as_str))
        .map(PathBuf::from);
    let incidental = incidental.filter(|folder| {
        paths::resolve(&context.root.join(folder)).is_ok_and(|it| !context.root.starts_with(it))
    });

    // Cargo would run the script for ever over a path that is missing, or that a build writes to.
    let is_still = |path: &PathBuf| {
        paths::resolve(path)
            .is_ok_and(|it| !it.starts_with(&session.out) && !session.out.starts_with(it))
    };
    let all = files.chain(incidental).chain(build.folders.iter().cloned());
    all.map(|path| context.root.join(path))
        .filter(is_still)
        .collect()
}
