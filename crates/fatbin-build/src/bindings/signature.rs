//! Gives each kernel and variable of the images the names and types of the debug information.

use super::cpp_name::CppName;
use super::dwarf::Entry;
use super::inventory::{self, Inventory, Item};
use super::passes::{self, Pass};
use super::types::{Lowering, Number, Registry, Type, declaration};
use super::{BindError, File, pairing};
use fatbin_arch::code::Space;
use fatbin_arch::ptx::{self, Declaration};
use fatbin_arch::{Arch, Image};

/// What is generated for one file.
pub(super) struct BoundFile<'a> {
    pub file: &'a File<'a>,
    pub images: Vec<Image>,
    pub kernels: Vec<Kernel>,
    pub variables: Vec<Variable>,
}

pub(super) struct Kernel {
    pub name: CppName,
    pub symbols: Vec<String>,
    pub images: Vec<Image>,
    pub parameters: Vec<Parameter>,
}

pub(super) struct Parameter {
    pub offset: u64,
    pub ty: Type,
    /// `None` if only PTX describes it.
    pub source: Option<Source>,
}

/// A parameter as the C++ has it.
pub(super) struct Source {
    pub name: Option<String>,
    pub cpp: String,
}

pub(super) struct Variable {
    pub name: CppName,
    pub symbols: Vec<String>,
    pub space: Space,
    pub ty: Type,
    /// Its declaration, if the debug information has it.
    pub cpp: Option<String>,
}

pub(super) fn bind<'a>(
    file: &'a File<'a>,
    inventory: &Inventory<'_>,
    types: &mut Registry,
    warnings: &mut Vec<String>,
) -> Result<BoundFile<'a>, BindError> {
    let source = file.source;
    let passes = passes::all(file, inventory).unwrap_or_else(|reason| {
        warnings.push(format!(
            "{source} builds, but the compile with -G that reads its signatures failed, so its \
             parameters are bound without names or exact types.\n{}",
            reason.trim_end()
        ));
        Vec::new()
    });
    let mut binder = Binder {
        source,
        passes: passes
            .iter()
            .map(|pass| (pass, Lowering::new(&pass.dwarf)))
            .collect(),
        types,
        warnings,
        undescribed: Vec::new(),
    };
    let kernels = inventory.kernels.iter().map(|kernel| binder.kernel(kernel));
    let kernels = kernels.collect::<Result<Vec<_>, _>>()?;
    let variables = inventory
        .variables
        .iter()
        .filter_map(|variable| binder.variable(variable));
    let variables = variables.collect();
    if !passes.is_empty() && !binder.undescribed.is_empty() {
        binder.warnings.push(format!(
            "{source}: the compile with -G that reads signatures does not see {} as the real build \
             does, so the parameters are bound without names or exact types.\n\
             Look for a compiler wrapper or a flag that treats that compile differently.",
            list(&binder.undescribed)
        ));
    }
    if kernels.is_empty() {
        warnings.push(format!(
            "{source} has no kernel for any target.\n\
             A template needs an instantiation, in the file or through `Build::instantiate`; \
             a file that others include should be left out with `Build::exclude`."
        ));
    }
    Ok(BoundFile {
        file,
        images: inventory::images_of(file.units.iter()),
        kernels,
        variables,
    })
}

fn list(names: &[String]) -> String {
    const SHOWN: usize = 3;
    let shown: Vec<_> = names
        .iter()
        .take(SHOWN)
        .map(|name| format!("`{name}`"))
        .collect();
    match names.len().saturating_sub(SHOWN) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

struct Binder<'a> {
    source: &'a str,
    passes: Vec<(&'a Pass<'a>, Lowering<'a>)>,
    types: &'a mut Registry,
    warnings: &'a mut Vec<String>,
    undescribed: Vec<String>,
}

impl Binder<'_> {
    fn kernel(&mut self, kernel: &Item<'_, ptx::Kernel<'_>>) -> Result<Kernel, BindError> {
        let name = kernel.name.qualified();
        let mut readings = Vec::new();
        for (pass, lowering) in &mut self.passes {
            readings
                .extend(read(kernel, pass, lowering, self.types).map(|found| (pass.arch, found)));
        }
        self.check_readings_agree(&name, &readings)?;
        let described = |found: &[Parameter]| found.iter().filter(|p| p.source.is_some()).count();
        let best = readings
            .into_iter()
            .rev()
            .max_by_key(|(_, found)| described(found));
        let declared = &kernel.builds[0].ptx.parameters;
        let parameters = best.map_or_else(
            || {
                self.undescribed.push(name.clone());
                from_ptx(declared)
            },
            |(_, found)| found,
        );
        for (parameter, declared) in parameters.iter().zip(declared) {
            self.types.state_align(&parameter.ty, declared.align);
        }
        Ok(Kernel {
            name: kernel.name.clone(),
            symbols: kernel.symbols(),
            images: kernel.images(),
            parameters,
        })
    }

    /// Finds types of one size that differ, which the images alone cannot show.
    fn check_readings_agree(
        &self,
        kernel: &str,
        readings: &[(Arch, Vec<Parameter>)],
    ) -> Result<(), BindError> {
        let Some(((first_arch, first), others)) = readings.split_first() else {
            return Ok(());
        };
        for (arch, other) in others {
            for (index, (a, b)) in first.iter().zip(other).enumerate() {
                let (Some(a_source), Some(b_source)) = (&a.source, &b.source) else {
                    continue;
                };
                let named_as_a = |it: &Parameter| {
                    it.source
                        .as_ref()
                        .is_some_and(|it| it.name.is_some() && it.name == a_source.name)
                };
                let moved = !named_as_a(b) && other.iter().any(named_as_a);
                if a.ty != b.ty || moved {
                    let note = if a_source.cpp == b_source.cpp {
                        ", defined differently"
                    } else {
                        ""
                    };
                    return Err(BindError::Layout {
                        source: self.source.to_owned(),
                        kernel: kernel.to_owned(),
                        subject: format!("parameter {}", index + 1),
                        sides: Box::new([
                            (*arch, format!("`{}`", b_source.cpp)),
                            (*first_arch, format!("`{}`{note}", a_source.cpp)),
                        ]),
                    });
                }
            }
        }
        Ok(())
    }

    /// `None` for what the host has no use for. The compiler folds the value of a `const`
    /// variable into the code, so setting one would silently do nothing.
    fn variable(&mut self, variable: &Item<'_, (Space, Declaration<'_>)>) -> Option<Variable> {
        let (space, declared) = variable.builds[0].ptx;
        let name = &variable.name.name;
        let mut readings = Vec::new();
        for (pass, lowering) in &mut self.passes {
            let Some(entry) = pass.describes(&variable.key) else {
                continue;
            };
            if lowering.is_const(entry.of) {
                return None;
            }
            let ty = lowering.lower(entry.of, &format!("type_of_{name}"), self.types);
            let ty = ty.filter(|ty| ty.bytes() == declared.bytes);
            readings.extend(ty.map(|ty| (ty, declaration(&pass.dwarf, entry.of, name))));
        }
        let sizes_differ = variable
            .builds
            .iter()
            .any(|build| build.ptx.1.bytes != declared.bytes);
        if sizes_differ || readings.iter().any(|(ty, _)| *ty != readings[0].0) {
            self.warnings.push(format!(
                "{}: variable `{}` is not bound, because its type differs between targets.",
                self.source,
                variable.name.qualified()
            ));
            return None;
        }
        let (ty, cpp) = readings.into_iter().next().unzip();
        Some(Variable {
            name: variable.name.clone(),
            symbols: variable.symbols(),
            space,
            ty: ty.unwrap_or_else(|| Type::of_ptx_variable(&declared)),
            cpp,
        })
    }
}

fn from_ptx(declared: &[Declaration<'_>]) -> Vec<Parameter> {
    let parameter = |(declared, offset)| Parameter {
        offset,
        ty: Type::of_ptx_parameter(declared),
        source: None,
    };
    declared
        .iter()
        .zip(inventory::offsets(declared))
        .map(parameter)
        .collect()
}

/// A kernel's parameters by one pass, unless that lacks it or contradicts the image.
fn read(
    kernel: &Item<'_, ptx::Kernel<'_>>,
    pass: &Pass<'_>,
    lowering: &mut Lowering<'_>,
    types: &mut Registry,
) -> Option<Vec<Parameter>> {
    let built = kernel.built_for(pass.arch)?;
    let entries: Vec<_> = pass.dwarf.children(pass.describes(&kernel.key)?).collect();
    let lower = |entry: &&Entry<'_>| {
        lowering.lower(
            entry.of,
            &format!("type_of_{}", entry.name().unwrap_or("arg")),
            types,
        )
    };
    let lowered: Vec<_> = entries.iter().map(lower).collect();
    let may_be_missing: Vec<_> = match entries.len() < built.parameters.len() {
        true => built
            .used_parameters()
            .into_iter()
            .map(|used| !used)
            .collect(),
        false => vec![false; built.parameters.len()],
    };
    let pairs = pairing::pair(entries.len(), &may_be_missing, |described, actual| {
        lowered[described]
            .as_ref()
            .is_none_or(|ty| fits(ty, &built.parameters[actual]))
    })?;
    let mut parameters = from_ptx(&built.parameters);
    for ((parameter, index), is_unused) in parameters.iter_mut().zip(pairs).zip(may_be_missing) {
        let Some(index) = index else {
            if is_unused {
                parameter.ty = Type::byte_array(parameter.ty.bytes());
            }
            continue;
        };
        let name = entries[index].name();
        parameter.source = Some(Source {
            name: name.map(str::to_owned),
            cpp: declaration(&pass.dwarf, entries[index].of, name.unwrap_or_default()),
        });
        if let Some(ty) = &lowered[index] {
            parameter.ty = ty.clone();
        }
    }
    Some(parameters)
}

fn fits(ty: &Type, declared: &Declaration<'_>) -> bool {
    let is_float = match ty {
        Type::Number(number) => Some(matches!(number, Number::Float(_))),
        Type::Pointer { .. } => Some(false),
        _ => None,
    };
    let kinds = is_float.zip(inventory::is_float(declared));
    ty.bytes() == declared.bytes && kinds.is_none_or(|(ours, theirs)| ours == theirs)
}
