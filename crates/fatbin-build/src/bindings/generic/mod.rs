//! Gathers kernels into generic structs: a template's instances, and the declared families.
//!
//! A contract for such a struct vouches for all its members. So without a declaration, kernels are
//! gathered only where the compiler says that they come from one definition.

mod family;
mod template;

use super::constant::Value;
use super::cpp_name::CppName;
use super::signature::{BoundFile, Kernel};
use super::types::{Type, Types};
use crate::Result;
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
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    /// The same type in every member.
    Same,
    /// The argument at this position.
    Argument(usize),
    /// A type that each member states.
    Associated,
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
    pub fn has_one_type(&self) -> bool {
        matches!(self.members[0].arguments[..], [Argument::Type(_)])
    }

    pub fn has_arguments_of(&self, other: &Member<'_>) -> bool {
        self.members.iter().any(|it| it.is_twin_of(other))
    }

    /// The positions of the type parameters that no field mentions.
    pub fn unused(&self) -> Vec<usize> {
        let is_used = |at| {
            let mentions = |it: &Field| [Field::Argument(at), Field::Associated].contains(it);
            self.fields.iter().any(mentions)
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

/// `long_bytes` is the size of C++'s `long` on the platform.
pub(super) fn gather<'a>(
    file: &'a BoundFile<'_>,
    types: &Types,
    long_bytes: u64,
) -> Result<Vec<Generic<'a>>> {
    let read = |kernel| Instance::of(kernel, types, long_bytes);
    let (mut generics, mut taken) = (Vec::new(), HashSet::new());
    for declared in &file.file.families {
        let family = family::Gathering {
            source: file.file.source,
            declared,
            types,
        };
        let kernels = family.kernels(&file.kernels, &mut taken)?;
        let instances = Option::from_iter(kernels.iter().copied().map(read));
        generics.push(family.generic(&kernels, instances)?);
    }
    let others = file.kernels.iter();
    let others = others.filter(|it| it.template.is_some() && !taken.contains(&it.origin));
    generics.extend(template::gather(others.filter_map(read), types));
    Ok(generics)
}
