//! Host launchers: objects with the planned images, archived with their launch shim.

use super::{
    attempt::{Attempt, Built, StaticLibrary},
    needs,
    runner::Runner,
};
#[cfg(feature = "bindgen")]
use crate::launchers::Headers;
use crate::{
    Result,
    bindings::{AllowedEmpty, library::Library},
    config::{Environment, Language, Source},
    engine::{Key, Stored},
    launchers::{Contents, Declarations, Members, Shim, device_files},
    lean::Gather,
    nvcc::Recipe,
    plan::Images,
    steps::{Object, archive, device_link, object, shim},
    toolkit::{Processor, archived_objects},
};

/// The user's sources, compiled.
struct Objects {
    recipes: Vec<Recipe>,
    products: Vec<Stored<Object>>,
    objects: Vec<Object>,
    contents: Vec<Contents>,
    declarations: Declarations,
    warnings: Vec<String>,
}

pub(super) fn build(attempt: &Attempt<'_>, runner: &mut Runner<'_>) -> Result<Built> {
    let (context, plan, name) = (attempt.context, attempt.plan, attempt.order.name);
    if context.platform.is_foreign_musl() {
        return Err(crate::error!(
            Setting,
            "the library {name} cannot be built for musl: the CUDA runtime and the driver exist \
             only for glibc"
        )
        .help("build for a `-linux-gnu` target"));
    }
    let Objects {
        recipes,
        products,
        objects,
        contents,
        declarations,
        warnings,
    } = match context.settings.headers.is_empty() {
        true => compile_sources(attempt, runner, Declarations::default())?,
        false => compile_with_headers(attempt, runner)?,
    };
    let of_cuda = recipes.iter().zip(products.iter().zip(&objects));
    let of_cuda = of_cuda.filter(|(recipe, _)| recipe.language == Language::Cuda);
    // Only a cross build pays for opening the libraries.
    let processor = objects.first().and_then(|it| Processor::of(&it.bytes));
    let processor = context.platform.foreign_target().and(processor);
    let (mut linked, mut device_runtime) = (None, Vec::new());
    if context.settings.rdc {
        let files = of_cuda.clone().map(|(_, (product, _))| product).collect();
        let runtime = device_link::runtime(context, processor)?;
        let link = device_link::objects(context, name, &plan.images, files, &runtime)?;
        linked = Some(runner.run_one(link)?.read()?);
        device_runtime = archived_objects(&runtime)?;
    }
    // Linked files have one survey, which the device link made.
    let surveys =
        of_cuda.map(|(recipe, (_, own))| (recipe, &linked.as_ref().unwrap_or(own).survey));
    let files = device_files(surveys, AllowedEmpty(&context.settings.allowed_empty))?;

    let owner = owner(context.environment, name);
    let shim = Shim::new(&owner, &contents, &files)?;
    let shim_object = &runner.run_one(shim::task(context, &shim)?)?.read()?.0;
    let folder = context.state.join("lib");
    let library = StaticLibrary {
        // rustc unpacks the libraries of all crates into one folder, where names must differ.
        name: format!("{name}_{owner}"),
        declarations: declarations.rust.clone(),
        needs: needs::libraries(context, runner, &recipes, (&folder, processor))?,
        search: needs::folders(context, &recipes),
        folder,
    };
    let members = Members {
        owner: &owner,
        sources: objects
            .iter()
            .map(|it| &it.bytes[..])
            .zip(&contents)
            .collect(),
        linked: linked.as_ref().map(|it| (&it.bytes[..], device_runtime)),
        shim: (&shim, shim_object),
    };
    let archive = archive::write(context, &library.folder, &library.name, &members.renamed()?)?;

    let of_files = recipes.iter().flat_map(|recipe| recipe.images.iter());
    let description = Library {
        name,
        images: plan.images.iter().chain(of_files).gather(),
        isa: contents.iter().find_map(|object| object.isa),
        files: &files,
        attach: &shim.attach_symbol(),
        declarations: &declarations.rust,
    };
    Ok(Built {
        files: vec![archive],
        rust: Some(description.rust()),
        modules: None,
        library: Some(library),
        recipes,
        warnings,
    })
}

fn compile_sources(
    attempt: &Attempt<'_>,
    runner: &mut Runner<'_>,
    declarations: Declarations,
) -> Result<Objects> {
    let context = attempt.context;
    // With the header before it, a definition that departs from its declaration does not compile.
    let recipe = |(source, images): &(Source, Images), with_headers: bool| {
        let headers = if with_headers {
            &declarations.forced[..]
        } else {
            &[]
        };
        Recipe::new(context, source, images.clone(), headers, true)
    };
    let mut compile = |recipes: &[Recipe]| {
        runner.run(recipes.iter().map(|it| object::task(context, it)).collect())
    };

    let recipes = attempt.sources.iter();
    let recipes = recipes.map(|it| recipe(it, it.0.language != Language::C));
    let recipes = recipes.collect::<Result<Vec<_>>>()?;
    let products = Vec::from_iter(compile(&recipes)?.into_iter().map(|it| it.product));
    let objects = products
        .iter()
        .map(Stored::read)
        .collect::<Result<Vec<_>>>()?;
    let contents = recipes.iter().zip(&objects);
    let contents = contents.map(|(recipe, object)| Contents::read(recipe, &object.bytes));
    let contents = contents.collect::<Result<Vec<_>>>()?;
    declarations.check_definitions(&contents)?;

    let held = in_c(attempt, &contents, &declarations).map(|it| recipe(it, true));
    compile(&held.collect::<Result<Vec<_>>>()?)?;
    Ok(Objects {
        recipes,
        products,
        objects,
        contents,
        declarations,
        warnings: Vec::new(),
    })
}

/// A header may be C++, so a C file is held to it only if it defines one of its functions.
fn in_c<'a>(
    attempt: &'a Attempt<'_>,
    contents: &'a [Contents],
    declarations: &'a Declarations,
) -> impl Iterator<Item = &'a (Source, Images)> {
    let sources = attempt.sources.iter().zip(contents);
    sources
        .filter(|((it, _), object)| {
            it.language == Language::C && declarations.are_defined_in(object)
        })
        .map(|(source, _)| source)
}

#[cfg(feature = "bindgen")]
fn compile_with_headers(attempt: &Attempt<'_>, runner: &mut Runner<'_>) -> Result<Objects> {
    let mut headers = Headers::read(attempt.context)?;
    let objects = loop {
        match compile_sources(attempt, runner, headers.declarations(attempt.context)?) {
            Ok(objects) => break objects,
            Err(error) => headers.recover(error)?,
        }
    };
    for (source, _) in in_c(attempt, &objects.contents, &objects.declarations) {
        headers.check_in_c(attempt.context, source)?;
    }
    let warnings = headers.warnings().collect();
    Ok(Objects {
        warnings,
        ..objects
    })
}

#[cfg(not(feature = "bindgen"))]
fn compile_with_headers(_: &Attempt<'_>, _: &mut Runner<'_>) -> Result<Objects> {
    Err(crate::error!(
        Setting,
        "`header` generates declarations with bindgen, which is not enabled"
    )
    .help("add `features = [\"bindgen\"]` to fatbin-build in [build-dependencies]"))
}

/// A short name for the library `name` that no other in a program has.
fn owner(environment: &Environment, name: &str) -> String {
    let package = ["CARGO_PKG_NAME", "CARGO_PKG_VERSION"]
        .map(|variable| environment.ambient(variable).unwrap_or_default());
    let key = Key::new("owner")
        .parts(package.map(|it| it.as_encoded_bytes()))
        .part(name);
    format!("{:.12}", key.finish().to_string())
}
