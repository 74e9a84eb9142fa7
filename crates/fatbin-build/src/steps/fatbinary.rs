//! Packing a module's images, and reading the result back.

use super::{derived, image::Code, job::Task};
use crate::{
    Result,
    config::{Language, shell},
    engine::{Key, Stored, record},
    lean::Gather,
    nvcc::{Context, Recipe, Workshop, products},
    outcome::Step,
    plan::gencode,
};
use fatbin_arch::{Arch, Image, ImageKind};

/// What goes into one fatbinary.
pub(crate) struct Packing<'a> {
    pub name: &'a str,
    /// A source and a target of the module, to ask nvcc about.
    pub sample: (&'a Recipe, Arch),
    pub images: Vec<(Image, &'a Stored<Code>)>,
    /// Whether to compress machine code too, and not only PTX.
    pub is_compact: bool,
}

pub(crate) struct Packed(pub Vec<u8>);
record!(Packed: 0);

pub(crate) fn task<'a>(context: &Context<'_>, packing: Packing<'a>) -> Task<'a, Stored<Packed>> {
    let key = Key::new("fatbinary")
        .part(packing.name)
        .part([u8::from(packing.is_compact)])
        .parts(&packing.sample.0.flags)
        .parts(packing.images.iter().map(|(_, code)| code.digest))
        .parts(packing.images.iter().map(|(image, _)| image.to_string()));
    let subject = (packing.name, Step::Fatbinary);
    derived::task(context, subject, key, move |workshop| {
        pack(workshop, &packing)
    })
}

fn pack(workshop: &Workshop<'_>, packing: &Packing<'_>) -> Result<(Packed, String)> {
    let doing = format!("pack the images of {}", packing.name);
    let mut command = workshop.command(&workshop.context.toolchain.fatbinary);
    command.arg("--create=unit.fatbin");
    command.args(options(workshop, packing.sample, &doing)?);
    command.args(packing.is_compact.then_some("-compress-all"));
    // The tool splits an image's description at commas, which the way to the folder may have.
    command.current_dir(workshop.folder());
    for (Image { kind, arch }, code) in &packing.images {
        let mut code = code.read()?;
        // The packer of CUDA 12.4 drops the first line.
        if code.ptx.trim_ascii_start().starts_with(b".") {
            code.ptx.splice(..0, *b"//\n");
        }
        let (kind, extension, bytes) = match kind {
            ImageKind::Sass => ("elf", "cubin", &code.cubin),
            ImageKind::Ptx => ("ptx", "ptx", &code.ptx),
        };
        let file = format!("sm_{arch}.{extension}");
        workshop.provide(&file, bytes)?;
        command.arg(format!("--image3=kind={kind},sm={arch},file={file}"));
    }
    let said = workshop.run(&mut command, &doing)?;
    let packed = workshop.take("unit.fatbin", &doing)?;
    let planned = packing.images.iter().map(|(image, _)| *image).gather();
    match products::difference(&packed, &planned) {
        Some(problem) => Err(workshop.unplanned(&doing, &problem)),
        None => Ok((Packed(packed), said)),
    }
}

/// What nvcc itself would tell the packer for these flags: how to compress, and the assembler's
/// options, which the driver needs again when it compiles the PTX.
fn options(
    workshop: &Workshop<'_>,
    (recipe, arch): (&Recipe, Arch),
    doing: &str,
) -> Result<Vec<String>> {
    let (cache, is_cuda) = (&workshop.context.cache, recipe.language == Language::Cuda);
    let source = if is_cuda { &recipe.name } else { "kernels.cu" };
    let key = Key::new("packer").part(workshop.context.toolchain.identity);
    let key = key.part(arch.to_string()).part(source);
    let key = key.parts(&recipe.flags).finish();
    if let Some(known) = cache.get(key) {
        return Ok(known);
    }
    let mut command = workshop.nvcc();
    command.args(["--dryrun", "-fatbin", &gencode(Image::sass(arch))]);
    command
        .args(recipe.flags.iter().filter(|flag| *flag != "-rdc=true"))
        .args(["-x=cu", source]);
    let steps = workshop.run(&mut command, doing)?;
    let packing = steps.lines().rfind(|step| step.contains("--create="));
    let packing =
        packing.ok_or_else(|| workshop.unplanned(doing, "nvcc would write no fatbinary"))?;
    let words = shell::words(packing)
        .into_iter()
        .skip_while(|word| !word.starts_with('-'));
    let options = words.filter(|it| !it.starts_with("--create") && !it.starts_with("--image"));
    let options = Vec::from_iter(options);
    cache.put(key, &options);
    Ok(options)
}
