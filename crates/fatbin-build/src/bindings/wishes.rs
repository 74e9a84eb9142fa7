//! The names that a kernel, a variable or a type asks for. Each comes from what the item is.

use super::constant::Constant;
use super::cpp_name::CppName;
use super::generic::{Generic, Record};
use super::identifier::{Wishes, camel, joined, screaming, verbatim};
use super::signature::{Kernel, Origin, Variable};
use super::types::{Definition, Form, Types};
use crate::config::Variant;
use crate::lean::Gather;
use std::collections::BTreeSet;

/// Overloads that differ in more ways than this are not all tried for names that they once had.
const MOST_COMBINATIONS: usize = 1024;

/// With `a::T` as `a T`, since a template argument's namespaces are otherwise dropped.
fn with_namespaces(name: &str) -> String {
    camel(&name.replace("::", " "))
}

fn after(scopes: &[String], name: &str) -> String {
    joined(
        scopes
            .iter()
            .map(|scope| camel(scope))
            .chain([name.to_owned()]),
    )
}

fn identity(origin: &Origin) -> String {
    format!("{} {}", origin.symbol, origin.module.join("/"))
}

/// Its own name, then with one more scope at a time. A member of a template has its class from
/// the start, since each instance has one of that name. `sources` are the linked files that use it.
pub(super) fn of_type(definition: &Definition, suffix: &str, sources: &[&[String]]) -> Wishes {
    let Definition { name, scopes, .. } = definition;
    let own = camel(name) + suffix;
    let template = scopes.iter().position(|scope| scope.ends_with('>'));
    let starts = (0..=template.unwrap_or(scopes.len())).rev();
    let mut names: Vec<_> = starts.map(|start| after(&scopes[start..], &own)).collect();
    let whole = scopes.iter().chain([name]).map(|it| with_namespaces(it));
    names.push(joined(whole) + suffix);
    let by_source: Vec<_> = sources.iter().map(|it| after(it, &names[0])).collect();
    names.extend(by_source.first().filter(|_| sources.len() == 1).cloned());
    names.extend(scopes.is_empty().then(|| format!("Global{own}")));
    names.push(verbatim(name) + suffix);
    Wishes {
        names,
        earlier: by_source,
        alias: template.map(|_| own),
        identity: format!("{} {suffix}", definition.identity),
    }
}

/// As for a type: `Csr`, `CsrData`, and `OpParams` for `Op<T>::Params`.
pub(super) fn of_record(record: &Record, types: &Types) -> Wishes {
    let (id, CppName { name, scopes, .. }) = (record.instances[0].0, &record.name);
    let first = types.definition(id);
    let is_second_form = record.form == Form::Memory && types.layout(id).borrows();
    let suffix = if is_second_form { "Data" } else { "" };
    let template = first.scopes.iter().position(|scope| scope.ends_with('>'));
    let starts = (0..=template.unwrap_or(scopes.len())).rev();
    let own = camel(name) + suffix;
    let mut names = Vec::from_iter(starts.map(|start| after(&scopes[start..], &own)));
    names.push(format!("{}Struct", names[0]));
    Wishes {
        names,
        identity: format!("{} {suffix} generic", first.identity),
        ..Wishes::default()
    }
}

pub(super) fn of_variable(variable: &Variable) -> Wishes {
    let (own, module) = (&variable.name.name, &variable.origin.module);
    let name = screaming(own);
    let by_source = screaming(&format!("{}_{own}", module.join("_")));
    Wishes {
        names: vec![name.clone(), name + "_VARIABLE", by_source],
        identity: identity(&variable.origin),
        ..Wishes::default()
    }
}

pub(super) fn of_constant(constant: &Constant) -> Wishes {
    let (own, module) = (constant.name.replace("::", " "), constant.module.join("_"));
    let (name, by_source) = (screaming(&own), screaming(&format!("{module}_{own}")));
    Wishes {
        names: vec![name.clone(), by_source, name + "_CONSTANT"],
        identity: format!("{} {module}", constant.name),
        ..Wishes::default()
    }
}

pub(super) fn of_generic(generic: &Generic<'_>) -> Wishes {
    let (own, module) = (&generic.name.name, &generic.members[0].kernel.origin.module);
    let name = camel(own);
    Wishes {
        names: vec![
            name.clone(),
            format!("{name}Kernel"),
            after(module, &name),
            with_namespaces(own),
        ],
        identity: format!("{own} {} {}", module.join("/"), generic.is_declared)
            + &generic.name.parameters.join(","),
        ..Wishes::default()
    }
}

/// For the trait of the generic struct `name`, or of all in a module if that is empty.
pub(super) fn of_instances(name: &str) -> Wishes {
    Wishes {
        names: vec![format!("{name}Instance"), format!("{name}InstanceTrait")],
        ..Wishes::default()
    }
}

/// For a kernel of a variant: `GemmTile16`.
pub(super) fn in_variant(mut wishes: Wishes, variant: &Variant) -> Wishes {
    for name in wishes.names.iter_mut().chain(&mut wishes.earlier) {
        *name = joined([name.clone(), camel(&variant.label())].into_iter());
    }
    wishes
}

pub(super) fn has_lambda(kernel: &Kernel) -> bool {
    kernel.name.name.contains('#')
}

/// The name in Rust's case, with the types that tell it from `overloads`; then that with `Kernel`,
/// for when a type has it; then the C++ spelling, for names that differ only in case.
///
/// Lambdas differ only in their numbers, which an added one shifts. So kernels that are made from
/// them are told apart by a hash that changes with `lambdas`, the symbols of all such kernels.
pub(super) fn of_kernel(kernel: &Kernel, overloads: &BTreeSet<&[String]>, lambdas: &str) -> Wishes {
    let CppName {
        name, parameters, ..
    } = &kernel.name;
    let numbered = name
        .split('#')
        .map(|it| it.trim_start_matches(|c: char| c.is_ascii_digit()));
    let lambdas = if has_lambda(kernel) { lambdas } else { "" };
    let name = &String::from_iter(numbered);
    let names_for = |telling: &Option<BTreeSet<usize>>| {
        let full = match telling {
            None => name.clone(),
            Some(telling) if telling.is_empty() => format!("{name}<void>"),
            Some(telling) => telling.iter().fold(name.clone(), |full, &at| {
                format!("{full}<{}>", parameters[at])
            }),
        };
        [
            camel(&full),
            camel(&full) + "Kernel",
            after(&kernel.origin.module, &camel(&full)),
            with_namespaces(&full),
            verbatim(&full),
        ]
    };
    // Beside fewer overloads it had a shorter name, which must not pass to one that is added.
    let (mut telling, mut earlier) = (None, [None].gather::<BTreeSet<Option<BTreeSet<_>>>>());
    for other in overloads.iter().filter(|other| *other != parameters) {
        let differing = (0..parameters.len()).filter(|&at| other.get(at) != parameters.get(at));
        let differing = differing.gather::<BTreeSet<_>>();
        telling.get_or_insert_with(BTreeSet::new).extend(&differing);
        let widened = earlier.iter().take(MOST_COMBINATIONS).map(|it| {
            Some(
                differing
                    .iter()
                    .chain(it.iter().flatten())
                    .copied()
                    .gather(),
            )
        });
        earlier.extend(Vec::from_iter(widened));
    }
    let earlier = earlier.iter().filter(|it| **it != telling);
    Wishes {
        names: names_for(&telling).into(),
        earlier: earlier.flat_map(names_for).collect(),
        alias: None,
        identity: identity(&kernel.origin) + lambdas,
    }
}
