//! A source's host code with its device code for every target, for a library.

use super::{
    job::Task,
    records::Answer,
    unit::{Compiled, Fresh, Unit},
};
use crate::{
    Result,
    config::Language,
    engine::record,
    launchers::Survey,
    nvcc::{Context, Invocation, Phase, Preprocessed, Recipe, Workshop, assembler},
    outcome::{Step, Work},
    paths,
};
use fatbin_arch::{Image, ptx::Ptx};
use std::{fs, path::Path};

pub(crate) struct Object {
    pub bytes: Vec<u8>,
    pub survey: Survey,
    /// With rdc, a kernel's work may be in another file. The survey is then left to the device
    /// link, and this is the PTX of each target.
    pub unlinked: Vec<Vec<u8>>,
}
record!(Object: bytes, survey, unlinked);

pub(crate) fn task<'a>(context: &Context<'_>, recipe: &'a Recipe) -> Task<'a, Compiled<Object>> {
    let unit = Unit::new(context, Invocation::object(context, recipe), Step::Object);
    unit.task(Box::new(compile))
}

fn compile(
    unit: &Unit<'_>,
    workshop: &Workshop<'_>,
    earlier: Option<&Preprocessed>,
) -> Result<Fresh<Object>> {
    let (context, invocation) = (workshop.context, &unit.invocation);
    // A wrapper would neither pass on the assembler's list, nor see an edit to such a file.
    let direct = context.wrapper.is_none() || earlier.is_some_and(Preprocessed::may_embed);
    let mut command = if direct {
        workshop.nvcc()
    } else {
        workshop.wrapped_nvcc()
    };
    command.args((direct && context.toolchain.has_gnu_assembler).then_some(assembler::ASK));
    let slots = workshop.grant.slots;
    command.args((slots > 1).then(|| format!("--threads={slots}")));
    let said = invocation.run(workshop, command, Phase::Object)?;

    let doing = invocation.doing();
    let bytes = workshop.take("unit.o", &doing)?;
    let targets = workshop.left("ptx").into_iter().map(|it| paths::read(&it));
    let targets = targets.collect::<Result<Vec<_>>>()?;
    judge_spills_of_ptx(invocation, workshop, &targets)?;
    let (survey, unlinked) = match context.settings.rdc {
        true => (Ok(Survey::default()), targets),
        false => (Survey::of(&targets), Vec::new()),
    };
    let survey = survey.map_err(|problem| workshop.unplanned(&doing, &problem))?;
    let object = Object {
        bytes,
        survey,
        unlinked,
    };
    Ok(Fresh {
        answer: Answer::new(context, &object, &said)?,
        work: Work::Built,
        tells_its_place: true,
        embedded: embedded(invocation, workshop, earlier)?,
    })
}

/// nvcc allocates no registers for a target that is PTX alone, so it has reported nothing of it.
fn judge_spills_of_ptx(
    invocation: &Invocation<'_>,
    workshop: &Workshop<'_>,
    targets: &[Vec<u8>],
) -> Result<()> {
    let (Recipe { flags, images, .. }, doing) = (invocation.recipe, invocation.doing());
    if !invocation.recipe.denies_spills() {
        return Ok(());
    }
    for ptx in targets {
        let parsed = Ptx::parse(ptx).map_err(|it| workshop.unplanned(&doing, &it.to_string()))?;
        if !images.iter().any(|it| it == Image::sass(parsed.target)) {
            workshop.assemble(ptx, parsed.target, flags, &doing)?;
        }
    }
    Ok(())
}

fn embedded(
    invocation: &Invocation<'_>,
    workshop: &Workshop<'_>,
    earlier: Option<&Preprocessed>,
) -> Result<Option<Vec<String>>> {
    let root = &workshop.context.root;
    let may_embed = || match earlier {
        Some(text) => Ok(text.may_embed()),
        None => invocation.kept_text(workshop).map(|text| text.may_embed()),
    };
    let Ok(list) = fs::read(workshop.folder().join(assembler::LIST)) else {
        return Ok((!may_embed()?).then(Vec::new));
    };
    let mut files = assembler::listed(&String::from_utf8_lossy(&list));
    files.retain(|file| {
        paths::resolve(&root.join(file)).is_ok_and(|it| !it.starts_with(workshop.folder()))
    });
    // It always lists the source's bare name, which is a file if the source is in the root.
    let source = paths::name(Path::new(&invocation.recipe.name));
    if files.contains(&source) && !may_embed()? {
        files.retain(|file| *file != source);
    }
    // Only a compile straight from the source takes a precompiled header, and in silence.
    let plain = earlier.filter(|_| invocation.recipe.language != Language::Cuda);
    let headers = plain.into_iter().flat_map(|text| text.files.keys());
    let precompiled = headers.map(|header| format!("{header}.gch"));
    files.extend(precompiled.filter(|it| root.join(it).is_file()));
    Ok(Some(files))
}
