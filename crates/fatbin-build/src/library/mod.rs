//! Host launchers: objects with the planned images, archived and linked into the crate.

mod archive;
mod coff;
#[cfg(feature = "bindgen")]
mod header;
pub(crate) mod hollow;
pub(crate) mod locate;
mod objects;
pub(crate) mod rust;
mod shim;

use crate::{
    Error, ErrorKind, Result, Step,
    cargo::docs,
    compile::{Context, Derived, Product, Recipe, Unit, Workshop},
    digest::Key,
    paths,
    session::{Session, as_jobs},
    sources::{Language, Source},
};
use objects::Object;
use shim::Shim;
use std::path::{Path, PathBuf};

/// What a build's headers give.
#[derive(Default)]
struct Declarations {
    rust: String,
    /// Those of the functions in that Rust.
    symbols: Vec<String>,
    /// What is included before each source: the headers, then the checks of their layouts.
    forced: Vec<PathBuf>,
}

/// The user's sources, compiled.
struct Compiled {
    recipes: Vec<Recipe>,
    products: Vec<Product>,
    objects: Vec<Object>,
    /// Which of them are C, and define functions of the header.
    #[cfg_attr(not(feature = "bindgen"), expect(dead_code))]
    in_c: Vec<usize>,
}

pub(crate) fn build(session: &mut Session<'_>, sources: &[Source]) -> Result<()> {
    let (declarations, compiled) = if session.build.headers.is_empty() {
        let none = Declarations::default();
        compile_sources(session, sources, &none).map(|compiled| (none, compiled))?
    } else {
        compile_with_headers(session, sources)?
    };
    let Compiled {
        recipes,
        mut products,
        objects,
        ..
    } = compiled;
    if session.build.rdc {
        let linking = device_link(session, &recipes, &products)?;
        let linked = session.run(&[&linking])?;
        drop(linking);
        products.extend(linked);
    }
    // Linked files have one summary, which the device link made.
    let linked = products.get(recipes.len());
    let surveys = recipes
        .iter()
        .zip(&products)
        .filter(|(recipe, _)| recipe.language == Language::Cuda)
        .map(|(recipe, product)| (recipe, &linked.unwrap_or(product).text[..]));
    let files = hollow::files(surveys, &session.build.allowed_empty)?;
    let shim = Shim::build(session, &objects, &files)?;
    archive::write(session, &products, &objects, &shim)?;
    let links = locate::link_directives(session, locate::Processor::of(&shim.object.code))?;
    session.outcome.directives.extend(links);

    let isa = objects.iter().find_map(|object| object.isa);
    let of_files = recipes.iter().flat_map(|recipe| recipe.images.iter());
    let images = session.plan.images.iter().chain(of_files).collect();
    let attach = shim::attach_symbol(&owner(session));
    let text = rust::library(
        session.name,
        &images,
        isa,
        &files,
        &attach,
        &declarations.rust,
    );
    paths::write(
        &session.out.join(format!("{}.rs", session.name)),
        text.as_bytes(),
    )?;
    docs::keep_snapshot(session, |session| {
        Ok(rust::placeholder(session.name, &declarations.rust))
    })
}

fn compile(session: &mut Session<'_>, recipes: &[Recipe]) -> Result<Vec<Product>> {
    let units: Vec<_> = recipes
        .iter()
        .map(|recipe| Unit::new(session.context, recipe, Step::Object))
        .collect();
    session.run(&Vec::from_iter(as_jobs(&units)))
}

fn compile_sources(
    session: &mut Session<'_>,
    sources: &[Source],
    declarations: &Declarations,
) -> Result<Compiled> {
    // With the header before it, a definition that departs from its declaration does not compile.
    let headers = &declarations.forced[..];
    let is_c = |source: &Source| source.language == Language::C;
    let recipes = sources
        .iter()
        .map(|source| session.recipe(source, if is_c(source) { &[] } else { headers }, true));
    let recipes = recipes.collect::<Result<Vec<_>>>()?;
    let products = compile(session, &recipes)?;
    let objects = recipes
        .iter()
        .zip(&products)
        .map(|(recipe, product)| Object::read(recipe, &product.code));
    let objects = objects.collect::<Result<Vec<_>>>()?;
    objects::check_definitions(&declarations.symbols, &objects)?;

    // A header may be C++, so a C file is held to it only if it defines one of its functions.
    let implements = |object: &Object| declarations.symbols.iter().any(|it| object.defines(it));
    let in_c = (0..sources.len()).filter(|&at| is_c(&sources[at]) && implements(&objects[at]));
    let in_c = Vec::from_iter(in_c);
    let held = in_c
        .iter()
        .map(|&at| session.recipe(&sources[at], headers, true));
    let held = held.collect::<Result<Vec<_>>>()?;
    compile(session, &held)?;
    Ok(Compiled {
        recipes,
        products,
        objects,
        in_c,
    })
}

#[cfg(feature = "bindgen")]
fn compile_with_headers(
    session: &mut Session<'_>,
    sources: &[Source],
) -> Result<(Declarations, Compiled)> {
    let mut headers = header::Headers::read(session)?;
    loop {
        let declarations = headers.declarations(session)?;
        match compile_sources(session, sources, &declarations) {
            Ok(compiled) => {
                for &index in &compiled.in_c {
                    headers.check_in_c(session, &sources[index])?;
                }
                session.outcome.warnings.extend(headers.warnings());
                return Ok((declarations, compiled));
            }
            Err(error) => headers.recover(error)?,
        }
    }
}

#[cfg(not(feature = "bindgen"))]
fn compile_with_headers(_: &mut Session<'_>, _: &[Source]) -> Result<(Declarations, Compiled)> {
    Err(Error::new(
        ErrorKind::Setting,
        "`header` generates declarations with bindgen, which is not enabled",
    )
    .help("add `features = [\"bindgen\"]` to fatbin-build in [build-dependencies]"))
}

/// A short name for this library that no other in a program has.
fn owner(session: &Session<'_>) -> String {
    let package = ["CARGO_PKG_NAME", "CARGO_PKG_VERSION"]
        .map(|name| session.build.environment.ambient(name).unwrap_or_default());
    let key = Key::new("owner")
        .parts(package.map(|it| it.as_encoded_bytes()))
        .part(session.name);
    format!("{:.12}", key.finish().to_string())
}

/// The options among nvcc's `flags` that go to the host compiler.
fn for_the_host(flags: &[String]) -> impl Iterator<Item = &str> {
    let lists = flags.iter().enumerate().filter_map(|(index, flag)| {
        let names = ["-Xcompiler", "--compiler-options"];
        match names.iter().find_map(|name| flag.strip_prefix(name))? {
            "" => flags.get(index + 1).map(String::as_str),
            rest => rest.strip_prefix(['=', ' ']),
        }
    });
    let options = lists.flat_map(|list| list.split([',', ' ']));
    options.filter(|option| !option.is_empty())
}

/// What the host half of every object needs to link with Rust.
pub(crate) fn host_flags(context: &Context<'_>) -> Vec<String> {
    let features = context
        .environment
        .ambient("CARGO_CFG_TARGET_FEATURE")
        .unwrap_or_default();
    let flag = match context.platform.is_msvc() {
        true if features.to_string_lossy().contains("crt-static") => "-Xcompiler=/MT",
        true => "-Xcompiler=/MD",
        false => "-Xcompiler=-fPIC",
    };
    vec![flag.to_owned()]
}

/// The extra object that holds the linked device code of all the others.
fn device_link<'a, 's: 'a>(
    session: &Session<'s>,
    recipes: &[Recipe],
    products: &'a [Product],
) -> Result<Derived<'a>> {
    let context = session.context;
    let of_cuda = recipes
        .iter()
        .zip(products)
        .filter(|(recipe, _)| recipe.language == Language::Cuda);
    let objects: Vec<_> = of_cuda.map(|(_, product)| product).collect();
    if objects.is_empty() {
        return Err(Error::new(
            ErrorKind::Setting,
            "rdc(true) links device code, but there is no .cu file",
        )
        .help("remove `rdc`"));
    }
    let flags = [
        host_flags(context),
        session.plan.gencode_flags(),
        context.flags(&session.build.options)?,
        locate::device_runtime_flags(context)?,
    ]
    .concat();
    let key = Key::new("linked objects")
        .parts(objects.iter().map(|it| it.digest))
        .parts(&flags);
    Ok(Derived::new(
        context,
        session.name,
        Step::DeviceLink,
        key,
        move |workshop: &Workshop<'_>| {
            let doing = "link the device code";
            let mut command = workshop.nvcc();
            command.arg("-dlink").args(&flags);
            for (index, object) in objects.iter().enumerate() {
                command.arg(
                    workshop
                        .provide(&archive::object_name(workshop.context, index), &object.code)?,
                );
            }
            let said =
                workshop.run(command.args(["-o", &workshop.argument("linked.o")?]), doing)?;
            let object = workshop.take(Path::new("linked.o"), doing)?;
            let summary = hollow::survey_linked(objects.iter().map(|it| &it.text[..]))
                .map_err(|problem| workshop.unplanned(doing, &problem))?;
            Ok((Product::new(object, summary), said))
        },
    ))
}
