//! The preprocessed text that an image was compiled from, for the step that describes its kernels.

use super::{
    context::Context,
    invocation::Invocation,
    outline::Outline,
    recipe::Recipe,
    text::{comments::Lines, preprocessed::Preprocessed},
    workshop::Workshop,
};
use crate::{
    Result,
    engine::{Digest, record},
    lines::{Places, Runs},
    paths,
};
use fatbin_arch::Arch;
use std::{collections::HashMap, fs, path::PathBuf};

/// Identifies a text. The text itself is large, so it is kept only until the build ends.
#[derive(Clone)]
pub(crate) struct Text {
    pub whole: Digest,
    /// Of what is left without the kernels' bodies.
    pub declarations: Digest,
    /// The doc comment of each kernel's definition, in order. No digest covers these.
    pub comments: Vec<String>,
    /// Of the lines that are left. No digest covers these either.
    pub places: Places,
}
record!(Text: whole, declarations, comments, places);
record!(Places: files, positions);
record!(Runs: 0);

impl Text {
    pub fn keep(context: &Context<'_>, recipe: &Recipe, text: &Preprocessed) -> Result<Self> {
        let outline = Outline::of(context, recipe, &text.bytes);
        let mut sources = HashMap::new();
        let comments = outline.starts.iter().map(|&start| {
            let (file, line) = text.place_of_byte(start)?;
            // A `#line` can name a file whose edits nobody would notice.
            (file == recipe.name || text.files.contains_key(file)).then_some(())?;
            let read = || Lines::of(&fs::read(context.root.join(file)).unwrap_or_default());
            Some(
                sources
                    .entry(file)
                    .or_insert_with(read)
                    .comment_before(line),
            )
        });
        let kept = Self {
            whole: text.digest(false),
            declarations: outline.digest(),
            places: outline.places(),
            comments: comments.map(Option::unwrap_or_default).collect(),
        };
        paths::write(&kept.file(context), &text.bytes).map(|()| kept)
    }

    fn file(&self, context: &Context<'_>) -> PathBuf {
        context
            .scratch
            .0
            .join(format!("{:.16}.ii", self.whole.to_string()))
    }

    /// Preprocesses again if the image came from the cache. `None` if that gives another text.
    pub fn load(
        &self,
        workshop: &Workshop<'_>,
        recipe: &Recipe,
        arch: Arch,
    ) -> Result<Option<Vec<u8>>> {
        let file = self.file(workshop.context);
        if file.is_file() {
            return paths::read(&file).map(Some);
        }
        let invocation = Invocation::image(workshop.context, recipe, arch);
        let (text, _) = invocation.preprocess(workshop)?;
        Ok((text.digest(false) == self.whole).then_some(text.bytes))
    }
}
