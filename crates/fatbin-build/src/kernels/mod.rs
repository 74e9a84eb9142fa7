//! Kernels for the driver: a fatbinary for each file, and Rust to launch them with.

mod bind;
pub(crate) mod fatbinary;
mod link;
mod ptx_input;

pub(crate) use bind::refusal;

use crate::{
    Error, ErrorKind, Result, Step,
    compile::{Job, Product, Recipe, Unit},
    paths,
    session::{Goal, Session, as_jobs},
    sources::{Language, Source},
};
use fatbin_arch::{Arch, Image};
use std::collections::BTreeMap;

/// What becomes one fatbinary and one Rust module: a source, or all of them linked.
struct Module<'a> {
    name: String,
    path: Vec<String>,
    /// The sources that it is made of.
    recipes: &'a [Recipe],
    /// In ascending order of architecture.
    units: Vec<Compiled>,
}

/// A module's code for one architecture.
struct Compiled {
    arch: Arch,
    /// Which of its two forms go into the fatbinary.
    shipped: Vec<Image>,
    product: Product,
    /// After a device link, what was linked: one for each source.
    parts: Vec<Product>,
    /// One for each C++ source, once they have been asked for.
    signatures: Vec<Product>,
}

impl Compiled {
    fn new(arch: Arch, shipped: Vec<Image>, product: Product, parts: Vec<Product>) -> Self {
        Self {
            arch,
            shipped,
            product,
            parts,
            signatures: Vec::new(),
        }
    }

    /// What each source was compiled to.
    fn parts(&self) -> &[Product] {
        match self.parts.is_empty() {
            true => std::slice::from_ref(&self.product),
            false => &self.parts,
        }
    }
}

impl Module<'_> {
    fn file_name(&self) -> String {
        format!("{}.fatbin", self.path.join("/"))
    }
}

pub(crate) fn build(session: &mut Session<'_>, sources: &[Source], goal: Goal) -> Result<()> {
    let recipes = sources
        .iter()
        .map(|source| session.recipe(source, &[], false));
    let recipes = recipes.collect::<Result<Vec<_>>>()?;
    let mut modules = match session.build.rdc {
        true => vec![link::link(session, &recipes)?],
        false => {
            refuse_clashes(&recipes)?;
            compile(session, &recipes)?
        }
    };

    let packing: Vec<_> = modules
        .iter()
        .map(|module| fatbinary::job(session.context, module))
        .collect();
    let fatbinaries = session.run(&Vec::from_iter(as_jobs(&packing)))?;
    drop(packing);
    let folder = if goal == Goal::Kernels {
        session.state.join("images")
    } else {
        session.out.clone()
    };
    for (module, fatbinary) in modules.iter().zip(fatbinaries) {
        session.deliver(folder.join(module.file_name()), &fatbinary.code)?;
    }
    if goal == Goal::Kernels {
        bind::write(session, &mut modules)?;
    }
    Ok(())
}

/// Runs the units of all files in one batch, so that no core waits for a file to finish.
fn compile<'a>(session: &mut Session<'_>, recipes: &'a [Recipe]) -> Result<Vec<Module<'a>>> {
    let context = session.context;
    let mut jobs = Vec::<Box<dyn Job>>::new();
    let mut layouts = Vec::new();
    for recipe in recipes {
        let mut shipped = BTreeMap::<Arch, Vec<Image>>::new();
        recipe
            .images
            .iter()
            .for_each(|image| shipped.entry(image.arch).or_default().push(image));
        if recipe.language == Language::Ptx {
            let assembling = ptx_input::jobs(context, recipe, &mut shipped)?;
            jobs.extend(assembling.into_iter().map(|job| Box::new(job) as _));
        } else {
            let steps = shipped.keys().copied().map(Step::Image);
            jobs.extend(steps.map(|step| Box::new(Unit::new(context, recipe, step)) as _));
        }
        layouts.push((recipe, shipped));
    }
    let mut products = session
        .run(&Vec::from_iter(jobs.iter().map(Box::as_ref)))?
        .into_iter();
    let modules = layouts.into_iter().map(|(recipe, shipped)| {
        let units = shipped.into_iter().zip(&mut products);
        Module {
            name: recipe.name.clone(),
            path: recipe.module.clone(),
            recipes: std::slice::from_ref(recipe),
            units: units
                .map(|((arch, shipped), product)| Compiled::new(arch, shipped, product, Vec::new()))
                .collect(),
        }
    });
    Ok(modules.collect())
}

/// Two files must not share an output, on a file system that ignores case either.
fn refuse_clashes(recipes: &[Recipe]) -> Result<()> {
    let mut owners = BTreeMap::new();
    for recipe in recipes {
        if let Some(first) = owners.insert(recipe.module.join("/").to_lowercase(), &recipe.name) {
            let module = paths::name(recipe.module.join("::").as_ref());
            let cause = format!(
                "{first} and {} would both become the module `{module}`",
                recipe.name
            );
            return Err(Error::new(ErrorKind::Source, cause).help("rename one of them"));
        }
    }
    Ok(())
}
