//! A source's device code for one target.

use super::{
    job::Task,
    records::Answer,
    unit::{Compiled, Fresh, Unit},
};
use crate::{
    Result,
    engine::record,
    nvcc::{Context, Invocation, Phase, Recipe, Workshop, diagnostics},
    outcome::{Step, Work},
};
use fatbin_arch::Arch;
use memchr::memmem;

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
        compile(unit, workshop, arch, earlier.is_some())
    }))
}

/// A unit that `was_preprocessed` stops at the PTX to ask the cache. That would cost a first build
/// a few percent, and a wrapper does its own staging.
fn compile(
    unit: &Unit<'_>,
    workshop: &Workshop<'_>,
    arch: Arch,
    was_preprocessed: bool,
) -> Result<Fresh<Code>> {
    let (cache, invocation) = (&workshop.context.cache, &unit.invocation);
    let doing = invocation.doing();
    let assembled = |cubin, ptx, said: &str| {
        let answer = Answer::new(Code { cubin, ptx }, said);
        let key = unit.ptx_key(&answer.product.ptx);
        answer.store(cache, key, diagnostics::is_from_assembler);
        (answer, Work::Built)
    };
    let in_one_go = !was_preprocessed || unit.records_lines || workshop.context.wrapper.is_some();
    let (answer, work) = if in_one_go {
        let said = invocation.run(workshop, workshop.wrapped_nvcc(), Phase::Cubin)?;
        let cubin = workshop.take("unit.cubin", &doing)?;
        assembled(cubin, take_ptx(workshop, arch, &doing)?, &said)
    } else {
        let said = invocation.run(workshop, workshop.nvcc(), Phase::Ptx)?;
        let ptx = take_ptx(workshop, arch, &doing)?;
        let (mut answer, work) = match Answer::load(cache, unit.ptx_key(&ptx)) {
            Some(answer) => (answer, Work::SamePtx),
            None => {
                let (cubin, said) = workshop.assemble(&ptx, arch, &invocation.flags, &doing)?;
                assembled(cubin, ptx, &said)
            }
        };
        let mut warnings = diagnostics::messages(&said);
        warnings.retain(|warning| !diagnostics::is_from_assembler(warning));
        answer.warnings.splice(..0, warnings);
        (answer, work)
    };
    Ok(Fresh {
        tells_its_place: tells_its_place(&answer.product.ptx),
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
        .any(|mark| memmem::find(ptx, mark).is_some())
}
