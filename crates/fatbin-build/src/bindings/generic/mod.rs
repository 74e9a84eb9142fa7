//! Gathers kernels into generic structs: a template's instances, the declared families, and variants.
//!
//! A contract for such a struct vouches for all its members. So without a declaration, kernels are
//! gathered only where the compiler says that they come from one definition.

mod family;
mod pattern;
mod record;
mod template;
mod variant;

pub(super) use pattern::Pattern;
pub(super) use record::{Record, Records};

use super::constant::Value;
use super::cpp_name::CppName;
use super::signature::{BoundFile, Kernel};
use super::types::{Form, Type, Types};
use crate::Result;
use pattern::{Column, Matcher};
use std::collections::HashSet;
use template::Instance;

pub(super) struct Generic<'a> {
    /// With the template arguments that have no Rust form: `zip<Plus>`.
    pub name: CppName,
    pub is_declared: bool,
    /// One for each of the kernels' parameters.
    pub fields: Vec<Field>,
    /// Never empty. No two are twins.
    pub members: Vec<Member<'a>>,
}

pub(super) struct Member<'a> {
    pub kernel: &'a Kernel,
    /// Of the generic struct.
    pub arguments: Vec<Argument>,
}

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Argument {
    Type(Type),
    Const(Value),
}

impl Member<'_> {
    /// Whether Rust could not tell the two apart.
    fn is_twin_of(&self, other: &Self) -> bool {
        let mut pairs = self.arguments.iter().zip(&other.arguments);
        self.arguments.len() == other.arguments.len()
            && pairs.all(|pair| match pair {
                (Argument::Type(a), Argument::Type(b)) => a.may_be(b),
                (a, b) => a == b,
            })
    }
}

/// What a field holds, or points to.
#[derive(Clone, PartialEq, Eq)]
pub(super) enum Field {
    /// The same type in every member.
    Same,
    /// The argument at this position.
    Argument(usize),
    /// A type that each member states.
    Associated,
    /// A generic struct. Its parameters count the arguments, and then these types, which each
    /// member states.
    Record(Pattern, Vec<Column>),
}

/// How a parameter is passed. Only what it holds or points to can differ between members.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Passing {
    View,
    ViewMut,
    Data,
    /// `bool`, or a struct with views: no type parameter can stand for it.
    Special,
}

impl Passing {
    fn of(ty: &Type, types: &Types) -> Self {
        match ty {
            Type::Pointer { writable: true, .. } => Self::ViewMut,
            Type::Pointer { .. } => Self::View,
            _ if *ty == Type::Bool || types.borrows(ty) => Self::Special,
            _ => Self::Data,
        }
    }
}

impl Generic<'_> {
    /// Shows the fields of each associated type that is a generic struct. `None` if one is left
    /// that borrows, which no associated type can.
    fn with_records(mut self, records: &Records<'_>) -> Option<Self> {
        let mut arguments = vec![Vec::new(); self.members[0].arguments.len()];
        for member in &self.members {
            for (column, argument) in arguments.iter_mut().zip(&member.arguments) {
                if let Argument::Type(ty) = argument {
                    column.push(ty.clone());
                }
            }
        }
        let kernels = Vec::from_iter(self.members.iter().map(|it| it.kernel));
        for (at, field) in self.fields.iter_mut().enumerate() {
            if *field != Field::Associated {
                continue;
            }
            let parameters = arguments.clone();
            let mut matcher = Matcher {
                records,
                parameters,
            };
            let passing = Passing::of(&kernels[0].parameters[at].ty, records.types);
            match leaves(&kernels, at).and_then(|(column, form)| matcher.record(&column, form)) {
                Some(it) => {
                    *field = Field::Record(it, matcher.parameters.split_off(arguments.len()))
                }
                None if passing == Passing::Special => return None,
                None => {}
            }
        }
        Some(self)
    }

    pub fn position_of(&self, kernel: &Kernel) -> Option<usize> {
        let mut members = self.members.iter();
        members.position(|it| std::ptr::eq(it.kernel, kernel))
    }

    /// Its members in groups that can take each other's arguments, and differ only in constants.
    pub fn siblings(&self) -> Vec<Vec<&Kernel>> {
        let mut groups = Vec::<(Vec<&Type>, Vec<&Kernel>)>::new();
        for Member { kernel, arguments } in &self.members {
            let arguments = arguments.iter().filter_map(|it| match it {
                Argument::Type(ty) => Some(ty),
                Argument::Const(_) => None,
            });
            let types = Vec::from_iter(arguments.chain(kernel.parameters.iter().map(|it| &it.ty)));
            match groups.iter_mut().find(|it| it.0 == types) {
                Some((_, group)) => group.push(kernel),
                None => groups.push((types, vec![kernel])),
            }
        }
        groups.into_iter().map(|(_, group)| group).collect()
    }

    pub fn has_one_type(&self) -> bool {
        matches!(self.members[0].arguments[..], [Argument::Type(_)])
    }

    pub fn has_arguments_of(&self, other: &Member<'_>) -> bool {
        self.members.iter().any(|it| it.is_twin_of(other))
    }

    /// The positions of the type parameters that no field mentions.
    pub fn unused(&self) -> Vec<usize> {
        let is_used = |at| {
            self.fields.iter().any(|field| match field {
                Field::Same => false,
                Field::Argument(position) => *position == at,
                Field::Associated => true,
                Field::Record(pattern, stated) => pattern.mentions(at) || !stated.is_empty(),
            })
        };
        let arguments = self.members[0].arguments.iter().enumerate();
        let unused = arguments.filter(|&(at, it)| matches!(it, Argument::Type(_)) && !is_used(at));
        unused.map(|(at, _)| at).collect()
    }

    /// The field whose type can mention the unused parameters, as Rust demands that one does.
    /// It must hold no lifetime there, which would become invariant.
    pub fn anchor(&self, types: &Types) -> Option<usize> {
        let mut parameters = self.members[0].kernel.parameters.iter();
        parameters.position(|it| matches!(it.ty, Type::Pointer { .. }) || !types.borrows(&it.ty))
    }
}

/// What the parameter at `at` holds or points to in each kernel, unless one has a `void*` there.
fn leaves(kernels: &[&Kernel], at: usize) -> Option<(Column, Form)> {
    let form = match kernels[0].parameters[at].ty {
        Type::Pointer { .. } => Form::Memory,
        _ => Form::Argument,
    };
    let leaves = kernels
        .iter()
        .map(|it| it.parameters[at].ty.leaf().cloned());
    Some((Option::from_iter(leaves)?, form))
}

/// `long_bytes` is the size of C++'s `long` on the platform.
pub(super) fn gather<'a>(
    file: &'a BoundFile<'_>,
    records: &Records<'_>,
    long_bytes: u64,
) -> Result<Vec<Generic<'a>>> {
    if file.variants.files.is_empty() {
        return gather_among(file, &file.kernels, records, long_bytes);
    }
    let mut each = Vec::new();
    for kernels in file
        .kernels
        .chunk_by(|a, b| a.origin.module == b.origin.module)
    {
        each.push((kernels, gather_among(file, kernels, records, long_bytes)?));
    }
    variant::unite(file, each, records)
}

/// `all` are the kernels of one module.
fn gather_among<'a>(
    file: &BoundFile<'_>,
    all: &'a [Kernel],
    records: &Records<'_>,
    long_bytes: u64,
) -> Result<Vec<Generic<'a>>> {
    let read = |kernel| Instance::of(kernel, records, long_bytes);
    let (mut generics, mut taken) = (Vec::new(), HashSet::new());
    for declared in &file.file.families {
        let family = family::Gathering {
            source: file.file.source,
            declared,
            records,
        };
        let kernels = family.kernels(all, &mut taken)?;
        let instances = Option::from_iter(kernels.iter().copied().map(read));
        generics.push(family.generic(&kernels, instances)?);
    }
    let others = all.iter();
    let others = others.filter(|it| it.template.is_some() && !taken.contains(&it.origin));
    generics.extend(template::gather(others.filter_map(read), records));
    Ok(generics)
}
