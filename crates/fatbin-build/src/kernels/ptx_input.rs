//! Kernels that arrive as PTX, and need only assembling.

use crate::{
    Error, ErrorKind, Result, Step,
    compile::{Context, Derived, Product, Recipe, Workshop},
    digest::Key,
    paths,
};
use fatbin_arch::{Arch, Image, ImageKind, ptx::Ptx};
use std::{collections::BTreeMap, sync::Arc};

/// One job for each architecture of `shipped`, which is first fitted to the PTX. The fallback is
/// the file as it is: to give it a newer target could change what its instructions mean.
pub(super) fn jobs<'a>(
    context: &Context<'_>,
    recipe: &'a Recipe,
    shipped: &mut BTreeMap<Arch, Vec<Image>>,
) -> Result<Vec<Derived<'a>>> {
    let name = &recipe.name;
    let saved = paths::read(&context.root.join(name))?;
    // ptxas takes no byte order mark, and the driver stops reading at a NUL.
    let text = saved.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&saved);
    let text = Arc::<[u8]>::from(text.strip_suffix(&[0]).unwrap_or(text));
    let unreadable = |problem| {
        Error::new(
            ErrorKind::Source,
            format!("{name} cannot be read as PTX: {problem}"),
        )
        .help("give `Build::ptx` the text that rustc's --emit=asm or `nvcc -ptx` writes")
    };
    let own = Image::ptx(Ptx::parse(&text).map_err(unreadable)?.target);
    // A fallback is never assembled for a target of its own, unless there is nothing else.
    let has_fallback = recipe
        .images
        .iter()
        .any(|image| image.kind == ImageKind::Ptx);
    let lowest = shipped.keys().next().copied();
    shipped.retain(|_, images| {
        images.retain(|image| image.kind == ImageKind::Sass);
        !images.is_empty()
    });
    if shipped.is_empty() {
        shipped.extend(lowest.map(|arch| (arch, Vec::new())));
    }
    if let Some(arch) = shipped.keys().find(|arch| !own.runs_on(arch.capability())) {
        let reason = recipe
            .images
            .reason(*arch)
            .map(ToString::to_string)
            .unwrap_or_default();
        let cause = format!(
            "{name} is PTX for sm_{}, so it cannot become sm_{arch}, chosen because {reason}",
            own.arch
        );
        return Err(Error::new(ErrorKind::Targets, cause).help(format!(
            "add `.min_arch({})`, or write the PTX for an older GPU",
            own.arch.capability().number()
        )));
    }
    if let Some(lowest) = shipped.values_mut().next().filter(|_| has_fallback) {
        lowest.push(own);
    }

    let key = Key::new("assembled").part(&text).parts(&recipe.flags);
    let job = |&arch| {
        let text = text.clone();
        Derived::new(
            context,
            name,
            Step::Image(arch),
            key.clone(),
            move |workshop: &Workshop<'_>| {
                let doing = format!("assemble {name} for sm_{arch}");
                let (cubin, said) = workshop.assemble(&text, arch, &recipe.flags, &doing)?;
                Ok((
                    Product::new(cubin, text.to_vec()),
                    said.replace("unit.ptx", name),
                ))
            },
        )
    };
    Ok(shipped.keys().map(job).collect())
}
