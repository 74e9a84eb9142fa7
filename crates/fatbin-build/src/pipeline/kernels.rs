//! Kernels for the driver: a fatbinary for each file, and Rust to launch them with.

use super::{
    attempt::{Attempt, Built, Goal},
    bind,
    images::{self, Wanted},
    module::{Module, Target, embedded_file, file_name},
    runner::Runner,
};
use crate::{
    Result,
    bindings::Bindings,
    bundle::{self, Blob},
    config::Language,
    error,
    nvcc::{Context, Recipe},
    paths,
    steps::{Subject, bounds, device_link, fatbinary, ptx_input},
};
use fatbin_arch::Image;
use std::collections::{BTreeMap, HashMap};

pub(crate) const LINKED: &str = "the linked device code";

pub(super) fn build(attempt: &Attempt<'_>, runner: &mut Runner<'_>) -> Result<Built> {
    let (context, order) = (attempt.context, attempt.order);
    let recipes = attempt.sources.iter();
    let recipes = recipes.map(|(it, images)| Recipe::new(context, it, images.clone(), &[], false));
    let recipes = recipes.collect::<Result<Vec<_>>>()?;
    let mut modules = if context.settings.rdc {
        vec![link(attempt, runner, &recipes)?]
    } else {
        refuse_clashes(&recipes)?;
        compile(context, runner, &recipes)?
    };
    if context.settings.debugging()?.checks_bounds {
        add_checks(context, runner, &mut modules)?;
    }

    let is_kept = order.goal == Goal::Kernels && context.settings.writes_bundle()?;
    let packing = modules
        .iter()
        .map(|it| fatbinary::task(context, it.packing(is_kept)));
    let fatbinaries = runner.run(packing.collect())?;
    let mut built = Built::default();
    for (module, fatbinary) in modules.iter().zip(&fatbinaries) {
        let path = order.out.join(match order.goal {
            Goal::Kernels => embedded_file(order.name, &module.path),
            _ => file_name(&module.path),
        });
        paths::write(&path, &fatbinary.read()?.0)?;
        built.files.push(path);
    }
    if order.goal == Goal::Kernels {
        let described = bind::describe(context, runner, &modules)?;
        let Bindings { rust, warnings } = bind::generate(attempt, &described)?;
        (built.rust, built.warnings) = (Some(rust), warnings);
        let kept = modules.iter().zip(&fatbinaries).zip(&described);
        let kept = kept.map(|((module, fatbinary), described)| {
            Ok(bundle::Module {
                path: module.path.clone(),
                fatbinary: Blob(fatbinary.read()?.0),
                interface: described.interface(attempt)?,
            })
        });
        built.modules = is_kept.then(|| kept.collect()).transpose()?;
    }
    Ok(Built { recipes, ..built })
}

fn compile<'a>(
    context: &Context<'_>,
    runner: &mut Runner<'_>,
    recipes: &'a [Recipe],
) -> Result<Vec<Module<'a>>> {
    let (mut wanted, mut layouts) = (Vec::new(), Vec::new());
    for recipe in recipes {
        if recipe.language == Language::Ptx {
            let (shipped, assembling) = ptx_input::tasks(context, recipe)?;
            wanted.extend(assembling.into_iter().map(Wanted::Assembled));
            layouts.push(shipped);
        } else {
            let shipped = recipe.images.by_arch();
            let archs = shipped.keys();
            wanted.extend(archs.map(|&arch| Wanted::Compiled(Subject { recipe, arch })));
            layouts.push(shipped);
        }
    }
    let mut compiled = images::make(context, runner, wanted)?.into_iter();
    let modules = recipes.iter().zip(layouts).map(|(recipe, shipped)| {
        let targets = shipped.into_iter().zip(&mut compiled);
        let targets = targets.map(|((arch, shipped), code)| Target {
            arch,
            shipped,
            code,
            linked_from: Vec::new(),
            checked: None,
        });
        Module {
            name: &recipe.name,
            title: &recipe.title,
            path: recipe.module.clone(),
            recipes: std::slice::from_ref(recipe),
            targets: targets.collect(),
        }
    });
    Ok(modules.collect())
}

/// The files share their device variables, so they are loaded together, as the module `linked`.
fn link<'a>(
    attempt: &Attempt<'_>,
    runner: &mut Runner<'_>,
    recipes: &'a [Recipe],
) -> Result<Module<'a>> {
    if let Some(ptx) = recipes.iter().find(|it| it.language == Language::Ptx) {
        return Err(error!(
            Setting,
            "{} is PTX, which rdc(true) does not link", ptx.name
        )
        .help("compile it in a second Build"));
    }
    let mut by_arch = BTreeMap::<_, Vec<_>>::new();
    for module in compile(attempt.context, runner, recipes)? {
        for target in module.targets {
            by_arch.entry(target.arch).or_default().push(target.code);
        }
    }
    let tasks = by_arch.iter().map(|(&arch, files)| {
        let files = files.iter().map(|it| &it.product).collect();
        device_link::cubins(attempt.context, LINKED, arch, files)
    });
    let linked = runner.run(tasks.collect::<Result<_>>()?)?;
    let targets = by_arch.into_iter().zip(linked);
    let targets = targets.map(|((arch, linked_from), code)| Target {
        arch,
        shipped: vec![Image::sass(arch)],
        code,
        linked_from,
        checked: None,
    });
    Ok(Module {
        name: LINKED,
        title: LINKED,
        path: vec!["linked".to_owned()],
        recipes,
        targets: targets.collect(),
    })
}

fn add_checks(
    context: &Context<'_>,
    runner: &mut Runner<'_>,
    modules: &mut [Module<'_>],
) -> Result<()> {
    let tasks = modules.iter().flat_map(|module| {
        let targets = module.targets.iter();
        targets.map(|target| bounds::task(context, module.checking(target)))
    });
    let checked = runner.run(tasks.collect())?;
    for (target, code) in modules
        .iter_mut()
        .flat_map(|it| &mut it.targets)
        .zip(checked)
    {
        target.checked = Some(code);
    }
    Ok(())
}

/// Two files must not share an output, on a file system that ignores case either.
fn refuse_clashes(recipes: &[Recipe]) -> Result<()> {
    let mut owners = HashMap::new();
    for recipe in recipes {
        if let Some(first) = owners.insert(recipe.module.join("/").to_lowercase(), &recipe.name) {
            let module = paths::name(recipe.module.join("::").as_ref());
            return Err(error!(
                Source,
                "{first} and {} would both become the module `{module}`", recipe.name
            )
            .help("rename one of them"));
        }
    }
    Ok(())
}
