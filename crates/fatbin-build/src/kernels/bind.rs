//! Hands the compiled modules to the binding generator, unless the cache has its answer.

use super::{Module, link};
use crate::{
    Error, ErrorKind, Result, Step,
    bindings::{self, BindError, Bindings},
    cache::Writer,
    cargo::docs,
    compile::Unit,
    digest::Key,
    paths,
    session::{Session, as_jobs},
};
use fatbin_arch::Arch;

pub(super) fn write(session: &mut Session<'_>, modules: &mut [Module<'_>]) -> Result<()> {
    describe_further_targets(session, modules)?;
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

/// A kernel that the highest target lacks is described by a pass for a target that has it.
fn describe_further_targets(session: &mut Session<'_>, modules: &mut [Module<'_>]) -> Result<()> {
    let context = session.context;
    let needs = modules
        .iter()
        .map(|module| further_targets(session, module));
    let needs = needs.collect::<Result<Vec<_>>>()?;
    let mut jobs = Vec::new();
    for (module, archs) in modules.iter().zip(&needs) {
        for &arch in archs {
            jobs.extend(
                module
                    .recipes
                    .iter()
                    .map(|recipe| Unit::new(context, recipe, Step::Signatures(arch))),
            );
        }
    }
    let mut passes = session.run(&Vec::from_iter(as_jobs(&jobs)))?.into_iter();
    for (module, archs) in modules.iter_mut().zip(needs) {
        for arch in archs {
            let mut own: Vec<_> = passes.by_ref().take(module.recipes.len()).collect();
            let pass = match session.build.rdc {
                true => link::signatures(session, arch, own.iter().collect())?,
                false => own.remove(0),
            };
            if pass.code.is_empty() {
                session.outcome.warnings.push(format!(
                    "{} builds for sm_{arch}, but its compile with -G failed, so of its parameters there only the sizes are checked:\n{}",
                    module.name, String::from_utf8_lossy(&pass.text)
                ));
            }
            module.signatures.push(pass);
        }
    }
    Ok(())
}

fn further_targets(session: &Session<'_>, module: &Module<'_>) -> Result<Vec<Arch>> {
    let cache = &session.context.cache;
    let key = with_module(generator_key("further targets"), module).finish();
    if let Some(archs) = cache.get(key, |it| it.list(|it| it.text()?.parse().ok())) {
        return Ok(archs);
    }
    let archs = bindings::debug_targets(&Lent::from(session, module).file()).map_err(refusal)?;
    cache.put(
        key,
        Writer::default().list(&archs, |writer, arch| writer.bytes(arch.to_string())),
    );
    Ok(archs)
}

fn generate(session: &Session<'_>, modules: &[Module<'_>], placeholder: bool) -> Result<Bindings> {
    let (cache, name) = (&session.context.cache, session.name);
    let (toolkit, images) = (
        session.plan.toolkit.version(),
        Vec::from_iter(session.plan.images.iter()),
    );
    let key = generator_key("bindings").part(format!("{name} {toolkit} {images:?} {placeholder}"));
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
    let lent: Vec<_> = modules
        .iter()
        .map(|module| Lent::from(session, module))
        .collect();
    let files: Vec<_> = lent.iter().map(Lent::file).collect();
    let request = bindings::Request {
        name,
        toolkit,
        images: &images,
        files: &files,
        allowed_empty,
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

/// A version number would not do: a git or path dependency changes without one.
fn generator_key(purpose: &str) -> Key {
    Key::new(purpose).part(env!("FATBIN_BUILD_SOURCES"))
}

fn with_module(key: Key, module: &Module<'_>) -> Key {
    key.part(&module.name)
        .parts(&module.path)
        .part(Vec::from_iter(
            module
                .units
                .iter()
                .map(|unit| u8::from(module.sees_other_types(unit))),
        ))
        .parts(
            module
                .units
                .iter()
                .map(|unit| format!("{:?} {}", unit.shipped, unit.product.digest)),
        )
        .parts(module.signatures.iter().map(|pass| pass.digest))
}

pub(crate) fn refusal(error: BindError) -> Error {
    Error::new(ErrorKind::Bindings, error.to_string())
}

/// Owns what the generator's view of a module borrows.
struct Lent<'a> {
    module: &'a Module<'a>,
    fatbinary: String,
    units: Vec<bindings::Unit<'a>>,
    more_debug: Vec<&'a [u8]>,
}

impl<'a> Lent<'a> {
    fn from(session: &Session<'_>, module: &'a Module<'a>) -> Self {
        let units = module.units.iter().map(|unit| bindings::Unit {
            arch: unit.arch,
            images: &unit.shipped,
            sees_other_types: module.sees_other_types(unit),
            ptx: &unit.product.text,
            cubin: &unit.product.code,
        });
        Self {
            module,
            fatbinary: format!("fatbin/{}/images/{}", session.name, module.file_name()),
            units: units.collect(),
            more_debug: module
                .signatures
                .iter()
                .skip(1)
                .map(|pass| pass.code.as_slice())
                .collect(),
        }
    }

    fn file(&self) -> bindings::File<'_> {
        let debug = match self.module.signatures.first() {
            None => bindings::Debug::NotApplicable,
            Some(pass) if pass.code.is_empty() => {
                bindings::Debug::Failed(str::from_utf8(&pass.text).unwrap_or_default())
            }
            Some(pass) => bindings::Debug::Cubin(&pass.code),
        };
        bindings::File {
            source: &self.module.name,
            module: &self.module.path,
            fatbinary: &self.fatbinary,
            units: &self.units,
            debug,
            more_debug: &self.more_debug,
        }
    }
}
