//! What the preprocessor's output depends on, and whether that is still what it was.
//!
//! The preprocessor names the files that it read, but not those that it looked for in vain or
//! passed over. So the names in every folder where it can look count too.

use super::{
    context::Context,
    kept::Text,
    recipe::Recipe,
    text::mentions::{self, Mentions},
};
use crate::{
    Result,
    engine::{Digest, Files, Key, Looks, Tree, record},
    lean::{Arrange, Gather},
    outcome::Why,
    paths,
};
use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::Path,
    sync::Arc,
};

/// One file that the compiler read, spelled as it spelled it.
#[derive(Clone)]
pub(crate) struct Input {
    pub path: String,
    /// Whether it is the user's, and not the toolkit's or the system's.
    pub own: bool,
    digest: Digest,
}

/// Why the same files need not give the same result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Doubt {
    /// Not every place where the preprocessor looks is known.
    Unfollowed,
    /// A searched folder changed while the build ran.
    Unsettled,
    Clock,
    /// The host compiler read a file that is not in the text.
    Embeds,
}

impl Doubt {
    fn why(self) -> Why {
        match self {
            Self::Unfollowed => Why::AsksForHeaders,
            Self::Unsettled => Why::HeadersMoved,
            Self::Clock => Why::ReadsTheClock,
            Self::Embeds => Why::EmbedsFiles,
        }
    }
}

/// What a unit's result depends on in the file system.
#[derive(Clone)]
pub(crate) struct Inputs {
    pub files: Vec<Input>,
    /// Files that it may have looked for, and that no listing answers for.
    pub sought: Vec<String>,
    /// Where it can have looked.
    folders: Vec<String>,
    /// Of what there was to find.
    findings: Digest,
    times: Digest,
    pub(crate) doubts: Vec<Doubt>,
    /// Whether `files` has all that were read. If not, there is a doubt too.
    pub is_complete: bool,
    /// What the preprocessor made of them, for an image.
    pub text: Option<Text>,
}

record!(Input: path, own, digest);
record!(enum Doubt: Unfollowed, Unsettled, Clock, Embeds);
record!(Inputs: files, sought, folders, findings, times, doubts, is_complete, text);

impl Recipe {
    /// Those of the macros that come from outside the source.
    pub(crate) fn mentions(&self) -> Mentions {
        Mentions::of(self.macros.as_bytes())
    }
}

impl Inputs {
    /// Records the files that were `read`, each with whether it is the user's own, and those
    /// `embedded`. `None` if one has changed since the build began: the steps may then disagree.
    pub(crate) fn record(
        context: &Context<'_>,
        recipe: &Recipe,
        read: BTreeMap<String, bool>,
        embedded: &[String],
    ) -> Result<Option<Self>> {
        let (files, mut doubts) = (&context.files, Vec::new());
        let mut search = recipe.search.iter().cloned().gather::<BTreeSet<_>>();
        search.extend(context.toolchain.search.iter().flatten().cloned());
        let beside = read.keys().map(|path| folder_of(path).to_owned());
        let folders = beside.chain(search.iter().cloned()).gather::<BTreeSet<_>>();
        let folders = Vec::from_iter(folders);
        let trees = trees(files, &folders);
        let mut followed = trees.is_some() && context.toolchain.search.is_some();
        let trees = trees.unwrap_or_default();

        let (mut inputs, mut mentions) = (Vec::new(), Vec::new());
        mentions.push((".", Arc::new(recipe.mentions())));
        for (path, &own) in &read {
            // The digest first: only a file that is unchanged after it was taken is as compiled.
            let digest = files.digest(path);
            if files.changed(path) {
                return Ok(None);
            }
            // A line marker in the source itself can name any file.
            let Some(digest) = digest else {
                followed = false;
                continue;
            };
            if own {
                mentions.push((folder_of(path), context.mentions(path)?));
            }
            let path = path.clone();
            inputs.push(Input { path, own, digest });
        }
        let outputs = trees.iter().flat_map(|tree| &tree.outputs);
        let outputs = Vec::from_iter(outputs.map(|(name, _)| name.as_str()));
        followed &= !mentions
            .iter()
            .any(|(_, it)| it.embeds || it.builds_an_unlisted_name(&outputs));
        let sought = sought(context, &mentions, &search, &folders, &outputs, &inputs);
        let twins = twins(context, &inputs, &trees, &sought);
        let read = inputs.len();
        inputs.extend(twins);
        inputs.extend(embedded.iter().filter_map(|path| {
            let (path, digest) = (path.clone(), files.digest(path)?);
            Some(Input {
                path,
                own: true,
                digest,
            })
        }));

        let mut recorded = Self {
            times: times(context, inputs.iter().map(|it| &it.path)),
            files: inputs,
            sought,
            folders,
            findings: Digest::of(&[]),
            doubts: Vec::new(),
            is_complete: true,
            text: None,
        };
        recorded.findings = recorded.find(context).unwrap_or(recorded.findings);
        let unmarked = recorded.files[read..].iter().map(|it| &it.path);
        if recorded
            .folders
            .iter()
            .chain(unmarked)
            .any(|it| files.changed(it))
        {
            return Ok(None);
        }
        doubts.extend((!followed).then_some(Doubt::Unfollowed));
        if trees.iter().any(|tree| files.may_have_changed(tree))
            || recorded.folders.iter().any(|it| files.may_have_moved(it))
            || recorded.sought.iter().any(|it| files.changed(it))
        {
            doubts.push(Doubt::Unsettled);
        }
        Ok(Some(Self { doubts, ..recorded }))
    }

    /// Why a result that was made from these may no longer hold.
    pub(crate) fn objection(&self, context: &Context<'_>, records_lines: bool) -> Option<Why> {
        let differs = |it: &&Input| context.files.digest(&it.path) != Some(it.digest);
        if let Some(file) = self.files.iter().find(differs) {
            return Some(Why::FileChanged(file.path.clone()));
        }
        if let Some(doubt) = self.doubts.last() {
            return Some(doubt.why());
        }
        if self.find(context) != Some(self.findings) {
            return Some(Why::HeadersMoved);
        }
        (records_lines && times(context, self.files.iter().map(|it| &it.path)) != self.times)
            .then_some(Why::FileTouched)
    }

    /// All that decides which files a search finds, and which of them it passes over.
    fn find(&self, context: &Context<'_>) -> Option<Digest> {
        let files = &context.files;
        // gcc names a system header by its resolved path, so where a folder leads counts.
        let is_absolute = |path: &str| Path::new(path).is_absolute();
        let movable = !self.files.iter().any(|it| it.own && is_absolute(&it.path));
        let mut key = Key::new("findings");
        for folder in &self.folders {
            key = match files.folder(folder) {
                Some(resolved) if movable && !is_absolute(folder) => {
                    key.path(&paths::route(&context.root, &resolved).join("."))
                }
                Some(resolved) => key.path(&resolved),
                None => key.part(""),
            };
        }
        let exists = |path: &String| files.identity(path).is_some_and(|it| it.is_file);
        let mut copies = HashMap::<Digest, Vec<&str>>::new();
        let mut alike = Vec::new();
        for file in &self.files {
            let looks = |path| files.metadata(path).map(|it| Looks::of(&it));
            let earlier = copies.entry(file.digest).or_default();
            alike.extend(
                earlier
                    .iter()
                    .map(|it| u8::from(looks(it) == looks(&file.path))),
            );
            earlier.push(&file.path);
        }
        let key = key
            .parts(trees(files, &self.folders)?.iter().map(|tree| tree.digest))
            .part(Vec::from_iter(self.sought.iter().map(exists).map(u8::from)))
            .part(alike);
        Some(key.finish())
    }
}

/// The fewest listings that cover `folders`. `None` if one cannot be made.
fn trees(files: &Files, folders: &[String]) -> Option<Vec<Arc<Tree>>> {
    let mut resolved = Vec::from_iter(folders.iter().filter_map(|it| files.folder(it)));
    resolved.arrange_by_key(|folder| folder.as_os_str().len());
    let mut trees = Vec::<(Arc<Path>, Arc<Tree>)>::new();
    for folder in resolved {
        if !trees
            .iter()
            .any(|(_, tree)| tree.folders.contains(&*folder))
        {
            trees.push((folder.clone(), files.tree(&folder)?));
        }
    }
    // In an order that does not depend on where the package lies.
    let mut trees = Vec::from_iter(trees.into_iter().map(|(_, tree)| tree));
    trees.arrange_by_key(|tree| tree.digest.0);
    Some(trees)
}

/// Where the mentioned names that leave the listings would be. In a folder that cargo cannot
/// watch as a whole, every name counts.
fn sought(
    context: &Context<'_>,
    mentions: &[(&str, Arc<Mentions>)],
    search: &BTreeSet<String>,
    folders: &[String],
    outputs: &[&str],
    inputs: &[Input],
) -> Vec<String> {
    let is_unwatched = |folder: &&String| {
        let resolved = context.files.folder(folder);
        !context.toolchain.provides(folder, true)
            && resolved.is_some_and(|it| !context.can_watch(&it))
    };
    let unwatched = Vec::from_iter(folders.iter().filter(is_unwatched).map(String::as_str));
    // A forced header is first looked for in the root.
    let mut sought = context.toolchain.forced.clone();
    let mut seek = |name: &str, places: &mut dyn Iterator<Item = &str>, always: bool| {
        if name.starts_with('/') {
            sought.insert(name.to_owned());
        } else if always || mentions::leaves_listings(name, outputs) {
            sought.extend(places.map(|folder| format!("{folder}/{name}")));
        } else {
            sought.extend(unwatched.iter().map(|folder| format!("{folder}/{name}")));
        }
    };
    for (beside, mentions) in mentions {
        for name in &mentions.here {
            let mut places = search.iter().map(String::as_str).chain([*beside]);
            seek(name, &mut places, mentions.embeds);
        }
        for name in &mentions.anywhere {
            seek(
                name,
                &mut folders.iter().map(String::as_str),
                mentions.embeds,
            );
        }
    }
    for input in inputs {
        seek(
            &paths::name(Path::new(&input.path)),
            &mut [].into_iter(),
            false,
        );
    }
    let sought = sought.into_iter();
    Vec::from_iter(sought.filter(|path| !path.contains(char::is_control)))
}

/// gcc passes over a `#pragma once` header with the size, time and content of one that it has
/// read, and leaves no marker. An edit would end the likeness, so all such files count as read.
fn twins(
    context: &Context<'_>,
    inputs: &[Input],
    trees: &[Arc<Tree>],
    sought: &[String],
) -> Vec<Input> {
    let files = &context.files;
    let outside = sought.iter().filter_map(|path| {
        let metadata = files.metadata(path).filter(|it| it.is_file())?;
        Some((Looks::of(&metadata), context.root.join(path)))
    });
    let outside = Vec::from_iter(outside);
    let mut twins = BTreeMap::new();
    for input in inputs {
        let Some(metadata) = files.metadata(&input.path).filter(|it| it.len() > 0) else {
            continue;
        };
        let listed = trees.iter().flat_map(|tree| tree.lookalikes(&metadata));
        let outside = outside.iter().filter(|it| it.0 == Looks::of(&metadata));
        for other in listed.chain(outside.map(|(_, path)| path)) {
            let path = paths::within(&context.root, other);
            let path = path.to_string_lossy().into_owned();
            let is_itself = || {
                files.identity(&path) == files.identity(&input.path)
                    && other.canonicalize().ok()
                        == context.root.join(&input.path).canonicalize().ok()
            };
            if !is_itself() && files.digest(&path) == Some(input.digest) {
                let own = !context.toolchain.provides(&path, true);
                twins.insert(
                    path.clone(),
                    Input {
                        path,
                        own,
                        ..*input
                    },
                );
            }
        }
    }
    twins.into_values().collect()
}

/// The files' sizes and modification times, which ptxas writes into line information, and their
/// content, which it can quote.
pub(crate) fn times<'a>(context: &Context<'_>, paths: impl Iterator<Item = &'a String>) -> Digest {
    let stamp = |key: Key, path: &String| {
        let key = key.stamp(&context.root.join(path));
        key.parts(context.files.digest(path))
    };
    paths.fold(Key::new("times"), stamp).finish()
}

pub(crate) fn folder_of(path: &str) -> &str {
    match path.rsplit_once(std::path::is_separator) {
        Some(("", _)) => &path[..1],
        Some((folder, _)) => folder,
        None => ".",
    }
}
