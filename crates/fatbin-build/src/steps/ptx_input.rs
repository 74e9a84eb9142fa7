//! Kernels that arrive as PTX, and need only assembling.

use super::{derived, image::Code, job::Task, unit::Compiled};
use crate::{
    Result,
    engine::Key,
    error,
    lean::Gather,
    nvcc::{Context, Recipe, Workshop},
    outcome::Step,
    paths,
};
use fatbin_arch::{Arch, Image, ImageKind, ptx::Ptx};
use std::{collections::BTreeMap, sync::Arc};

/// The file's images by architecture, and a task for each architecture.
type Fitted<'a> = (BTreeMap<Arch, Vec<Image>>, Vec<Task<'a, Compiled<Code>>>);

/// Fits the planned images to the PTX. The fallback is the file as it is: to give it a newer target
/// could change what its instructions mean.
pub(crate) fn tasks<'a>(context: &Context<'_>, recipe: &'a Recipe) -> Result<Fitted<'a>> {
    let name = &recipe.name;
    let saved = paths::read(&context.root.join(name))?;
    // ptxas takes no byte order mark, and the driver stops reading at a NUL.
    let text = saved.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&saved);
    let text = Arc::<[u8]>::from(text.strip_suffix(&[0]).unwrap_or(text));
    let unreadable = |problem| {
        error!(Source, "{name} cannot be read as PTX: {problem}")
            .help("give `Build::ptx` the text that rustc's --emit=asm or `nvcc -ptx` writes")
    };
    let own = Image::ptx(Ptx::parse(&text).map_err(unreadable)?.target);
    // A fallback is never assembled for a target of its own, unless there is nothing else.
    let has_fallback = recipe
        .images
        .iter()
        .any(|image| image.kind == ImageKind::Ptx);
    let lowest = recipe.images.archs().first().copied();
    let machine_code = recipe.images.iter().filter(|it| it.kind == ImageKind::Sass);
    let mut shipped: BTreeMap<_, _> = machine_code.map(|it| (it.arch, vec![it])).gather();
    if shipped.is_empty() {
        shipped.extend(lowest.map(|arch| (arch, Vec::new())));
    }
    if let Some(arch) = shipped.keys().find(|arch| !own.runs_on(arch.capability())) {
        let reason = recipe
            .images
            .reason(*arch)
            .map(ToString::to_string)
            .unwrap_or_default();
        return Err(error!(
            Targets,
            "{name} is PTX for sm_{}, so it cannot become sm_{arch}, chosen because {reason}",
            own.arch
        )
        .help(format!(
            "add `.min_arch({})`, or write the PTX for an older GPU",
            own.arch.capability().number()
        )));
    }
    if let Some(lowest) = shipped.values_mut().next().filter(|_| has_fallback) {
        lowest.push(own);
    }

    let key = Key::new("assembled")
        .part(name)
        .part(&text)
        .parts(&recipe.flags);
    let task = |&arch| {
        let ptx = text.clone();
        let tool = move |workshop: &Workshop<'_>| {
            let doing = format!("assemble {name} for sm_{arch}");
            let (cubin, said) = workshop
                .assemble(&ptx, arch, &recipe.flags, &doing)
                .map_err(|error| error.reworded(&|said| at_the_source(name, said)))?;
            let code = Code {
                cubin,
                ptx: ptx.to_vec(),
            };
            Ok((code, at_the_source(name, &said)))
        };
        derived::task(context, (name, Step::Image(arch)), key.clone(), tool)
    };
    let tasks = shipped.keys().map(task).collect();
    Ok((shipped, tasks))
}

/// The assembler was given a copy. Its places become those of the file `name`, in nvcc's own form.
fn at_the_source(name: &str, said: &str) -> String {
    let placed = |text: &str| {
        let (line, rest) = text
            .strip_prefix("ptxas unit.ptx, line ")?
            .split_once("; ")?;
        let (severity, message) = rest.split_once(':')?;
        Some(format!("{name}({line}): {}:{message}", severity.trim_end()))
    };
    let lines = said.split_inclusive('\n');
    String::from_iter(lines.map(|it| placed(it).unwrap_or_else(|| it.replace("unit.ptx", name))))
}
