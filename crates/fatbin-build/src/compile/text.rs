//! The preprocessed text that an image was compiled from, for the step that describes its kernels.

use super::{
    Context, Recipe, Unit, Workshop,
    declarations::{self, Bodies},
    preprocessed::Preprocessed,
};
use crate::{
    Result, Step,
    cache::{Reader, Writer},
    digest::Digest,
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

impl Text {
    pub(super) fn keep(context: &Context<'_>, text: &Preprocessed) -> Result<Self> {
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
        let unit = Unit::new(workshop.context, recipe, Step::Image(arch));
        let (text, _) = unit.preprocess(workshop)?;
        Ok((text.digest(false) == self.whole).then_some(text.bytes))
    }

    pub(super) fn write(&self, writer: Writer) -> Writer {
        writer.bytes(self.whole).bytes(self.declarations)
    }

    pub(super) fn read(reader: &mut Reader<'_>) -> Option<Self> {
        Some(Self {
            whole: reader.digest()?,
            declarations: reader.digest()?,
        })
    }
}
