//! Asks the compiler what an image's kernels take and what its variables hold.
//!
//! The text that the image was compiled from is compiled again, with `-G` and without the kernels'
//! bodies, until the answers raise no further question.

use crate::{
    Error, ErrorKind, Result, Step, Why, Work,
    bindings::{Description, Dialect, Questions, Reach, Section},
    cache::{Reader, Writer},
    compile::{
        Bodies, Context, Job, Lookup, Made, Product, Read, Recipe, Text, Workshop, declarations,
    },
    digest::{Digest, Key},
    flags,
    plan::gencode,
    schedule::Demand,
};
use fatbin_arch::{Arch, Image};
use std::{path::Path, time::Duration};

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

pub(crate) struct Signatures<'a> {
    recipe: &'a Recipe,
    arch: Arch,
    image: &'a Product,
    text: Text,
    flags: Vec<String>,
    compiler: Key,
}

impl<'a> Signatures<'a> {
    /// `None` for an image that was not compiled from C++.
    pub fn new(
        context: &Context<'_>,
        recipe: &'a Recipe,
        arch: Arch,
        image: &'a Product,
    ) -> Option<Self> {
        let flags = flags::for_describing(&recipe.flags);
        let compiler = Key::new("signatures")
            .part(env!("FATBIN_BUILD_SOURCES"))
            .part(context.toolchain.identity)
            .part(arch.to_string())
            .parts(FLAGS)
            .parts(&flags);
        Some(Self {
            recipe,
            arch,
            image,
            text: image.source?,
            flags,
            compiler,
        })
    }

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
        let name = &self.recipe.name;
        format!("read the signatures of {name} for sm_{}", self.arch)
    }

    fn describe(
        &self,
        workshop: &Workshop<'_>,
        text: &[u8],
        bodies: Bodies,
    ) -> Result<Description> {
        let text = declarations::rewrite(
            text,
            Questions::ABOUT_PARAMETERS,
            Questions::UNNAMED,
            bodies,
        );
        let ask = |instantiates, constructs| {
            self.question(
                workshop,
                &text,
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

    fn question(&self, workshop: &Workshop<'_>, text: &[u8], reach: Reach) -> Result<Description> {
        let dialect = match workshop.context.platform.is_msvc() {
            true => Dialect::Msvc,
            false => Dialect::Gnu,
        };
        let (mut questions, mut round) = (Questions::default(), 1);
        loop {
            let description = self.compile(workshop, &questions.around(text, dialect, reach))?;
            let further = Questions::raised_by(&description, reach)
                .map_err(|problem| workshop.unplanned(&self.doing(), &problem))?;
            match further.filter(|further| further.go_beyond(&questions) && round < MOST_ROUNDS) {
                Some(further) => (questions, round) = (further, round + 1),
                None => return Ok(description),
            }
        }
    }

    fn compile(&self, workshop: &Workshop<'_>, text: &[u8]) -> Result<Description> {
        let (doing, output) = (self.doing(), "signatures.ptx");
        let mut command = workshop.nvcc();
        command.arg(gencode(Image::ptx(self.arch)));
        command.args(&self.flags).args(FLAGS);
        command.arg(workshop.provide("signatures.cup", text)?);
        workshop.run(command.args(["-o", &workshop.argument(output)?]), &doing)?;
        Description::of(&workshop.take(Path::new(output), &doing)?)
            .map_err(|problem| workshop.unplanned(&doing, &problem))
    }

    fn check(&self, workshop: &Workshop<'_>, description: &Description) -> Result<()> {
        let lacking = description
            .lacks(&self.image.code)
            .map_err(|problem| workshop.unplanned(&self.doing(), &problem))?;
        lacking.map_or(Ok(()), |name| {
            let cause = format!(
                "cannot {}: the compiler does not describe the types of `{name}`",
                self.doing()
            );
            Err(Error::new(ErrorKind::Bindings, cause).help(
                "write `__global__` on a kernel's definition, put parentheses around a comparison \
                 among its parameters, and remove any flag that changes debug information",
            ))
        })
    }
}

impl Job for Signatures<'_> {
    fn subject(&self) -> (&str, Step) {
        (&self.recipe.name, Step::Signatures(self.arch))
    }

    fn look_up(&self, context: &Context<'_>) -> Lookup {
        let cache = &context.cache;
        let checked = cache.get(self.checked_key(), |it| it.digest());
        match checked.and_then(|digest| Product::load(cache, digest)) {
            Some(product) => Lookup::Hit(Box::new(made(product, Work::Reused, Read::Nothing))),
            None => Lookup::Miss(
                Why::NotCached,
                Demand {
                    time: Duration::from_micros(self.image.code.len() as u64),
                    memory: 1 << 30,
                    width: 1,
                },
            ),
        }
    }

    fn make(&self, workshop: &Workshop<'_>) -> Result<Made> {
        let cache = &workshop.context.cache;
        let (mut bodies, mut work) = (Bodies::Emptied, Work::Preprocessed);
        let product = loop {
            let known = cache.get(self.key(bodies), |it| it.digest());
            let product = match known.and_then(|digest| Product::load(cache, digest)) {
                Some(product) => Ok(product),
                None => {
                    let Some(text) = self.text.load(workshop, self.recipe, self.arch)? else {
                        let nothing = Product::new(Vec::new(), Vec::new());
                        return Ok(made(nothing, Work::Preprocessed, Read::Unknown));
                    };
                    work = Work::Built;
                    self.describe(workshop, &text, bodies).map(|description| {
                        let product = Product::new(write(&description), Vec::new());
                        product.store(cache);
                        cache.put(self.key(bodies), Writer::default().bytes(product.digest));
                        product
                    })
                }
            };
            // Some kernels and variables exist only because a kernel's body uses them.
            match product.and_then(|it| self.check(workshop, &read(&it)?).map(|()| it)) {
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
        cache.put(self.checked_key(), Writer::default().bytes(product.digest));
        Ok(made(product, work, Read::Nothing))
    }
}

fn made(product: Product, work: Work, read: Read) -> Made {
    Made {
        product,
        warnings: Vec::new(),
        work,
        read,
    }
}

fn write(description: &Description) -> Vec<u8> {
    let section = |writer: Writer, it: &Section| writer.bytes(&it.name).bytes(&it.bytes);
    Writer::default()
        .list(&description.sections, section)
        .finish()
}

/// The description in a product of this step.
pub(crate) fn read(product: &Product) -> Result<Description> {
    let sections = Reader(&product.code).list(|it| {
        Some(Section {
            name: it.text()?,
            bytes: it.bytes()?.to_vec(),
        })
    });
    sections
        .map(|sections| Description { sections })
        .ok_or_else(|| {
            Error::new(ErrorKind::Source, "a source changed while it was compiled")
                .help("build again")
        })
}
