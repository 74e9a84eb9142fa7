//! Separate compilation: the files' relocatable cubins, linked into one for each target.

use super::{Compiled, Module};
use crate::{
    Error, ErrorKind, Result, Step,
    compile::{Context, Derived, Product, Recipe, Workshop},
    digest::Key,
    library::locate,
    plan::gencode,
    session::{Session, as_jobs},
    sources::Language,
};
use fatbin_arch::{Arch, Image};

const NAME: &str = "the linked device code";

/// The files share their device variables, so they are loaded together, as the module `linked`.
pub(super) fn link<'a>(session: &mut Session<'_>, recipes: &'a [Recipe]) -> Result<Module<'a>> {
    if let Some(ptx) = recipes
        .iter()
        .find(|recipe| recipe.language == Language::Ptx)
    {
        return Err(Error::new(
            ErrorKind::Setting,
            format!("{} is PTX, which rdc(true) does not link", ptx.name),
        )
        .help("compile it in a second Build"));
    }
    let parts = super::compile(session, recipes)?;
    let archs = session.plan.archs();
    let mut jobs = Vec::new();
    for (index, &arch) in archs.iter().enumerate() {
        let cubins = parts
            .iter()
            .map(|part| &part.units[index].product)
            .collect();
        jobs.push(job(session, arch, cubins)?);
    }
    let linked = session.run(&Vec::from_iter(as_jobs(&jobs)))?;
    drop(jobs);
    let mut parts: Vec<_> = parts.into_iter().map(|it| it.units.into_iter()).collect();
    let units = linked.into_iter().zip(archs).map(|(product, arch)| {
        let parts = parts
            .iter_mut()
            .filter_map(|units| Some(units.next()?.product));
        Compiled::new(arch, vec![Image::sass(arch)], product, parts.collect())
    });
    Ok(Module {
        name: NAME.to_owned(),
        path: vec!["linked".to_owned()],
        recipes,
        units: units.collect(),
    })
}

fn job<'a>(session: &Session<'_>, arch: Arch, cubins: Vec<&'a Product>) -> Result<Derived<'a>> {
    let context: &Context<'_> = session.context;
    let mut flags = context.flags(&session.build.options)?;
    flags.extend(locate::device_runtime_flags(context)?);
    let key = Key::new("linked")
        .parts(cubins.iter().map(|it| it.digest))
        .parts(&flags)
        .part(arch.to_string());
    Ok(Derived::new(
        context,
        NAME,
        Step::DeviceLink,
        key,
        move |workshop: &Workshop<'_>| {
            let doing = format!("link the device code for sm_{arch}");
            let mut command = workshop.nvcc();
            command
                .args(["-dlink", "-cubin", &gencode(Image::sass(arch))])
                .args(&flags);
            for (index, cubin) in cubins.iter().enumerate() {
                command.arg(workshop.provide(&format!("file{index}.cubin"), &cubin.code)?);
            }
            let said = workshop.run(
                command.args(["-o", &workshop.argument("unit.cubin")?]),
                &doing,
            )?;
            let ptx = cubins
                .iter()
                .map(|it| it.text.as_slice())
                .collect::<Vec<_>>()
                .concat();
            Ok((Product::new(workshop.take_cubin(&doing)?, ptx), said))
        },
    ))
}
