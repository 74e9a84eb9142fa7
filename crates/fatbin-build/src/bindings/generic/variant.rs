//! Unites a kernel's structs in all the variants of its file. The macros become its last arguments.

use super::{Argument, Field, Generic, Member, Passing, Records};
use crate::bindings::constant::Value;
use crate::bindings::signature::{BoundFile, Kernel};
use crate::{Error, Result, error};

/// `each` has, for each variant, its kernels and the structs that some of them share there.
pub(super) fn unite<'a>(
    file: &BoundFile<'_>,
    each: Vec<(&'a [Kernel], Vec<Generic<'a>>)>,
    records: &Records<'_>,
) -> Result<Vec<Generic<'a>>> {
    let each = Vec::from_iter(each.into_iter().map(|(kernels, mut generics)| {
        let is_member = |kernel| generics.iter().any(|it| it.position_of(kernel).is_some());
        let singles = Vec::from_iter(kernels.iter().filter(|it| !is_member(it)).map(single));
        generics.extend(singles);
        generics
    }));
    // A macro can change a parameter's type, so the types count only where they tell overloads apart.
    let path = |it: &Generic<'_>| (it.name.qualified(), it.members[0].arguments.is_empty());
    let mut overloaded = Vec::new();
    for generics in &each {
        let paths = Vec::from_iter(generics.iter().map(path));
        let repeated = (0..paths.len()).filter(|&at| paths[..at].contains(&paths[at]));
        overloaded.extend(repeated.map(|at| paths[at].clone()));
    }
    let mut united = Vec::<Generic<'a>>::new();
    for mut new in each.into_iter().flatten() {
        if !overloaded.contains(&path(&new)) {
            new.name.parameters.clear();
        }
        for member in &mut new.members {
            let macros = file
                .variants
                .of(member.kernel)
                .map_or(&[][..], |it| &it.1.0);
            member
                .arguments
                .extend(macros.iter().map(|it| Argument::Const(Value::int(it.1))));
        }
        let count = |it: &Generic<'_>| it.members[0].arguments.len();
        let is_same = |it: &&mut Generic<'_>| it.name == new.name && count(it) == count(&new);
        match united.iter_mut().find(is_same) {
            None => united.push(new),
            Some(known) => absorb(file, known, new, records)?,
        }
    }
    let finished = united.into_iter().map(|mut generic| {
        for field in &mut generic.fields {
            if let Field::Record(..) = field {
                *field = Field::Associated;
            }
        }
        let (name, source) = (generic.name.qualified(), file.file.source);
        generic.with_records(records).ok_or_else(|| {
            error!(
                Bindings,
                "kernel `{name}` of {source} takes a struct with pointers whose layout differs \
                 between variants"
            )
            .help("give it one layout, or pass its members as parameters")
        })
    });
    finished.collect()
}

fn single(kernel: &Kernel) -> Generic<'_> {
    let arguments = Vec::new();
    Generic {
        name: kernel.name.clone(),
        is_declared: false,
        fields: vec![Field::Same; kernel.parameters.len()],
        members: vec![Member { kernel, arguments }],
    }
}

fn absorb<'a>(
    file: &BoundFile<'_>,
    known: &mut Generic<'a>,
    new: Generic<'a>,
    records: &Records<'_>,
) -> Result<()> {
    let [a, b] = [&known.members[0], &new.members[0]];
    let passings = |it: &Member<'_>| {
        let parameters = it.kernel.parameters.iter();
        Vec::from_iter(parameters.map(|it| Passing::of(&it.ty, records.types)))
    };
    let is_alike = |pair| match pair {
        (Argument::Const(a), Argument::Const(b)) => a.ty == b.ty,
        (a, b) => matches!((a, b), (Argument::Type(_), Argument::Type(_))),
    };
    if a.kernel.field_names() != b.kernel.field_names()
        || passings(a) != passings(b)
        || !a
            .arguments
            .iter()
            .cloned()
            .zip(b.arguments.iter().cloned())
            .all(is_alike)
    {
        return Err(unlike(file, [a.kernel, b.kernel]));
    }
    for (at, (field, other)) in known.fields.iter_mut().zip(&new.fields).enumerate() {
        let has_other_type = a.kernel.parameters[at].ty != b.kernel.parameters[at].ty;
        if field != other || *field == Field::Same && has_other_type {
            *field = Field::Associated;
        }
    }
    known.members.extend(new.members);
    Ok(())
}

fn unlike(file: &BoundFile<'_>, kernels: [&Kernel; 2]) -> Error {
    let [a, b] = kernels.map(|kernel| {
        let variant = file.variants.of(kernel).map(|it| it.1.to_string());
        let parameters = Vec::from_iter(kernel.parameters.iter().map(|it| it.spelling()));
        let (variant, name) = (variant.unwrap_or_default(), &kernel.name.name);
        format!("  with {variant}, it is {name}({})", parameters.join(", "))
    });
    let (name, source) = (kernels[0].name.qualified(), file.file.source);
    error!(
        Bindings,
        "kernel `{name}` of {source} takes different parameters in different variants\n{a}\n{b}"
    )
    .help("one struct must fit them all, so only what a parameter holds or points to can differ")
}
