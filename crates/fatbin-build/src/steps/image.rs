//! A source's device code for one target.

use super::{
    job::Task,
    records::Answer,
    unit::{Compiled, Fresh, Unit},
};
use crate::{
    Result,
    engine::record,
    nvcc::{Context, Invocation, Phase, Preprocessed, Recipe, Workshop, diagnostics},
    outcome::{Step, Work},
    scan,
};
use fatbin_arch::Arch;

/// Device code in both its forms.
pub(crate) struct Code {
    pub cubin: Vec<u8>,
    pub ptx: Vec<u8>,
}
record!(Code: cubin, ptx);

pub(crate) fn task<'a>(
    context: &Context<'_>,
    recipe: &'a Recipe,
    arch: Arch,
) -> Task<'a, Compiled<Code>> {
    let invocation = Invocation::image(context, recipe, arch);
    let unit = Unit::new(context, invocation, Step::Image(arch));
    unit.task(Box::new(move |unit, workshop, earlier| {
        compile(unit, workshop, arch, earlier)
    }))
}

/// A unit that was preprocessed `earlier` stops at the PTX to ask the cache. That would cost a first
/// build a few percent, and a wrapper does its own staging.
fn compile(
    unit: &Unit<'_>,
    workshop: &Workshop<'_>,
    arch: Arch,
    earlier: Option<&Preprocessed>,
) -> Result<Fresh<Code>> {
    let (context, invocation) = (workshop.context, &unit.invocation);
    let doing = invocation.doing();
    let ccache = earlier.filter(|_| !unit.records_lines && context.wrapper.is_some());
    let ccache = ccache.and_then(|text| workshop.nvcc_behind_ccache(unit.key_here(context, text)));
    let is_wrapped = context.wrapper.is_some() && ccache.is_none();
    let in_one_go = earlier.is_none() || unit.records_lines || is_wrapped;
    let said = match (ccache, earlier.zip(unit.origin.as_ref())) {
        (Some(ccache), _) => invocation.run(workshop, ccache, Phase::PtxAlone)?,
        (_, Some((text, origin))) => {
            let source = [&*invocation.recipe.input, origin];
            workshop.run(
                &mut invocation.of_text(workshop, &text.bytes, source)?,
                &doing,
            )?
        }
        _ if in_one_go => invocation.run(workshop, workshop.wrapped_nvcc(), Phase::Cubin)?,
        _ => invocation.run(workshop, workshop.nvcc(), Phase::Ptx)?,
    };
    let cubin = in_one_go.then(|| workshop.take("unit.cubin", &doing));
    let (cubin, ptx) = (cubin.transpose()?, take_ptx(workshop, arch, &doing)?);
    let (key, tells_its_place) = (unit.ptx_key(&ptx), tells_its_place(&ptx));
    let assembled = |(cubin, said): (_, String), ptx| {
        let answer = Answer::new(context, &Code { cubin, ptx }, &said)?;
        answer.store(&context.cache, key, diagnostics::is_from_assembler);
        Result::Ok((answer, Work::Built))
    };
    let (answer, work) = if let Some(cubin) = cubin {
        assembled((cubin, said), ptx)?
    } else {
        let (mut answer, work) = match Answer::load(context, key) {
            Some(answer) => (answer, Work::SamePtx),
            None => assembled(
                workshop.assemble(&ptx, arch, &invocation.flags, &doing)?,
                ptx,
            )?,
        };
        let mut warnings = diagnostics::messages(&said);
        warnings.retain(|warning| !diagnostics::is_from_assembler(warning));
        answer.warnings.splice(..0, warnings);
        (answer, work)
    };
    Ok(Fresh {
        tells_its_place,
        answer,
        work,
        embedded: Some(Vec::new()),
    })
}

fn take_ptx(workshop: &Workshop<'_>, arch: Arch, doing: &str) -> Result<Vec<u8>> {
    let file = workshop.left("ptx").pop().unwrap_or("unit.ptx".into());
    let ptx = workshop.take(&file, doing)?;
    let head = String::from_utf8_lossy(&ptx[..ptx.len().min(4096)]).into_owned();
    let target = head
        .lines()
        .find_map(|line| line.strip_prefix(".target ")?.split(',').next());
    match target.map(str::trim).unwrap_or("no target") {
        target if target.parse() == Ok(arch) => Ok(ptx),
        other => Err(workshop.unplanned(doing, &format!("the PTX is for {other}"))),
    }
}

/// nvcc hashes the source's path into the names of things with internal linkage.
fn tells_its_place(ptx: &[u8]) -> bool {
    [&b"_GLOBAL__N_"[..], b"_INTERNAL_", b"__nv_static_"]
        .iter()
        .any(|mark| scan::find(ptx, mark).is_some())
}
