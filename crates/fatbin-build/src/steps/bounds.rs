//! `FATBIN_DEBUG=bounds`: a module's code for one target, with checks added and assembled again.
//!
//! The bindings are still read from the plain code, so the mode cannot change them.

use super::{derived, device_link, image::Code, job::Task};
use crate::{
    Result,
    engine::{Key, Stored},
    error,
    nvcc::{Context, Recipe, Workshop, spills},
    outcome::Step,
    paths,
};
use fatbin_arch::{
    Arch, ImageKind,
    cubin::Cubin,
    ptx::bounds::{Manifest, Surroundings, Unit, rewrite},
};
use std::collections::HashMap;

/// What is checked together.
pub(crate) struct Checking<'a> {
    pub name: &'a str,
    pub arch: Arch,
    /// The whole module, without checks.
    pub plain: &'a Stored<Code>,
    /// Its sources, each with its own code.
    pub parts: Vec<(&'a Recipe, &'a Stored<Code>)>,
}

struct Around<'a> {
    context: &'a Context<'a>,
    registers: HashMap<&'a str, u32>,
}

impl Surroundings for Around<'_> {
    fn registers(&self, kernel: &str) -> Option<u32> {
        self.registers.get(kernel).copied()
    }

    fn own_file(&self, path: &str) -> Option<String> {
        let name = || paths::within(&self.context.root, path.as_ref());
        (!self.context.toolchain.provides(path, true)).then(|| name().display().to_string())
    }
}

pub(crate) fn task<'a>(context: &Context<'_>, checking: Checking<'a>) -> Task<'a, Stored<Code>> {
    let key = Key::new("bounds")
        .part(env!("FATBIN_BUILD_SOURCES"))
        .path(&context.root)
        .part(checking.plain.digest);
    let add = |key: Key, (it, _): &(&Recipe, _)| key.part(&it.name).parts(&it.flags);
    let key = checking.parts.iter().fold(key, add);
    let subject = (checking.name, Step::Bounds(checking.arch));
    derived::task(context, subject, key, move |workshop| {
        // The assembler has said the same of the plain code.
        Ok((check(workshop, &checking)?, String::new()))
    })
}

fn check(workshop: &Workshop<'_>, checking: &Checking<'_>) -> Result<Code> {
    let (context, Checking { name, arch, .. }) = (workshop.context, checking);
    let doing = format!("add bounds checks to {name} for sm_{arch}");
    let unplanned = |problem: &dyn ToString| workshop.unplanned(&doing, &problem.to_string());
    let plain = checking.plain.read()?.cubin;
    let plain = Cubin::parse(&plain).map_err(|it| unplanned(&it))?;
    let kernels = plain.kernels.iter();
    let limits = kernels.filter_map(|it| Some((it.symbol, same_occupancy(it.registers?))));
    let around = Around {
        context,
        registers: limits.collect(),
    };
    let codes = checking.parts.iter().map(|(_, code)| code.read());
    let codes = codes.collect::<Result<Vec<_>>>()?;
    let parts = checking.parts.iter().zip(&codes);
    let units = parts.map(|((recipe, _), code)| Unit {
        name: &recipe.name,
        ptx: &code.ptx,
    });
    let texts = rewrite(&Vec::from_iter(units), &around).map_err(|refusal| {
        error!(Source, "cannot {doing}: {refusal}")
            .help("build it without `bounds` in FATBIN_DEBUG, and please report the instruction")
    })?;

    // A linked function may not need more than any kernel that calls it.
    let least = around.registers.values().min();
    let least = least.filter(|_| context.settings.rdc);
    let mut cubins = Vec::new();
    for ((recipe, _), ptx) in checking.parts.iter().zip(&texts) {
        let mut flags = recipe.flags.clone();
        // The checks take registers. The image without them was held to this.
        flags.retain(|it| it != spills::DENIAL);
        flags.extend(least.map(|least| format!("--maxrregcount={least}")));
        cubins.push(workshop.assemble(ptx, *arch, &flags, &doing)?.0);
    }
    let cubin = match context.settings.rdc {
        true => device_link::link(workshop, *arch, cubins.iter().map(Vec::as_slice))?.0,
        false => cubins.concat(),
    };
    // Without it, the runtime would launch the kernels with a parameter too few.
    match Manifest::of(ImageKind::Sass, &cubin).map_err(|it| unplanned(&it))? {
        Some(_) => Ok(Code {
            cubin,
            ptx: texts.concat(),
        }),
        None => Err(unplanned(&"the list of checks is missing")),
    }
}

/// The most registers that let as many threads run as `registers` do. A contract may choose its
/// grid by that number, and a sum in another order has other bits.
fn same_occupancy(registers: u32) -> u32 {
    registers.next_multiple_of(8).clamp(32, 255)
}
