//! Asks the compiler what an image's kernels take and what its variables hold.
//!
//! The text that the image was compiled from is compiled again, with `-G` and without the kernels'
//! bodies, until the answers raise no further question.

use super::{
    image::Code,
    job::{Account, Job, Lookup, Read, Task},
    unit::Compiled,
};
use crate::{
    ErrorKind, Result,
    bindings::{Description, Dialect, Questions, Reach, Section},
    config::flags,
    engine::{Demand, Digest, Key, Stored, record},
    error,
    nvcc::{Bodies, Context, Outline, Recipe, Text, Workshop, declarations},
    outcome::{Step, Why, Work},
    plan::gencode,
};
use fatbin_arch::{Arch, Image};
use std::time::Duration;

/// Without the two for cicc, the front end discards a struct that device code only points to.
/// The last lets a `constexpr` constructor of the host give a default.
const FLAGS: [&str; 6] = [
    "-ptx",
    "-w",
    "-G",
    "-Xcicc",
    "--no_remove_unneeded_entities",
    "--expt-relaxed-constexpr",
];

/// A round follows pointers one template further, and a template can point to new ones for ever.
const MOST_ROUNDS: usize = 8;

record!(Description: sections, indices);
record!(Questions: insides, variables, placed);
record!(Section: name, bytes);

/// `None` if the source no longer gives the image's text.
type Output = Option<Stored<Description>>;

/// `None` for an image that was not compiled from C++.
pub(crate) fn task<'a>(
    context: &Context<'_>,
    recipe: &'a Recipe,
    arch: Arch,
    image: &'a Compiled<Code>,
) -> Option<Task<'a, Output>> {
    let flags = flags::for_describing(&recipe.flags);
    let compiler = Key::new("signatures")
        .part(env!("FATBIN_BUILD_SOURCES"))
        .part(context.toolchain.identity)
        .part(arch.to_string())
        .parts(FLAGS)
        .parts(&flags);
    Some(Box::new(Asking {
        recipe,
        arch,
        image: &image.product,
        text: image.text.as_ref()?,
        flags,
        compiler,
    }))
}

struct Asking<'a> {
    recipe: &'a Recipe,
    arch: Arch,
    image: &'a Stored<Code>,
    text: &'a Text,
    flags: Vec<String>,
    compiler: Key,
}

impl Asking<'_> {
    /// Of a description that was found to cover this image.
    fn checked_key(&self) -> Digest {
        let key = self.compiler.clone().part(self.text.declarations);
        key.part(self.image.digest).finish()
    }

    fn key(&self, bodies: Bodies) -> Digest {
        let text = match bodies {
            Bodies::Emptied => self.text.declarations,
            Bodies::Kept => self.text.whole,
        };
        let key = self.compiler.clone().part(format!("{bodies:?}"));
        key.part(text).finish()
    }

    fn doing(&self) -> String {
        let name = &self.recipe.title;
        format!("read the signatures of {name} for sm_{}", self.arch)
    }

    fn describe(
        &self,
        workshop: &Workshop<'_>,
        text: &[u8],
        bodies: Bodies,
    ) -> Result<Description> {
        let outline = Outline::of(workshop.context, self.recipe, text);
        let text = declarations::rewrite(text, Questions::about_kernel, Questions::UNNAMED, bodies);
        let ask = |instantiates, constructs| {
            self.question(
                workshop,
                (&text.text, &outline),
                bodies,
                Reach {
                    instantiates,
                    constructs,
                },
            )
        };
        // Only with the bodies are all the templates that a kernel needs instantiated unasked.
        let modest: &[_] = match bodies {
            Bodies::Emptied => &[(true, false)],
            Bodies::Kept => &[(false, true), (false, false)],
        };
        modest.iter().fold(
            ask(true, true),
            |result, &(instantiates, constructs)| match result {
                Err(error) if error.kind() == ErrorKind::Compile => ask(instantiates, constructs),
                result => result,
            },
        )
    }

    fn question(
        &self,
        workshop: &Workshop<'_>,
        (text, outline): (&[u8], &Outline<'_>),
        bodies: Bodies,
        reach: Reach,
    ) -> Result<Description> {
        let dialect = match workshop.context.platform.is_msvc() {
            true => Dialect::Msvc,
            false => Dialect::Gnu,
        };
        let ask = |questions: &Questions| {
            let asked = questions.around(text, dialect, reach, self.recipe.constants.len());
            let description = self.compile(workshop, &asked, outline)?;
            let raised = Questions::raised_by(&description, reach)
                .map_err(|problem| workshop.unplanned(&self.doing(), &problem))?;
            Result::Ok((description, raised))
        };
        // What the file's last description needed, for any target, saves the rounds that led there.
        // It is a guess, and counts only if the answers raise the very same questions.
        let (context, none) = (workshop.context, Questions::default());
        let key = Key::new("questions")
            .part(env!("FATBIN_BUILD_SOURCES"))
            .path(&context.root.join(&self.recipe.name))
            .part([reach.instantiates, reach.constructs].map(u8::from))
            .part(format!("{bodies:?}"))
            .finish();
        if let Some(guess) = context.cache.get(key).filter(|it| *it != none) {
            match ask(&guess) {
                Ok((description, (raised, _))) if raised == guess => return Ok(description),
                Err(error) if !matches!(error.kind(), ErrorKind::Compile | ErrorKind::Output) => {
                    return Err(error);
                }
                _ => context.cache.put(key, &none),
            }
        }
        let (mut questions, mut round) = (none, 1);
        loop {
            let (description, (raised, is_open)) = ask(&questions)?;
            if !(is_open && raised.go_beyond(&questions) && round < MOST_ROUNDS) {
                if round > 1 && raised == questions {
                    context.cache.put(key, &questions);
                }
                return Ok(description);
            }
            (questions, round) = (raised, round + 1);
        }
    }

    fn compile(
        &self,
        workshop: &Workshop<'_>,
        text: &[u8],
        outline: &Outline<'_>,
    ) -> Result<Description> {
        let mut command = workshop.nvcc();
        command.arg(gencode(Image::ptx(self.arch)));
        command.args(&self.flags).args(FLAGS);
        command.arg(workshop.provide("signatures.cup", text)?);
        let (ptx, _) = workshop.make(command, "signatures.ptx", &self.doing())?;
        Description::of(&ptx, outline.indices(&ptx))
            .map_err(|problem| workshop.unplanned(&self.doing(), &problem))
    }

    fn check(&self, workshop: &Workshop<'_>, description: &Stored<Description>) -> Result<()> {
        let lacking = description
            .read()?
            .lacks(&self.image.read()?.cubin)
            .map_err(|problem| workshop.unplanned(&self.doing(), &problem))?;
        lacking.map_or(Ok(()), |name| {
            Err(error!(
                Bindings,
                "cannot {}: the compiler does not describe the types of `{name}`",
                self.doing()
            )
            .help(
                "write `__global__` on a kernel's definition, put parentheses around a comparison \
                 among its parameters, and remove any flag that changes debug information",
            ))
        })
    }
}

impl Job<Output> for Asking<'_> {
    fn subject(&self) -> (&str, Step) {
        (&self.recipe.title, Step::Signatures(self.arch))
    }

    fn look_up(&self, context: &Context<'_>) -> Lookup<Output> {
        let checked = context.cache.get(self.checked_key());
        match checked.and_then(|digest| context.cached(digest)) {
            Some(product) => Lookup::Hit(
                Some(product),
                Account::new(Vec::new(), Work::Reused, Read::Nothing),
            ),
            None => Lookup::Miss(
                Why::NotCached,
                Demand {
                    time: Duration::from_micros(self.image.bytes),
                    memory: 1 << 30,
                    width: 1,
                },
            ),
        }
    }

    fn make(&self, workshop: &Workshop<'_>) -> Result<(Output, Account)> {
        let (context, cache) = (workshop.context, &workshop.context.cache);
        let (mut bodies, mut work) = (Bodies::Emptied, Work::Preprocessed);
        let product = loop {
            let known = cache.get(self.key(bodies));
            let product = match known.and_then(|digest| context.cached(digest)) {
                Some(product) => Ok(product),
                None => {
                    let Some(text) = self.text.load(workshop, self.recipe, self.arch)? else {
                        let account = Account::new(Vec::new(), Work::Preprocessed, Read::Unknown);
                        return Ok((None, account));
                    };
                    work = Work::Built;
                    self.describe(workshop, &text, bodies)
                        .and_then(|description| {
                            let product = context.hand_on(&description)?;
                            product.store(cache);
                            cache.put(self.key(bodies), &product.digest);
                            Ok(product)
                        })
                }
            };
            // Some kernels and variables exist only because a kernel's body uses them.
            match product.and_then(|it| self.check(workshop, &it).map(|()| it)) {
                Err(error)
                    if bodies == Bodies::Emptied
                        && matches!(error.kind(), ErrorKind::Compile | ErrorKind::Bindings) =>
                {
                    bodies = Bodies::Kept;
                }
                Err(error) if error.kind() == ErrorKind::Compile => {
                    return Err(error.help(
                        "the file itself compiles, but not with -G and questions about its \
                         types; please report this",
                    ).help("to go on with untyped fields, give its `nvcc -ptx` output to `Build::ptx`"));
                }
                result => break result?,
            }
        };
        cache.put(self.checked_key(), &product.digest);
        Ok((Some(product), Account::new(Vec::new(), work, Read::Nothing)))
    }
}
