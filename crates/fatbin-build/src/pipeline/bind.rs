//! Hands the compiled modules to the binding generator, unless the cache has its answer.

use super::{
    attempt::Attempt,
    module::{Module, embedded_file},
    runner::Runner,
};
use crate::{
    Result,
    bindings::{self, AllowedEmpty, Bindings, Description},
    bundle::Interface,
    engine::{Key, Stored, record},
    error,
    lines::Places,
    nvcc::Context,
    steps::{Code, Compiled, signatures},
};

record!(Bindings: rust, warnings);

/// A module with, for each of its targets, the signatures of each C++ source.
pub(super) struct Described<'a> {
    module: &'a Module<'a>,
    signatures: Vec<Vec<Stored<Description>>>,
}

/// Asks the compiler about each source, for every target.
pub(super) fn describe<'a>(
    context: &Context<'_>,
    runner: &mut Runner<'_>,
    modules: &'a [Module<'a>],
) -> Result<Vec<Described<'a>>> {
    let described = modules.iter().map(|module| Described {
        module,
        signatures: Vec::from_iter(module.targets.iter().map(|_| Vec::new())),
    });
    let mut described = Vec::from_iter(described);
    // The first target finds out what to ask, which saves the others a round each.
    for is_first in [true, false] {
        let (mut tasks, mut places) = (Vec::new(), Vec::new());
        for (index, module) in modules.iter().enumerate() {
            let targets = module.targets.iter().enumerate();
            for (position, target) in targets.filter(|(at, _)| is_first == (*at == 0)) {
                for (recipe, image) in module.parts(target) {
                    tasks.extend(signatures::task(context, recipe, target.arch, image));
                    places.resize(tasks.len(), (index, position));
                }
            }
        }
        for ((index, position), answer) in places.into_iter().zip(runner.run(tasks)?) {
            described[index].signatures[position].push(answer.ok_or_else(|| {
                error!(Source, "a source changed while it was compiled").help("build again")
            })?);
        }
    }
    Ok(described)
}

pub(super) fn generate(attempt: &Attempt<'_>, modules: &[Described<'_>]) -> Result<Bindings> {
    let Context {
        cache,
        platform,
        settings,
        ..
    } = attempt.context;
    let (name, toolkit) = (attempt.order.name, attempt.plan.toolkit.version());
    let images = Vec::from_iter(attempt.plan.images.iter());
    let (c_char_is_signed, long_bytes) = (platform.c_char_is_signed(), platform.long_bytes());
    // A version number would not do: a git or path dependency changes without one.
    let key = Key::new("bindings").part(env!("FATBIN_BUILD_SOURCES"));
    let key = key.part(format!(
        "{name} {toolkit} {images:?} {c_char_is_signed} {long_bytes}"
    ));
    let key = key.parts(&settings.allowed_empty);
    let key = modules.iter().fold(key, |key, it| it.add_to(key)).finish();
    if let Some(known) = cache.get(key) {
        return Ok(known);
    }
    let made = bindings::generate(&bindings::Request {
        name,
        toolkit,
        images: &images,
        files: &Vec::from_iter(modules.iter().map(|it| it.file(name))),
        allowed_empty: AllowedEmpty(&settings.allowed_empty),
        c_char_is_signed,
        long_bytes,
    })?;
    cache.put(key, &made);
    Ok(made)
}

impl Described<'_> {
    pub fn interface(&self, attempt: &Attempt<'_>) -> Result<Interface> {
        let allowed_empty = AllowedEmpty(&attempt.context.settings.allowed_empty);
        bindings::interface(&self.file(attempt.order.name), allowed_empty)
    }

    fn add_to(&self, key: Key) -> Key {
        let module = self.module;
        let sources = module.recipes.iter().map(|it| it.module.join("/"));
        let key = key.part(module.name).parts(&module.path).parts(sources);
        let named = module.recipes.iter();
        let key = key
            .parts(named.map(|it| format!("{:?} {:?} {}", it.constants, it.families, it.variant)));
        let targets = module.targets.iter().zip(&self.signatures);
        targets.fold(key, |key, (target, signatures)| {
            let parts = module.parts(target);
            let key = parts.fold(key, |key, (_, image)| {
                let key = key.parts(comments(image));
                places(image)
                    .iter()
                    .fold(key, |key, it| key.parts(&it.files).part(&it.positions.0))
            });
            key.part(format!("{:?}", target.shipped))
                .part(target.code.product.digest)
                .parts(signatures.iter().map(|it| it.digest))
        })
    }

    fn file(&self, build: &str) -> bindings::File<'_> {
        let module = self.module;
        bindings::File {
            source: module.name,
            module: &module.path,
            variant: &module.recipes[0].variant,
            fatbinary: embedded_file(build, &module.path),
            code: bindings::Evidence::Compiled(self),
            families: module.recipes.iter().flat_map(|it| &it.families).collect(),
        }
    }
}

impl bindings::Units for Described<'_> {
    fn read(&self) -> Result<Vec<bindings::Unit<'_>>> {
        let mut units = Vec::new();
        for (target, signatures) in self.module.targets.iter().zip(&self.signatures) {
            let Code { cubin, ptx } = target.code.product.read()?;
            let (is_linked, mut parts) = (target.linked_from.len() > 1, Vec::new());
            for ((recipe, image), description) in self.module.parts(target).zip(signatures) {
                let linked = is_linked.then(|| image.product.read()).transpose()?;
                parts.push(bindings::Part {
                    module: &recipe.module,
                    linked: linked.map(|code| code.cubin),
                    constants: &recipe.constants,
                    comments: comments(image),
                    places: places(image),
                    description: description.read()?,
                });
            }
            units.push(bindings::Unit {
                arch: target.arch,
                images: &target.shipped,
                ptx,
                cubin,
                parts,
            });
        }
        Ok(units)
    }
}

fn comments(image: &Compiled<Code>) -> &[String] {
    image.text.as_ref().map_or(&[], |text| &text.comments)
}

fn places(image: &Compiled<Code>) -> Option<&Places> {
    image.text.as_ref().map(|text| &text.places)
}
