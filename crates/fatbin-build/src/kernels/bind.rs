//! Hands the compiled modules to the binding generator, unless the cache has its answer.

use super::Module;
use crate::{
    Error, ErrorKind, Result,
    bindings::{self, BindError, Bindings},
    cache::Writer,
    cargo::docs,
    digest::Key,
    paths,
    session::{Session, as_jobs},
    steps::signatures::{self, Signatures},
};

pub(super) fn write(session: &mut Session<'_>, modules: &mut [Module<'_>]) -> Result<()> {
    describe(session, modules)?;
    let bindings = generate(session, modules, false)?;
    paths::write(
        &session.out.join(format!("{}.rs", session.name)),
        bindings.rust.as_bytes(),
    )?;
    session.outcome.warnings.extend(bindings.warnings);
    docs::keep_snapshot(
        session,
        |session| Ok(generate(session, modules, true)?.rust),
    )
}

/// Asks the compiler about each source, for every target.
fn describe(session: &mut Session<'_>, modules: &mut [Module<'_>]) -> Result<()> {
    let (mut jobs, mut counts) = (Vec::new(), Vec::new());
    for module in modules.iter() {
        for unit in &module.units {
            let before = jobs.len();
            let sources = module.recipes.iter().zip(unit.parts());
            jobs.extend(sources.filter_map(|(recipe, image)| {
                Signatures::new(session.context, recipe, unit.arch, image)
            }));
            counts.push(jobs.len() - before);
        }
    }
    let mut products = session.run(&Vec::from_iter(as_jobs(&jobs)))?.into_iter();
    let units = modules.iter_mut().flat_map(|module| &mut module.units);
    for (unit, count) in units.zip(counts) {
        unit.signatures = products.by_ref().take(count).collect();
    }
    Ok(())
}

fn generate(session: &Session<'_>, modules: &[Module<'_>], placeholder: bool) -> Result<Bindings> {
    let (cache, name) = (&session.context.cache, session.name);
    let (toolkit, images) = (
        session.plan.toolkit.version(),
        Vec::from_iter(session.plan.images.iter()),
    );
    let platform = &session.context.platform;
    let c_char_is_signed = !platform.is_arm() || platform.is_msvc();
    // A version number would not do: a git or path dependency changes without one.
    let key = Key::new("bindings").part(env!("FATBIN_BUILD_SOURCES"));
    let key = key.part(format!(
        "{name} {toolkit} {images:?} {c_char_is_signed} {placeholder}"
    ));
    let allowed_empty = &session.build.allowed_empty;
    let key = key.parts(&allowed_empty.names);
    let key = modules.iter().fold(key, with_module).finish();
    if let Some((rust, warnings)) = cache.get(key, |it| it.text().zip(it.texts())) {
        return Ok(Bindings {
            rust,
            warnings,
            symbols: Vec::new(),
        });
    }
    let lent = modules.iter().map(|module| Lent::from(session, module));
    let lent = lent.collect::<Result<Vec<_>>>()?;
    let files: Vec<_> = lent.iter().map(Lent::file).collect();
    let request = bindings::Request {
        name,
        toolkit,
        images: &images,
        files: &files,
        allowed_empty,
        c_char_is_signed,
        placeholder,
    };
    let made = bindings::generate(&request).map_err(refusal)?;
    allowed_empty.check(&made.symbols)?;
    cache.put(
        key,
        Writer::default().bytes(&made.rust).texts(&made.warnings),
    );
    Ok(made)
}

fn with_module(key: Key, module: &Module<'_>) -> Key {
    let sources = module.recipes.iter().map(|it| it.module.join("/"));
    let key = key.part(&module.name).parts(&module.path).parts(sources);
    module.units.iter().fold(key, |key, unit| {
        key.part(format!("{:?} {}", unit.shipped, unit.product.digest))
            .parts(unit.signatures.iter().map(|it| it.digest))
    })
}

pub(crate) fn refusal(error: BindError) -> Error {
    Error::new(ErrorKind::Bindings, error.to_string())
}

/// Owns what the generator's view of a module borrows.
struct Lent<'a> {
    module: &'a Module<'a>,
    fatbinary: String,
    units: Vec<bindings::Unit<'a>>,
}

impl<'a> Lent<'a> {
    fn from(session: &Session<'_>, module: &'a Module<'a>) -> Result<Self> {
        let mut units = Vec::new();
        for unit in &module.units {
            let sources = module.recipes.iter().zip(unit.parts());
            let parts = sources.zip(&unit.signatures).map(|((recipe, image), it)| {
                Ok(bindings::Part {
                    module: &recipe.module,
                    cubin: &image.code,
                    description: signatures::read(it)?,
                })
            });
            units.push(bindings::Unit {
                arch: unit.arch,
                images: &unit.shipped,
                ptx: &unit.product.text,
                cubin: &unit.product.code,
                parts: parts.collect::<Result<_>>()?,
            });
        }
        Ok(Self {
            module,
            fatbinary: format!("fatbin/{}/images/{}", session.name, module.file_name()),
            units,
        })
    }

    fn file(&self) -> bindings::File<'_> {
        bindings::File {
            source: &self.module.name,
            module: &self.module.path,
            fatbinary: &self.fatbinary,
            units: &self.units,
        }
    }
}
