//! Gives every kernel, variable and type a module and a Rust name.
//!
//! A file is a module, and a C++ namespace is a module inside it. A type is defined in the module
//! of the first file that uses it, and the other files that use it re-export it.

use super::constant::Constant;
use super::generic::{Argument, Generic, Record, Records};
use super::identifier::{Granted, Scope, screaming, snake};
use super::signature::{BoundFile, Kernel, Variable};
use super::types::{Form, Type, Types, Use, use_of};
use super::{nicknames, refusals, wishes};
use crate::Result;
use crate::config::Variant;
use crate::lean::Gather;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

/// What the generated code itself defines or needs in a module.
const RESERVED: &str = "MODULE IMAGES KERNELS TOOLKIT load_all bool f32 f64 isize usize \
    i8 i16 i32 i64 i128 u8 u16 u32 u64 u128";

/// The names of Rust's prelude, of `fatbin` and of its scalar `types`. A glob import of a module
/// that had one would hide it, or make it ambiguous. Generic items and constants avoid them.
const WELL_KNOWN: &str = "AsMut AsRef AsyncFn AsyncFnMut AsyncFnOnce Box Clone Copy Debug Default \
    DoubleEndedIterator Drop Eq Err ExactSizeIterator Extend Fn FnMut FnOnce From FromIterator \
    Future Hash Into IntoFuture IntoIterator Iterator None Ok Option Ord PartialEq PartialOrd \
    Result Send Sized Some String Sync ToOwned ToString TryFrom TryInto Unpin Vec \
    Activity AnyArg Buffer Call Code Completion ComputeMode Contract CuptiUnavailable DeviceData \
    DeviceInfo Dim DynamicKernel Error ErrorKind Event Extent Gpu GpuModel GpuSummary Graph GraphError \
    InFlight Integer Kernel LayoutError Lend Library Limits Loans Mismatch MismatchCause OpenError PciAddress \
    Pinned Pitched Preset Priority Report Requirement Scope Shape ShapeError Stream TensorError TextureLimits Times Transfer \
    Tunable Tuned Tuner Unverified Variable Variants Verifier View ViewMut Violation ViolationKind Void Witness \
    Bf16 Bits32 Bool DevicePtr F16 F8E4M3 F8E5M2 Word";

pub(super) struct Tree<'a> {
    pub root: Module<'a>,
    pub files: Vec<Placed<'a>>,
    /// The index of the file that defines each type.
    pub homes: HashMap<Use, usize>,
}

/// A file, with the path of its module and the names that types have there.
pub(super) struct Placed<'a> {
    pub bound: &'a BoundFile<'a>,
    pub path: Vec<String>,
    pub uses: Vec<Use>,
    pub type_names: HashMap<Use, Granted>,
    pub nicknames: Vec<(Use, String)>,
    /// The generic structs that it uses an instance of.
    pub records: Vec<NamedRecord<'a>>,
}

impl Placed<'_> {
    pub fn record(&self, position: usize) -> Option<&NamedRecord<'_>> {
        self.records.iter().find(|it| it.position == position)
    }
}

pub(super) struct NamedRecord<'a> {
    pub item: &'a Record,
    pub position: usize,
    pub name: String,
    pub parameters: Vec<String>,
}

#[derive(Default)]
pub(super) struct Module<'a> {
    /// The index of the file that it stands for, unless it is a folder or a namespace.
    pub file: Option<usize>,
    pub kernels: Vec<Named<'a, Kernel>>,
    pub variables: Vec<Named<'a, Variable>>,
    pub constants: Vec<Named<'a, Constant>>,
    pub generics: Vec<NamedGeneric<'a>>,
    /// The trait of the types that all its generic structs with one type were compiled for, if any.
    pub all_instances: Option<String>,
    pub children: BTreeMap<String, Module<'a>>,
}

pub(super) struct Named<'a, T> {
    pub item: &'a T,
    pub file: usize,
    pub name: String,
    /// Whether another kernel of its file has the same C++ name.
    pub is_overloaded: bool,
}

pub(super) struct NamedGeneric<'a> {
    pub item: &'a Generic<'a>,
    pub file: usize,
    pub name: String,
    /// The name of its trait.
    pub instances: String,
    /// The names of its parameters, which hide no item.
    pub parameters: Vec<String>,
}

impl<'a> Tree<'a> {
    /// `generics` has those of each file.
    pub fn new(
        files: &'a [BoundFile<'a>],
        generics: &'a [Vec<Generic<'a>>],
        records: &'a Records<'_>,
        types: &Types,
    ) -> Result<Self> {
        let mut tree = Self {
            root: Module::default(),
            files: Vec::new(),
            homes: HashMap::new(),
        };
        for (file, bound) in files.iter().enumerate() {
            let path: Vec<_> = bound.module().iter().map(|part| snake(part)).collect();
            let module = tree.root.descend(path.iter().cloned());
            if let Some(other) = module.file.replace(file) {
                let sources = [other, file].map(|index| files[index].file.source);
                return Err(refusals::module_clash(sources, &path.join("::")));
            }
            for item in &bound.kernels {
                let inner = module.descend(item.name.scopes.iter().map(|scope| snake(scope)));
                inner.kernels.push(Named::new(item, file));
            }
            for item in &bound.variables {
                let inner = module.descend(item.name.scopes.iter().map(|scope| snake(scope)));
                inner.variables.push(Named::new(item, file));
            }
            let constants = bound.constants.iter();
            module.constants = constants.map(|it| Named::new(it, file)).collect();
            for item in &generics[file] {
                let inner = module.descend(item.name.scopes.iter().map(|scope| snake(scope)));
                inner.generics.push(NamedGeneric {
                    item,
                    file,
                    name: String::new(),
                    instances: String::new(),
                    parameters: Vec::new(),
                });
            }
            let uses = uses(&bound.kernels, &bound.variables, types);
            let mut named = Vec::<NamedRecord<'_>>::new();
            for &used in &uses {
                tree.homes.entry(used).or_insert(file);
                let record = records.of(&[used]);
                let record = record.filter(|new| named.iter().all(|it| it.position != new.0));
                named.extend(record.map(|(position, item, _)| NamedRecord {
                    item,
                    position,
                    name: String::new(),
                    parameters: Vec::new(),
                }));
            }
            tree.files.push(Placed {
                bound,
                path,
                uses,
                type_names: HashMap::new(),
                nicknames: Vec::new(),
                records: named,
            });
        }
        tree.root.assign_names(&mut tree.files, types);
        Ok(tree)
    }
}

impl<'a, T> Named<'a, T> {
    fn new(item: &'a T, file: usize) -> Self {
        Self {
            item,
            file,
            name: String::new(),
            is_overloaded: false,
        }
    }
}

impl Module<'_> {
    fn descend(&mut self, path: impl Iterator<Item = String>) -> &mut Self {
        path.fold(self, |module, part| {
            module.children.entry(part).or_default()
        })
    }

    fn assign_names(&mut self, files: &mut [Placed<'_>], types: &Types) {
        let children = self.children.keys().map(String::as_str);
        let mut scope = Scope::reserving(RESERVED.split(' ').chain(children));
        if let Some(file) = self.file.map(|index| &mut files[index]) {
            let sources = sources(file.bound, types);
            let wishes = file.uses.iter().map(|used @ &(id, form)| {
                let is_second_form = form == Form::Memory && types.layout(id).borrows();
                let suffix = if is_second_form { "Data" } else { "" };
                let sources = sources.get(used).map_or(&[][..], Vec::as_slice);
                wishes::of_type(types.definition(id), suffix, sources)
            });
            let names = scope.assign(&wishes.collect::<Vec<_>>());
            file.type_names = file.uses.iter().copied().zip(names).collect();
        }
        let mut overloads = HashMap::<_, BTreeSet<_>>::new();
        let variant = |it: &Named<'_, Kernel>| files[it.file].bound.variants.of(it.item);
        for kernel @ &Named { item, file, .. } in &self.kernels {
            let position = variant(kernel).map(|it| it.0);
            let siblings = overloads
                .entry((file, position, &item.name.name))
                .or_default();
            siblings.insert(&item.name.parameters[..]);
        }
        let kernels = self.kernels.iter().filter(|it| wishes::has_lambda(it.item));
        let lambdas = String::from_iter(kernels.map(|it| it.item.origin.symbol.as_str()));
        let wishes = self.kernels.iter_mut().map(|kernel| {
            let (position, variant) = variant(kernel).unzip();
            let overloads = &overloads[&(kernel.file, position, &kernel.item.name.name)];
            kernel.is_overloaded = overloads.len() > 1;
            let wishes = wishes::of_kernel(kernel.item, overloads, &lambdas);
            variant.into_iter().fold(wishes, wishes::in_variant)
        });
        let names = scope.assign(&wishes.collect::<Vec<_>>());
        for (kernel, granted) in self.kernels.iter_mut().zip(names) {
            kernel.name = granted.name;
        }
        let wishes = self.variables.iter().map(|it| wishes::of_variable(it.item));
        let names = scope.assign(&wishes.collect::<Vec<_>>());
        for (variable, granted) in self.variables.iter_mut().zip(names) {
            variable.name = granted.name;
        }
        scope.reserve(WELL_KNOWN);
        let wishes = self.constants.iter().map(|it| wishes::of_constant(it.item));
        let names = scope.assign(&wishes.collect::<Vec<_>>());
        for (constant, granted) in self.constants.iter_mut().zip(names) {
            constant.name = granted.name;
        }
        let variants = Vec::from_iter(files.iter().map(|it| it.bound.file.variant));
        let records = self.file.map_or(&mut [][..], |at| &mut files[at].records);
        let wishes = records.iter().map(|it| wishes::of_record(it.item, types));
        let names = scope.assign(&Vec::from_iter(wishes));
        self.name_generics(&mut scope, &variants);
        for (record, granted) in records.iter_mut().zip(names) {
            let count = record.item.instances[0].1.len();
            record.parameters = letters("TUV", &scope).take(count).collect();
            record.name = granted.name;
        }
        if let Some(file) = self.file.map(|index| &mut files[index]) {
            let is_long = |used: &Use| file.type_names.get(used).is_some_and(nicknames::is_long);
            file.nicknames = nicknames::assign(&file.bound.kernels, &is_long, types, &mut scope);
        }
        for child in self.children.values_mut() {
            child.assign_names(files, types);
        }
    }

    fn generics_share_a_type(&self) -> bool {
        let generics = self.generics.iter().map(|it| it.item);
        let generics = Vec::from_iter(generics.filter(|it| it.has_one_type()));
        let mut members = generics.iter().take(1).flat_map(|it| &it.members);
        members.any(|member| generics.iter().all(|it| it.has_arguments_of(member)))
    }

    /// They come last, so that they take no name from an item. Where one takes a name from them,
    /// the missing or surplus arguments are a compile error. `variants` has one of each file.
    fn name_generics(&mut self, scope: &mut Scope, variants: &[&Variant]) {
        let wishes = self.generics.iter().map(|it| wishes::of_generic(it.item));
        let names = scope.assign(&Vec::from_iter(wishes));
        let wishes = names.iter().map(|it| wishes::of_instances(&it.name));
        let traits = scope.assign(&Vec::from_iter(wishes));
        if self.generics_share_a_type() {
            let granted = scope.assign(&[wishes::of_instances("")]);
            self.all_instances = granted.into_iter().next().map(|it| it.name);
        }
        for (generic, (name, instances)) in
            self.generics.iter_mut().zip(names.into_iter().zip(traits))
        {
            (generic.name, generic.instances) = (name.name, instances.name);
            let arguments = &generic.item.members[0].arguments;
            generic.parameters = parameters(arguments, variants[generic.file], scope);
        }
    }
}

/// Letters, but for the last ones: those are the macros of `variant`, and have their names if they can.
fn parameters(arguments: &[Argument], variant: &Variant, scope: &Scope) -> Vec<String> {
    let mut wanted = vec![None; arguments.len() - variant.0.len()];
    for (name, _) in &variant.0 {
        let name = Some(screaming(name)).filter(|it| !scope.has(it));
        wanted.push(if wanted.contains(&name) { None } else { name });
    }
    let free = |first| letters(first, scope).filter(|it| !wanted.contains(&Some(it.clone())));
    let (mut types, mut values) = (free("TUV"), free("NMK"));
    let names = arguments.iter().zip(&wanted).filter_map(|pair| match pair {
        (_, Some(name)) => Some(name.clone()),
        (Argument::Type(_), None) => types.next(),
        (Argument::Const(_), None) => values.next(),
    });
    names.collect()
}

/// `T`, `U`, `V`, `T4`, `T5` and so on, without those that `scope` has.
fn letters(first: &str, scope: &Scope) -> impl Iterator<Item = String> {
    let numbered = (first.len() + 1..).map(move |number| format!("{first:.1}{number}"));
    let names = first.chars().map(String::from).chain(numbered);
    names.filter(|name| !scope.has(name))
}

/// After a device link, the sources that use each type.
fn sources<'a>(file: &'a BoundFile<'_>, types: &Types) -> HashMap<Use, Vec<&'a [String]>> {
    let kernels = file.kernels.iter().map(|it| &it.origin.module);
    let modules = kernels.chain(file.variables.iter().map(|it| &it.origin.module));
    let mut sources = HashMap::<_, Vec<_>>::new();
    let modules = modules
        .filter(|module| !module.is_empty())
        .map(Vec::as_slice);
    for module in modules.gather::<BTreeSet<_>>() {
        let kernels = file.kernels.iter().filter(|it| it.origin.module == *module);
        let variables = file
            .variables
            .iter()
            .filter(|it| it.origin.module == *module);
        for used in uses(kernels, variables, types) {
            sources.entry(used).or_default().push(module);
        }
    }
    sources
}

/// The types that kernels and variables need, in the order that they are met.
pub(super) fn uses<'a>(
    kernels: impl IntoIterator<Item = &'a Kernel>,
    variables: impl IntoIterator<Item = &'a Variable>,
    types: &'a Types,
) -> Vec<Use> {
    let parameters = kernels.into_iter().flat_map(|kernel| &kernel.parameters);
    let mut pending: Vec<_> = parameters
        .map(|parameter| (&parameter.ty, Form::Argument))
        .collect();
    pending.extend(
        variables
            .into_iter()
            .map(|variable| (&variable.ty, Form::Memory)),
    );
    pending.reverse();
    let (mut uses, mut seen) = (Vec::new(), HashSet::new());
    while let Some((ty, form)) = pending.pop() {
        match ty {
            Type::Pointer { to: Some(to), .. } => pending.push((to, Form::Memory)),
            Type::Descriptor(_, plain) if form == Form::Memory => pending.push((plain, form)),
            Type::Array(element, _) => pending.push((element, form)),
            &Type::Named { id, .. } => {
                let used @ (_, form) = use_of(id, form, types);
                if seen.insert(used) {
                    uses.push(used);
                    let layout = types.layout(id);
                    pending.extend(
                        layout
                            .accessors
                            .iter()
                            .rev()
                            .map(|a| (&a.member.ty, Form::Memory)),
                    );
                    pending.extend(layout.fields.iter().rev().map(|field| (&field.ty, form)));
                }
            }
            _ => {}
        }
    }
    uses
}
