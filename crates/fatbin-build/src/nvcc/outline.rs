//! A text without its kernels' bodies, and where its lines come from.

use super::{
    context::Context,
    recipe::Recipe,
    text::{
        declarations::{self, Bodies},
        preprocessed::{Preprocessed, unescape},
    },
};
use crate::{
    engine::Digest,
    lean::Arrange,
    lines::{Places, Runs, position},
    paths, scan,
};
use std::{
    collections::HashMap,
    path::{Component, Path},
};

pub(crate) struct Outline<'a> {
    context: &'a Context<'a>,
    recipe: &'a Recipe,
    text: Preprocessed,
    /// Where each kernel's definition starts in the original.
    pub(super) starts: Vec<usize>,
}

impl<'a> Outline<'a> {
    pub fn of(context: &'a Context<'a>, recipe: &'a Recipe, text: &[u8]) -> Self {
        let emptied = declarations::rewrite(text, |_| String::new(), "", Bodies::Emptied);
        Self {
            context,
            recipe,
            text: Preprocessed::read(emptied.text),
            starts: emptied.starts,
        }
    }

    pub(super) fn digest(&self) -> Digest {
        self.text.digest(false)
    }

    pub(super) fn places(&self) -> Places {
        let mut places = Places::default();
        let runs = self.runs(&mut |file| {
            places.files.push(self.shown(file));
            Some(places.files.len() as u64 - 1)
        });
        runs.into_iter().for_each(|run| places.positions.push(run));
        places
    }

    /// From each position in the debug information of `ptx`, which was compiled from this text, to
    /// the index of that line of code.
    pub fn indices(&self, ptx: &[u8]) -> Runs {
        const DIRECTIVE: &[u8] = b"\t.file\t";
        let files = Vec::from_iter(scan::find_all(ptx, DIRECTIVE).filter_map(|at| {
            let line = ptx[at + DIRECTIVE.len()..]
                .split(|&it| it == b'\n')
                .next()?;
            let (number, rest) = str::from_utf8(line).ok()?.split_once(" \"")?;
            Some((
                unescape(rest.rsplit_once('"')?.0.as_bytes()),
                number.parse().ok()?,
            ))
        }));
        let root = &self.context.root;
        let mut runs = self.runs(&mut |file| {
            let found = files.iter().find(|it| root.join(&it.0) == root.join(file));
            found.map(|it| it.1)
        });
        runs.arrange_by_key(|run| run[1]);
        let mut indices = Runs::default();
        for [index, position, count] in runs {
            indices.push([position, index, count]);
        }
        indices
    }

    /// The index, position and length of each stretch in those of the user's files that get a `number`.
    fn runs(&self, number: &mut dyn FnMut(&str) -> Option<u64>) -> Vec<[u64; 3]> {
        let (mut numbers, mut last, mut runs) = (HashMap::new(), ("", None), Vec::new());
        for (indices, file, line) in self.text.stretches() {
            if file != last.0 {
                let find = || self.is_the_users(file).then(|| number(file)).flatten();
                last = (file, *numbers.entry(file).or_insert_with(find));
            }
            if let Some(file) = last.1 {
                runs.push([
                    indices.start,
                    position(file, line),
                    indices.end - indices.start,
                ]);
            }
        }
        runs
    }

    fn is_the_users(&self, file: &str) -> bool {
        let Context {
            toolchain,
            generated,
            ..
        } = self.context;
        let is_own = |&system: &bool| {
            !toolchain.provides(file, system) && !file.contains(&*generated.to_string_lossy())
        };
        file == self.recipe.name || self.text.files.get(file).is_some_and(is_own)
    }

    /// The way from the package. A file whose folder differs between machines has only its name.
    fn shown(&self, file: &str) -> String {
        let Context {
            root,
            includes,
            environment,
            ..
        } = self.context;
        let (path, full) = (paths::within(root, Path::new(file)), root.join(file));
        let out = environment.ambient_path("OUT_DIR");
        if path.has_root() || includes.iter().chain(&out).any(|it| full.starts_with(it)) {
            return paths::name(&path);
        }
        let mut parts = Vec::new();
        for part in path.components() {
            match parts.last() {
                Some(last) if part == Component::ParentDir && last != ".." => drop(parts.pop()),
                _ => parts.push(part.as_os_str().to_string_lossy()),
            }
        }
        parts.join("/")
    }
}
