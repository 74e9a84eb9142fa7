//! The preprocessed text that an image was compiled from, for the step that describes its kernels.

use super::{
    context::Context,
    invocation::Invocation,
    recipe::Recipe,
    text::{
        declarations::{self, Bodies},
        preprocessed::Preprocessed,
    },
    workshop::Workshop,
};
use crate::{
    Result,
    engine::{Digest, record},
    paths,
};
use fatbin_arch::Arch;
use std::path::PathBuf;

/// Identifies a text. The text itself is large, so it is kept only until the build ends.
#[derive(Clone, Copy)]
pub(crate) struct Text {
    pub whole: Digest,
    /// Of what is left without the kernels' bodies.
    pub declarations: Digest,
}
record!(Text: whole, declarations);

impl Text {
    pub fn keep(context: &Context<'_>, text: &Preprocessed) -> Result<Self> {
        let emptied = declarations::rewrite(&text.bytes, "", "", Bodies::Emptied);
        let kept = Self {
            whole: text.digest(false),
            declarations: Preprocessed::read(emptied).digest(false),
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
