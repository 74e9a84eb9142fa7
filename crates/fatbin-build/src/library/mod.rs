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
use std::path::Path;

/// The Rust for a build's headers, and the symbols of the functions in it.
#[derive(Default)]
struct Declarations {
    rust: String,
    symbols: Vec<String>,
}

pub(crate) fn build(session: &mut Session<'_>, sources: &[Source]) -> Result<()> {
    let headers = &session.build.headers;
    let declarations = declarations(session)?;
    // With the header before it, a definition that departs from its declaration does not compile.
    let recipes = sources.iter().map(|source| {
        session.recipe(
            source,
            if source.language == Language::C {
                &[]
            } else {
                headers
            },
            true,
        )
    });
    let recipes = recipes.collect::<Result<Vec<_>>>()?;
    let mut products = compile(session, &recipes)?;
    let objects = recipes
        .iter()
        .zip(&products)
        .map(|(recipe, product)| Object::read(recipe, &product.code));
    let objects = objects.collect::<Result<Vec<_>>>()?;
    objects::check_definitions(&declarations.symbols, &objects)?;

    // A header may be C++, so a C file is held to it only if it defines one of its functions.
    let implements = |object: &Object| declarations.symbols.iter().any(|it| object.defines(it));
    let in_c = sources
        .iter()
        .zip(&objects)
        .filter(|(it, object)| it.language == Language::C && implements(object));
    let in_c = in_c
        .map(|(source, _)| session.recipe(source, headers, true))
        .collect::<Result<Vec<_>>>()?;
    compile(session, &in_c)?;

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

fn declarations(session: &Session<'_>) -> Result<Declarations> {
    if session.build.headers.is_empty() {
        return Ok(Declarations::default());
    }
    #[cfg(feature = "bindgen")]
    return header::declarations(session);
    #[cfg(not(feature = "bindgen"))]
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
