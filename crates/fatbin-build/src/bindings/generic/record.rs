//! Gathers the instances of a class template into one generic struct, by comparing their fields.
//!
//! The compiler does not say which member was declared as `T`. So a field is generic where it
//! differs between the instances. With an instance's arguments filled in, every field has exactly
//! the type that the compiler gave for it; offsets stay each instance's own.

use super::pattern::{Column, Matcher, Pattern};
use crate::bindings::cpp_name::{CppName, split_outside_brackets};
use crate::bindings::types::{
    Body, Field, FieldKind, Form, Number, Repr, Type, TypeId, Types, Use, named,
};
use std::cell::OnceCell;

pub(in crate::bindings) struct Record {
    /// With the template arguments that are no parameters: `Row<4>`.
    pub name: CppName,
    pub form: Form,
    /// One for each of [`Types::fields`].
    pub fields: Vec<Pattern>,
    /// At least two, each with its arguments. No two are twins.
    pub instances: Vec<(TypeId, Vec<Type>)>,
}

/// The generic structs of a build. Each is known by its position.
pub(in crate::bindings) struct Records<'a> {
    pub(super) types: &'a Types,
    groups: Vec<Group>,
}

/// Types of one name whose fields have the same names.
struct Group {
    name: CppName,
    uses: Vec<Use>,
    /// The template's arguments that the fields hold or point to.
    arguments: Vec<Column>,
    /// Made on demand, since it needs the records inside it. No type here contains itself.
    record: OnceCell<Option<Record>>,
}

impl<'a> Records<'a> {
    /// `uses` can have repeats.
    pub fn new(uses: &[Use], types: &'a Types, long_bytes: u64) -> Self {
        let mut groups = Vec::<Group>::new();
        for used in uses {
            if groups.iter().any(|it| it.uses.contains(used)) {
                continue;
            }
            let Some((name, arguments)) = template(used.0, types, long_bytes) else {
                continue;
            };
            let found = groups.iter().position(|it| {
                (&it.name, it.arguments.len()) == (&name, arguments.len())
                    && are_alike(it.uses[0], *used, types)
            });
            let at = found.unwrap_or_else(|| {
                groups.push(Group {
                    name,
                    uses: Vec::new(),
                    arguments: vec![Vec::new(); arguments.len()],
                    record: OnceCell::new(),
                });
                groups.len() - 1
            });
            groups[at].uses.push(*used);
            for (column, argument) in groups[at].arguments.iter_mut().zip(arguments) {
                column.push(argument);
            }
        }
        Self { types, groups }
    }

    /// The record that all of `uses` are instances of, with its position and their arguments.
    pub fn of(&self, uses: &[Use]) -> Option<(usize, &Record, Vec<Column>)> {
        let has_all = |group: &Group| uses.iter().all(|it| group.uses.contains(it));
        let at = self.groups.iter().position(has_all)?;
        let group = &self.groups[at];
        let record = group.record.get_or_init(|| self.unite(group)).as_ref()?;
        let mut columns = vec![Vec::new(); record.instances[0].1.len()];
        for (id, _) in uses {
            let (_, arguments) = record.instances.iter().find(|it| it.0 == *id)?;
            for (column, argument) in columns.iter_mut().zip(arguments) {
                column.push(argument.clone());
            }
        }
        Some((at, record, columns))
    }

    fn unite(&self, group: &Group) -> Option<Record> {
        let form = group.uses[0].1;
        let each = Vec::from_iter(group.uses.iter().map(|&it| self.types.fields(it)));
        let mut matcher = Matcher {
            records: self,
            parameters: group.arguments.clone(),
        };
        let varies = |column: &Column| column.iter().any(|it| *it != column[0]);
        matcher.parameters.retain(varies);
        let fields = loop {
            let mut fields = Vec::new();
            for at in 0..each[0].len() {
                let column = Vec::from_iter(each.iter().map(|it| it[at].ty.clone()));
                fields.push(matcher.pattern(&column, form)?);
            }
            // Rust refuses a parameter that no field mentions.
            let is_unused = |&at: &usize| !fields.iter().any(|it| it.mentions(at));
            match (0..matcher.parameters.len()).find(is_unused) {
                Some(at) => matcher.parameters.remove(at),
                None => break fields,
            };
        };
        let columns = &matcher.parameters;
        let all = 0..group.uses.len();
        let is_alone = |&a: &usize| {
            let is_twin = |b: usize| b != a && columns.iter().all(|it| it[a].may_be(&it[b]));
            !all.clone().any(is_twin)
        };
        let instances = Vec::from_iter(all.clone().filter(is_alone).map(|at| {
            let arguments = columns.iter().map(|it| it[at].clone());
            (group.uses[at].0, arguments.collect())
        }));
        (instances.len() > 1).then(|| Record {
            name: group.name.clone(),
            form,
            fields,
            instances,
        })
    }
}

/// Whether one Rust declaration can serve both, if the types of their members allow it.
fn are_alike(a: Use, b: Use, types: &Types) -> bool {
    let is_alike = |(a, b): (&&Field, &&Field)| match (&a.kind, &b.kind) {
        (FieldKind::Member(_), FieldKind::Member(_)) => a.name == b.name,
        _ => (&a.name, &a.ty) == (&b.name, &b.ty),
    };
    let repr = |(id, form): Use| {
        let layout = types.layout(id);
        let is_aligned = form == Form::Memory && layout.repr == Repr::Aligned;
        (form, is_aligned.then_some(layout.align))
    };
    let (ours, theirs) = (types.fields(a), types.fields(b));
    repr(a) == repr(b) && ours.len() == theirs.len() && ours.iter().zip(&theirs).all(is_alike)
}

/// For an instance of a template, or a class inside one: the arguments that its fields hold or
/// point to, and its name without those. They only sort types into groups and order parameters.
fn template(id: TypeId, types: &Types, long_bytes: u64) -> Option<(CppName, Vec<Type>)> {
    let definition = types.definition(id);
    let path = || definition.scopes.iter().chain([&definition.name]);
    // Rust's derives would ask more of a packed struct's parameters than its users can promise.
    let is_plain =
        matches!(definition.body, Body::Members(_)) && types.layout(id).repr != Repr::Packed;
    (is_plain && path().any(|it| it.ends_with('>'))).then_some(())?;
    let inside = inside(id, types)?;
    let (mut scopes, mut arguments) = (Vec::new(), Vec::new());
    for part in path() {
        let Some((name, list)) = part.strip_suffix('>').and_then(|it| it.split_once('<')) else {
            scopes.push(part.clone());
            continue;
        };
        let mut kept = Vec::new();
        for text in split_outside_brackets(list.trim_end(), ", ") {
            let bare = text.strip_suffix(" const").unwrap_or(&text);
            let (number, class) = (named(bare, long_bytes), CppName::from_path(bare).name);
            let is_meant = |ty: &&&Type| match ty {
                Type::Named { id, .. } => types.definition(*id).name == class,
                Type::Builtin { name, .. } if name.eq_ignore_ascii_case(bare) => true,
                Type::Number(Number::Usize) => number == Some(Type::Number(Number::Unsigned(8))),
                Type::Number(Number::Isize) => number == Some(Type::Number(Number::Signed(8))),
                _ => number.as_ref() == Some(ty),
            };
            match inside.iter().find(is_meant) {
                Some(&ty) => {
                    arguments.push(ty.clone());
                    kept.extend((bare != text).then(|| "const".to_owned()));
                }
                None => kept.push(text),
            }
        }
        scopes.push(match kept.is_empty() {
            true => name.to_owned(),
            false => format!("{name}<{}>", kept.join(", ")),
        });
    }
    let name = CppName {
        name: scopes.pop()?,
        scopes,
        parameters: Vec::new(),
    };
    Some((name, arguments))
}

/// Every type that its fields lead to. `None` if it is among them: a Rust alias cannot be circular.
fn inside(own: TypeId, types: &Types) -> Option<Vec<&Type>> {
    let fields = |id| types.layout(id).fields.iter().map(|it| &it.ty);
    let (mut found, mut pending) = (Vec::new(), Vec::from_iter(fields(own)));
    while let Some(ty) = pending.pop() {
        match ty {
            Type::Pointer { to: Some(to), .. } | Type::Array(to, _) => pending.push(to),
            Type::Named { id, .. } if *id == own => return None,
            _ if found.contains(&ty) => {}
            _ => {
                found.push(ty);
                if let &Type::Named { id, .. } = ty {
                    pending.extend(fields(id));
                }
            }
        }
    }
    Some(found)
}
