//! Packing a module's images, and reading the result back.

use super::Module;
use crate::{
    Result, Step,
    compile::{Context, Derived, Product, Workshop},
    digest::Key,
    error::list,
    plan::gencode,
    shell,
    sources::Language,
};
use fatbin_arch::{Image, ImageKind, container::Fatbinary};
use std::{collections::BTreeSet, path::Path};

pub(super) fn job<'a>(context: &Context<'_>, module: &'a Module<'a>) -> Derived<'a> {
    let key = Key::new("fatbinary")
        .part(&module.name)
        .parts(&module.recipes[0].flags)
        .parts(module.units.iter().map(|unit| unit.product.digest))
        .parts(images(module).map(|(image, _)| image.to_string()));
    Derived::new(
        context,
        &module.name,
        Step::Fatbinary,
        key,
        move |workshop: &Workshop<'_>| {
            let doing = format!("pack the images of {}", module.name);
            let mut command = workshop.command(&workshop.context.toolchain.fatbinary);
            command.arg("--create=unit.fatbin");
            command.args(options(workshop, module, &doing)?);
            // The tool splits an image's description at commas, which the way to the folder may have.
            command.current_dir(workshop.folder());
            for (image, bytes) in images(module) {
                let (kind, extension) = match image.kind {
                    ImageKind::Sass => ("elf", "cubin"),
                    ImageKind::Ptx => ("ptx", "ptx"),
                };
                let file = format!("sm_{}.{extension}", image.arch);
                workshop.provide(&file, bytes)?;
                command.arg(format!(
                    "--image3=kind={kind},sm={},file={file}",
                    image.arch
                ));
            }
            let said = workshop.run(&mut command, &doing)?;
            let packed = workshop.take(Path::new("unit.fatbin"), &doing)?;
            let planned = images(module).map(|(image, _)| image).collect();
            if let Some(problem) = difference(&packed, &planned) {
                return Err(workshop.unplanned(&doing, &problem));
            }
            Ok((Product::new(packed, Vec::new()), said))
        },
    )
}

fn images<'a>(module: &'a Module<'_>) -> impl Iterator<Item = (Image, &'a [u8])> {
    module.units.iter().flat_map(|unit| {
        unit.shipped.iter().map(|&image| match image.kind {
            ImageKind::Sass => (image, unit.product.code.as_slice()),
            ImageKind::Ptx => (image, unit.product.text.as_slice()),
        })
    })
}

/// What nvcc itself would tell the packer for these flags: how to compress, and the assembler's
/// options, which the driver needs again when it compiles the PTX.
fn options(workshop: &Workshop<'_>, module: &Module<'_>, doing: &str) -> Result<Vec<String>> {
    let recipe = &module.recipes[0];
    let mut command = workshop.nvcc();
    command.args([
        "--dryrun",
        "-fatbin",
        &gencode(Image::sass(module.units[0].arch)),
    ]);
    command
        .args(recipe.flags.iter().filter(|flag| *flag != "-rdc=true"))
        .arg("-x=cu");
    command.arg(if recipe.language == Language::Cuda {
        &recipe.name
    } else {
        "kernels.cu"
    });
    let steps = workshop.run(&mut command, doing)?;
    let packing = steps.lines().rfind(|step| step.contains("--create="));
    let packing =
        packing.ok_or_else(|| workshop.unplanned(doing, "nvcc would write no fatbinary"))?;
    let words = shell::words(packing)
        .into_iter()
        .skip_while(|word| !word.starts_with('-'));
    Ok(words
        .filter(|word| !word.starts_with("--create") && !word.starts_with("--image"))
        .collect())
}

/// How a fatbinary departs from the plan, if it does.
pub(crate) fn difference(packed: &[u8], planned: &BTreeSet<Image>) -> Option<String> {
    match Fatbinary::parse(packed).map(|it| BTreeSet::from_iter(it.images())) {
        Ok(found) if found == *planned => None,
        Ok(found) => Some(format!(
            "it holds {} in place of {}",
            list(found),
            list(planned)
        )),
        Err(malformed) => Some(malformed.to_string()),
    }
}
