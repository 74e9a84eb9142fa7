//! One compile of a source, for an image or an object. It stops early if the cache knows the same
//! files, or the same preprocessed text.

use super::{
    job::{Account, Job, Lookup, Read, Task},
    records::{Answer, Conditional, History},
};
use crate::{
    Result,
    config::Language,
    engine::{Demand, Digest, Key, Record, Stored},
    lean::Gather,
    nvcc::{
        Context, Doubt, Inputs, Invocation, Preprocessed, Recipe, Text, Workshop, diagnostics,
        inputs,
    },
    outcome::{Step, Why, Work},
};
use std::{
    panic, thread,
    time::{Duration, Instant},
};

/// Reserved for a unit that has never run. One that needs more and is killed runs again alone.
const GUESSED_MEMORY: u64 = 2 << 30;

/// A unit's product.
pub(crate) struct Compiled<P> {
    pub product: Stored<P>,
    /// For an image of C++, the text that it was compiled from.
    pub text: Option<Text>,
}

impl<P> From<Stored<P>> for Compiled<P> {
    fn from(product: Stored<P>) -> Self {
        Self {
            product,
            text: None,
        }
    }
}

/// What the compiler has just made.
pub(super) struct Fresh<P> {
    pub answer: Answer<P>,
    pub work: Work,
    /// Whether it would be different if the source lay elsewhere.
    pub tells_its_place: bool,
    /// The files that the host compiler read apart from the text. `None` if there may be some,
    /// and it cannot be asked.
    pub embedded: Option<Vec<String>>,
}

/// Runs the compiler. It is given the text, if the preprocessor was asked a moment ago.
type Compile<P> =
    dyn Fn(&Unit<'_>, &Workshop<'_>, Option<&Preprocessed>) -> Result<Fresh<P>> + Sync;

pub(super) struct Unit<'a> {
    pub invocation: Invocation<'a>,
    recipe: &'a Recipe,
    step: Step,
    pub records_lines: bool,
    /// Set for an image that is compiled from its text, if that is at hand: the source's full path.
    pub origin: Option<String>,
    /// What decides the product apart from the text.
    compiler: Key,
    settings: Digest,
    source: Digest,
    /// Where the source is, for a product that tells.
    place: Digest,
    history: Option<History>,
}

impl<'a> Unit<'a> {
    pub fn new(context: &Context<'_>, invocation: Invocation<'a>, step: Step) -> Self {
        let (recipe, flags) = (invocation.recipe, &invocation.flags);
        let records_lines = invocation.records_lines(context);
        let settings = Key::new("settings")
            .parts(flags)
            .part(&recipe.name)
            .part(step.to_string());
        // A cut is our own code's work, not the compiler's.
        let settings = match step {
            Step::Cut(_) => settings.part(env!("FATBIN_BUILD_SOURCES")),
            _ => settings,
        };
        let place = Key::new("place").path(&context.root.join(&recipe.input));
        let is_staged =
            matches!(step, Step::Image(_)) && !records_lines && context.wrapper.is_none();
        let mut unit = Self {
            origin: is_staged.then(|| invocation.origin(context)).flatten(),
            recipe,
            step,
            invocation,
            records_lines,
            compiler: settings.clone().part(context.toolchain.identity),
            settings: settings
                .part(recipe.text_settings)
                .parts(context.toolchain.search.iter().flatten())
                .finish(),
            source: context
                .files
                .digest(&recipe.name)
                .unwrap_or(Digest::of(&[])),
            place: if records_lines {
                place.path(&context.root)
            } else {
                place
            }
            .finish(),
            history: None,
        };
        unit.history = context.cache.get(unit.history_key(context));
        unit
    }

    pub fn task<P: Record + 'a>(self, compile: Box<Compile<P>>) -> Task<'a, Compiled<P>> {
        Box::new(Compiling {
            unit: self,
            compile,
        })
    }

    fn history_key(&self, context: &Context<'_>) -> Digest {
        Key::new("history")
            .path(&context.root.join(&self.recipe.name))
            .part(self.recipe.variant.label())
            .part(self.step.to_string())
            .finish()
    }

    /// The key of a product that is the same wherever the source lies, then of one that is not.
    fn anywhere_and_here(&self, key: Key) -> [Digest; 2] {
        [key.finish(), key.part(self.place).finish()]
    }

    fn files_keys(&self) -> [Digest; 2] {
        self.anywhere_and_here(
            self.compiler
                .clone()
                .part("files")
                .part(self.settings)
                .part(self.source),
        )
    }

    fn text_keys(&self, context: &Context<'_>, text: &Preprocessed) -> [Digest; 2] {
        let key = self
            .compiler
            .clone()
            .part("text")
            .part(text.digest(self.records_lines || self.gives_the_text()));
        let read = self.files_behind(context, text).map(|(path, _)| path);
        self.anywhere_and_here(key.parts(self.records_lines.then(|| inputs::times(context, read))))
    }

    /// Each with whether it is the user's own. The files that we generate are covered by the settings.
    fn files_behind<'t>(
        &'t self,
        context: &'t Context<'_>,
        text: &'t Preprocessed,
    ) -> impl Iterator<Item = (&'t String, bool)> {
        let generated = context.generated.to_string_lossy();
        let headers = text
            .files
            .iter()
            .filter(move |(path, _)| !path.contains(&*generated));
        let headers =
            headers.map(|(path, system)| (path, !context.toolchain.provides(path, *system)));
        headers.chain([(&self.recipe.name, true)])
    }

    /// Of all that can decide what is made of `text`.
    pub fn key_here(&self, context: &Context<'_>, text: &Preprocessed) -> Digest {
        self.text_keys(context, text)[1]
    }

    pub fn ptx_key(&self, ptx: &[u8]) -> Digest {
        self.compiler.clone().part("ptx").part(ptx).finish()
    }

    fn demand(&self, context: &Context<'_>) -> Demand {
        let width = if self.step == Step::Object {
            self.recipe.images.archs().len()
        } else {
            1
        };
        let Some(history) = &self.history else {
            let bytes = context
                .root
                .join(&self.recipe.name)
                .metadata()
                .map_or(0, |it| it.len());
            return Demand {
                time: Duration::from_micros(bytes * 200 * width as u64),
                memory: GUESSED_MEMORY,
                width,
            };
        };
        Demand {
            time: Duration::from_millis(history.milliseconds),
            memory: history.memory + history.memory / 4,
            width,
        }
    }

    fn why_unknown(&self, context: &Context<'_>) -> Why {
        match &self.history {
            Some(last) if last.toolchain != context.toolchain.tools => Why::ToolchainChanged,
            Some(last) if last.source != self.source => Why::FileChanged(self.recipe.name.clone()),
            Some(last) if last.settings != self.settings => Why::SettingsChanged,
            _ => Why::NotCached,
        }
    }

    fn gives_the_text(&self) -> bool {
        matches!(self.step, Step::Cut(_))
    }

    /// A first build goes straight to the compiler, which leaves its preprocessed text behind.
    fn may_have_seen_the_text(&self, context: &Context<'_>) -> bool {
        self.history.is_some()
            || self.gives_the_text()
            || context.wrapper.is_some()
            || self.recipe.language != Language::Cuda
            || self
                .files_keys()
                .into_iter()
                .any(|key| context.cache.get::<Conditional>(key).is_some())
    }

    /// Records the files behind `text` and those `embedded`, if none has changed since the build
    /// began.
    fn inputs(
        &self,
        context: &Context<'_>,
        text: &Preprocessed,
        embedded: Option<&[String]>,
    ) -> Result<Read> {
        let read = self
            .files_behind(context, text)
            .map(|(path, own)| (path.clone(), own))
            .gather();
        // This reads the sources, so it comes before the check that they have not changed.
        let is_image = matches!(self.step, Step::Image(_) | Step::Cut(_));
        let kept = is_image.then(|| Text::keep(context, self.recipe, text));
        let recorded = Inputs::record(context, self.recipe, read, embedded.unwrap_or_default())?;
        let Some(mut inputs) = recorded else {
            return Ok(Read::Unknown);
        };
        inputs.text = kept.transpose()?;
        inputs
            .doubts
            .extend(text.holds_the_time().then_some(Doubt::Clock));
        inputs.doubts.extend(
            embedded
                .is_none_or(|it| !it.is_empty())
                .then_some(Doubt::Embeds),
        );
        inputs.is_complete = embedded.is_some();
        Ok(Read::Files(Box::new(inputs)))
    }

    /// Compiles, and stores the answer under the text that it was made from. Also returns whether
    /// it holds only for this place.
    fn build<P: Record>(
        &self,
        compile: &Compile<P>,
        workshop: &Workshop<'_>,
        earlier: Option<(Preprocessed, String)>,
    ) -> Result<(bool, Answer<P>, Read, Work)> {
        let (context, (earlier, said)) = (workshop.context, earlier.unzip());
        let run = || {
            compile(self, workshop, earlier.as_ref())
                .map_err(|error| self.invocation.explain(workshop, error))
        };
        let takes_the_text = self.origin.is_some() || self.gives_the_text();
        let (mut compiled, read) = match earlier.as_ref().filter(|_| takes_the_text) {
            // The compiler reads none of the files then, so they can be recorded meanwhile.
            Some(text) => thread::scope(|scope| {
                let read = scope.spawn(|| self.inputs(context, text, Some(&[])));
                let compiled = run();
                // A file that would be misread explains the compiler's error.
                let read = read.join().unwrap_or_else(|it| panic::resume_unwind(it))?;
                Result::Ok((compiled?, Some(read)))
            })?,
            None => (run()?, None),
        };
        let took_the_text = read.is_some();
        // Plain nvcc keeps the very text that it compiled. Any other was made apart from the
        // compile, and stands for it only if nothing moved in between.
        let is_kept = context.wrapper.is_none() && self.recipe.language == Language::Cuda;
        let text = match earlier.filter(|_| took_the_text || !is_kept) {
            Some(text) => text,
            None => self.invocation.kept_text(workshop)?,
        };
        let read = match read {
            Some(read) => read,
            None => self.inputs(context, &text, compiled.embedded.as_deref())?,
        };
        let here = self.records_lines || compiled.tells_its_place;
        let is_harmless = |doubt: &Doubt| match doubt {
            Doubt::Unfollowed => true,
            Doubt::Unsettled | Doubt::Clock => is_kept,
            Doubt::Embeds => false,
        };
        if matches!(&read, Read::Files(inputs) if inputs.doubts.iter().all(is_harmless)) {
            let key = self.text_keys(context, &text)[usize::from(here)];
            compiled.answer.product.store(&context.cache);
            compiled.answer.store_for_text(&context.cache, key, &text);
        }
        if let Some(said) = said.filter(|_| took_the_text) {
            let warnings = &mut compiled.answer.warnings;
            warnings.splice(..0, diagnostics::messages(&said));
        }
        Ok((here, compiled.answer, read, compiled.work))
    }

    fn remember(&self, workshop: &Workshop<'_>, time: Duration, work: Work) {
        let context = workshop.context;
        let time = time.as_millis() as u64;
        // A short cut says nothing about what the whole compile costs.
        let (milliseconds, memory) = match &self.history {
            Some(last) if work != Work::Built => (last.milliseconds, last.memory),
            _ if context.wrapper.is_some() || work != Work::Built => (time, GUESSED_MEMORY),
            _ => (
                time * workshop.grant.slots as u64,
                workshop.peak_memory.get(),
            ),
        };
        let toolchain = context.toolchain.tools;
        let history = History {
            milliseconds,
            memory,
            toolchain,
            settings: self.settings,
            source: self.source,
        };
        context.cache.put(self.history_key(context), &history);
    }
}

struct Compiling<'a, P> {
    unit: Unit<'a>,
    compile: Box<Compile<P>>,
}

impl<P: Record> Job<Compiled<P>> for Compiling<'_, P> {
    fn subject(&self) -> (&str, Step) {
        (&self.unit.recipe.title, self.unit.step)
    }

    fn look_up(&self, context: &Context<'_>) -> Lookup<Compiled<P>> {
        let unit = &self.unit;
        let mut why = unit.why_unknown(context);
        for known in unit
            .files_keys()
            .into_iter()
            .filter_map(|key| context.cache.get::<Conditional>(key))
        {
            if let Some(objection) = known.inputs.objection(context, unit.records_lines) {
                why = objection;
            } else if let Some(Answer { product, warnings }) = known.answer.load(context) {
                let (text, read) = (
                    known.inputs.text.clone(),
                    Read::Files(Box::new(known.inputs)),
                );
                let account = Account::new(warnings, Work::Reused, read);
                return Lookup::Hit(Compiled { product, text }, account);
            }
        }
        Lookup::Miss(why, unit.demand(context))
    }

    fn make(&self, workshop: &Workshop<'_>) -> Result<(Compiled<P>, Account)> {
        let (context, started) = (workshop.context, Instant::now());
        let (unit, cache) = (&self.unit, &context.cache);
        let earlier = unit
            .may_have_seen_the_text(context)
            .then(|| unit.invocation.preprocess(workshop))
            .transpose();
        let earlier = earlier.map_err(|error| unit.invocation.explain(workshop, error))?;
        let known = earlier.as_ref().and_then(|(text, said)| {
            let load = |(here, key)| Some((here, Answer::load_for_text(context, key, text)?));
            let (here, mut answer) = [false, true]
                .into_iter()
                .zip(unit.text_keys(context, text))
                .find_map(load)?;
            answer.warnings.splice(..0, diagnostics::messages(said));
            Some((here, answer, unit.inputs(context, text, Some(&[]))))
        });
        let (here, answer, read, work) = match known {
            Some((here, answer, read)) => (here, answer, read?, Work::Preprocessed),
            None => unit.build(&*self.compile, workshop, earlier)?,
        };
        let mut text = None;
        if let Read::Files(inputs) = &read {
            text.clone_from(&inputs.text);
            answer.store_for_inputs(cache, unit.files_keys()[usize::from(here)], inputs);
            unit.remember(workshop, started.elapsed(), work);
        }
        let Answer { product, warnings } = answer;
        Ok((
            Compiled { product, text },
            Account::new(warnings, work, read),
        ))
    }
}
