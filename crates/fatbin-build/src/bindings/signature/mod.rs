//! Gives each kernel and variable of the images the names and types of the debug information.

mod agreement;
mod stored;

pub(super) use stored::restore;

use super::constant::{Constant, Value};
use super::cpp_name::CppName;
use super::identifier::Scope;
use super::inventory::{self, Built, Inventory, Item};
use super::read::{Dwarf, Entry, Replies};
use super::refusals::{self, unusable};
use super::types::{Lowering, Number, Registry, Type, declaration};
use super::variants::Variants;
use super::{File, Part, Unit};
use crate::Error;
use crate::bundle::Interface;
use crate::lean::Arrange;
use fatbin_arch::code::Space;
use fatbin_arch::cubin::Cubin;
use fatbin_arch::ptx::{self, Declaration};
use fatbin_arch::{Arch, Image};
use std::collections::{BTreeMap, HashSet};

/// What is generated for one file.
pub(super) struct BoundFile<'a> {
    pub file: &'a File<'a>,
    pub images: Vec<Image>,
    pub kernels: Vec<Kernel>,
    pub variables: Vec<Variable>,
    pub constants: Vec<Constant>,
    pub variants: Variants<'a>,
}

impl BoundFile<'_> {
    /// The inventory's order of namesakes depends on where the sources lie.
    fn arranged(mut self) -> Self {
        let Self {
            kernels, variables, ..
        } = &mut self;
        kernels.arrange_by(|a, b| (&a.name, &a.origin).cmp(&(&b.name, &b.origin)));
        variables.arrange_by(|a, b| (&a.name, &a.origin).cmp(&(&b.name, &b.origin)));
        self
    }
}

pub(super) struct Kernel {
    pub name: CppName,
    pub origin: Origin,
    pub symbols: Vec<String>,
    pub images: Vec<Image>,
    pub parameters: Vec<Parameter>,
    /// Its doc comment, or nothing.
    pub comment: String,
    /// Such as `cuda/k.cu:12`.
    pub place: Option<String>,
    /// If every target made it from a template: which definition that was for each.
    pub template: Option<Vec<(Arch, DefinitionId)>>,
}

/// One `__global__` definition in the text of one source for one target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct DefinitionId {
    pass: usize,
    position: usize,
}

impl Kernel {
    /// A parameter without a name is called by its position.
    pub fn field_names(&self) -> Vec<String> {
        let name = |(position, parameter): (usize, &Parameter)| {
            let given = parameter.source.as_ref().and_then(|it| it.name.clone());
            given.unwrap_or_else(|| format!("arg{position}"))
        };
        let names: Vec<_> = self.parameters.iter().enumerate().map(name).collect();
        Scope::default().fields(names.iter().map(String::as_str))
    }
}

/// What tells an item from all others of its name, in any checkout.
#[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Origin {
    /// Without its tags.
    pub symbol: String,
    /// After a device link, the raw module path of the only source that defines it. A kernel of a
    /// variant has that one's label.
    pub module: Vec<String>,
}

pub(super) struct Parameter {
    pub offset: u64,
    pub ty: Type,
    /// `None` if only PTX describes it.
    pub source: Option<Source>,
}

impl Parameter {
    pub fn spelling(&self) -> String {
        match &self.source {
            Some(source) => source.cpp.clone(),
            None => format!("/* {} bytes */", self.ty.bytes()),
        }
    }
}

/// A parameter as the C++ has it.
pub(super) struct Source {
    pub name: Option<String>,
    pub cpp: String,
}

pub(super) struct Variable {
    pub name: CppName,
    pub origin: Origin,
    pub symbols: Vec<String>,
    pub space: Space,
    pub ty: Type,
    /// Its declaration, if the debug information has it.
    pub cpp: Option<String>,
    pub place: Option<String>,
}

/// Fills in `interface`, if there is one.
pub(super) fn bind<'a>(
    file: &'a File<'a>,
    units: &[Unit<'_>],
    inventory: &Inventory<'_>,
    types: &mut Registry,
    warnings: &mut Vec<String>,
    interface: Option<&mut Interface>,
) -> Result<BoundFile<'a>, Error> {
    let source = file.source;
    let mut read = Vec::new();
    for unit in units {
        for part in &unit.parts {
            let dwarf = part.description.dwarf();
            let mut dwarf = dwarf.map_err(|problem| unusable(source, unit.arch, problem))?;
            dwarf.lines = part
                .places
                .map(|places| (&part.description.indices, places));
            if let Some(name) = dwarf.miscompiled() {
                return Err(refusals::miscompiled(source, name));
            }
            read.push((unit, part, dwarf));
        }
    }
    let passes = read.iter().map(|(unit, part, dwarf)| Pass {
        arch: unit.arch,
        part,
        linked: part.linked.as_deref().map(symbols),
        replies: Replies::of(&part.description),
        lowering: Lowering::new(dwarf),
    });
    let mut binder = Binder {
        source,
        passes: passes.collect(),
        types,
        warnings,
    };
    let kernels = inventory.kernels.iter().map(|kernel| binder.kernel(kernel));
    let kernels = kernels.collect::<Result<Vec<_>, _>>()?;
    let variables = inventory.variables.iter().map(|it| binder.variable(it));
    let variables = variables.filter_map(Result::transpose);
    let variables = variables.collect::<Result<Vec<_>, _>>()?;
    let constants = binder.constants()?;
    if kernels.is_empty() && constants.is_empty() {
        binder.warnings.push(format!(
            "{source} has no kernel for any target.\n\
             A template needs an instantiation, in the file or through `Build::instantiate`; \
             a file that others include should be left out with `Build::exclude`."
        ));
    }
    let bound = BoundFile {
        file,
        images: inventory::images_of(units.iter()),
        kernels,
        variables,
        constants,
        variants: Variants::default(),
    };
    if let Some(interface) = interface {
        *interface = binder.store(inventory, &bound);
    }
    Ok(bound.arranged())
}

fn symbols(cubin: &[u8]) -> HashSet<&str> {
    let cubin = Cubin::parse(cubin).into_iter();
    let symbols = cubin.flat_map(|cubin| {
        let kernels = cubin.kernels.into_iter().map(|it| it.symbol);
        kernels.chain(cubin.variables.into_iter().map(|it| it.symbol))
    });
    symbols.collect()
}

/// The description of one source for one target.
struct Pass<'a> {
    arch: Arch,
    part: &'a Part<'a>,
    /// Where several sources were linked: the symbols that this one defines.
    linked: Option<HashSet<&'a str>>,
    replies: Replies<'a>,
    lowering: Lowering<'a>,
}

impl<'a> Pass<'a> {
    /// What tells its constants from those of the sources that it was linked with.
    fn module(&self) -> &'a [String] {
        self.linked.as_ref().map_or(&[], |_| self.part.module)
    }

    fn defines<T>(&self, build: &Built<'_, T>) -> bool {
        let linked = self.linked.as_ref();
        self.arch == build.unit.arch && linked.is_none_or(|it| it.contains(build.symbol))
    }
}

/// Why a variable gets no binding.
enum Unbound {
    /// The compiler folds its value into the code, so setting it would silently do nothing.
    Const,
    Unnameable,
    Differs,
}

impl Unbound {
    fn reason(&self) -> Option<&'static str> {
        match self {
            Self::Const => None,
            Self::Unnameable => Some(
                "the compiler cannot be asked about its type. \
                 If it is `extern \"C\"`, move it out of its namespace",
            ),
            Self::Differs => Some("its type differs between targets"),
        }
    }
}

struct Binder<'a> {
    source: &'a str,
    passes: Vec<Pass<'a>>,
    types: &'a mut Registry,
    warnings: &'a mut Vec<String>,
}

impl<'a> Binder<'a> {
    fn origin<T>(&self, item: &Item<'_, T>) -> Origin {
        let defining = self.passes.iter().filter(|it| it.defines(&item.builds[0]));
        let modules: Vec<_> = defining
            .filter_map(|it| it.linked.as_ref().and(Some(it.part.module)))
            .collect();
        Origin {
            symbol: item.key.symbol.clone(),
            module: match modules[..] {
                [only] => only.to_vec(),
                _ => Vec::new(),
            },
        }
    }

    /// The item's entry for its greatest target, after the position and the entries of that pass.
    fn described<T>(&self, item: &Item<'_, T>) -> Option<(usize, &'a Dwarf<'a>, &'a Entry<'a>)> {
        let build = &item.builds[0];
        let pass = self.passes.iter().position(|it| it.defines(build))?;
        let dwarf = self.passes[pass].lowering.dwarf;
        Some((pass, dwarf, dwarf.describes(build.symbol)?))
    }

    fn place<T>(&self, item: &Item<'_, T>) -> Option<String> {
        let (_, dwarf, entry) = self.described(item)?;
        dwarf.place(entry)
    }

    /// What `read` makes of the item's entry for each of its targets, greatest first. Nothing if
    /// the input was PTX.
    fn readings<T, Reading>(
        &mut self,
        item: &Item<'_, T>,
        read: impl Fn(&T, &'a Entry<'a>, &mut Lowering<'a>, &mut Registry) -> Option<Reading>,
    ) -> Result<Vec<(Arch, Reading)>, Error> {
        let mut readings = Vec::new();
        for build in item.builds.iter().filter(|it| !it.unit.parts.is_empty()) {
            let pass = self.passes.iter_mut().find(|pass| pass.defines(build));
            let reading = pass.and_then(|Pass { lowering, .. }| {
                let dwarf: &'a Dwarf<'a> = lowering.dwarf;
                read(
                    &build.ptx,
                    dwarf.describes(build.symbol)?,
                    lowering,
                    self.types,
                )
            });
            let contradiction = || {
                let name = item.name.qualified();
                let problem = format!("it does not describe `{name}` as the image has it");
                unusable(self.source, build.unit.arch, problem)
            };
            readings.push((build.unit.arch, reading.ok_or_else(contradiction)?));
        }
        Ok(readings)
    }

    fn kernel(&mut self, kernel: &Item<'_, ptx::Kernel<'_>>) -> Result<Kernel, Error> {
        let name = kernel.name.qualified();
        let readings = self.readings(kernel, |built, entry, lowering, types| {
            parameters(&built.parameters, entry, lowering, types)
        })?;
        let by_images = inventory::check_targets_agree(self.source, kernel);
        self.check_readings_agree(&name, &readings, &by_images)?;
        by_images?;
        let parameters = readings.into_iter().next().map_or_else(
            || from_ptx(&kernel.builds[0].ptx.parameters),
            |(_, found)| found,
        );
        let written = Vec::from_iter(kernel.builds.iter().map(|build| {
            let pass = self.passes.iter().position(|pass| pass.defines(build))?;
            Some((pass, self.passes[pass].replies.written(build.symbol)?))
        }));
        let comment =
            written[0].and_then(|(pass, it)| self.passes[pass].part.comments.get(it.position));
        let template = written.iter().map(|written| {
            let (pass, written) = written.filter(|(_, it)| it.is_template)?;
            let position = written.position;
            Some((self.passes[pass].arch, DefinitionId { pass, position }))
        });
        Ok(Kernel {
            comment: comment.cloned().unwrap_or_default(),
            place: self.place(kernel),
            template: template.collect(),
            name: kernel.name.clone(),
            origin: self.origin(kernel),
            symbols: kernel.symbols(),
            images: kernel.images(),
            parameters,
        })
    }

    fn constants(&mut self) -> Result<Vec<Constant>, Error> {
        let mut readings = BTreeMap::<_, Vec<_>>::new();
        for pass in &mut self.passes {
            let module = pass.module();
            for (position, name) in pass.part.constants.iter().enumerate() {
                let value = Value::read(position, &pass.replies, &mut pass.lowering, self.types);
                let targets = readings.entry((name, module)).or_default();
                targets.push((pass.arch, value));
            }
        }
        let constants = readings.into_iter().map(|((name, module), readings)| {
            Ok(Constant {
                value: Value::agreed(self.source, name, &readings)?,
                name: name.clone(),
                module: module.to_vec(),
            })
        });
        constants.collect()
    }

    fn variable(
        &mut self,
        variable: &Item<'_, (Space, Declaration<'_>)>,
    ) -> Result<Option<Variable>, Error> {
        let (space, declared) = variable.builds[0].ptx;
        let name = &variable.name.name;
        let readings = self.readings(variable, |(_, declared), entry, lowering, types| {
            if lowering.dwarf.is_const(entry.of) {
                return Some(Err(Unbound::Const));
            }
            if !lowering.dwarf.is_answered(entry.of) {
                return Some(Err(Unbound::Unnameable));
            }
            variable_type(name, declared, entry, lowering, types).map(Ok)
        })?;
        let readings = Result::<Vec<_>, _>::from_iter(readings.into_iter().map(|it| it.1));
        let readings = readings.and_then(|readings| {
            let differs = |(ty, _): &(Type, _)| self.types.difference(ty, &readings[0].0).is_some();
            match readings.iter().any(differs) {
                true => Err(Unbound::Differs),
                false => Ok(readings),
            }
        });
        let readings = match readings {
            Ok(readings) => readings,
            Err(unbound) => {
                self.warnings.extend(unbound.reason().map(|reason| {
                    let (source, name) = (self.source, variable.name.qualified());
                    format!("{source}: variable `{name}` is not bound, because {reason}.")
                }));
                return Ok(None);
            }
        };
        let (ty, cpp) = readings.into_iter().next().unzip();
        Ok(Some(Variable {
            name: variable.name.clone(),
            origin: self.origin(variable),
            place: self.place(variable),
            symbols: variable.symbols(),
            space,
            ty: ty.unwrap_or_else(|| Type::of_ptx_variable(&declared)),
            cpp,
        }))
    }
}

/// A variable's type and its declaration by its entry, unless that contradicts the image.
fn variable_type(
    name: &str,
    declared: &Declaration<'_>,
    entry: &Entry<'_>,
    lowering: &mut Lowering<'_>,
    types: &mut Registry,
) -> Option<(Type, String)> {
    let ty = lowering.lower(entry.of, &format!("type_of_{name}"), types);
    let ty = ty.unwrap_or_else(|| Type::byte_array(declared.bytes));
    (ty.bytes() == declared.bytes).then(|| (ty, declaration(lowering.dwarf, entry.of, name)))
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

/// A kernel's parameters by its entry, unless that contradicts the image.
fn parameters<'a>(
    declared: &[Declaration<'_>],
    entry: &'a Entry<'a>,
    lowering: &mut Lowering<'a>,
    types: &mut Registry,
) -> Option<Vec<Parameter>> {
    let dwarf = lowering.dwarf;
    (entry.children.len() == declared.len()).then_some(())?;
    let each = dwarf.children(entry).zip(declared);
    let parameter = |((entry, declared), offset): ((&Entry<'_>, &Declaration<'_>), _)| {
        let name = entry.name();
        let place = format!("type_of_{}", name.unwrap_or("arg"));
        // What Rust has no type for, such as a pointer to a member, is passed as its bytes.
        let ty = lowering.lower(entry.of, &place, types);
        let ty = ty.unwrap_or_else(|| Type::byte_array(declared.bytes));
        let source = Some(Source {
            name: name.map(str::to_owned),
            cpp: declaration(dwarf, entry.of, name.unwrap_or_default()),
        });
        fits(&ty, declared).then_some(Parameter { offset, ty, source })
    };
    each.zip(inventory::offsets(declared))
        .map(parameter)
        .collect()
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
