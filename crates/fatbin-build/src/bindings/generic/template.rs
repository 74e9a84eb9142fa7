//! Reads from an instance's symbol which of its parameters follow its template arguments.

use super::{Argument, Field, Generic, Member, Passing, Records};
use crate::bindings::constant::Value;
use crate::bindings::cpp_name::{CppName, split_outside_brackets};
use crate::bindings::signature::Kernel;
use crate::bindings::types::{self, Number, Type, named};
use crate::bindings::wishes::has_lambda;
use std::collections::{BTreeMap, HashMap};

/// Stands in a demangled parameter for the first template argument. The others count up from it.
const FIRST_MARK: usize = 987_654_000;

/// One instance, as a member of a generic struct.
pub(super) struct Instance<'a> {
    /// With the template arguments that have no Rust form.
    name: CppName,
    form: Form,
    member: Member<'a>,
}

/// What the instances in one struct have in common.
#[derive(PartialEq, Eq)]
struct Form {
    arguments: Vec<Kind>,
    fields: Vec<(Field, Passing)>,
    /// Of the fields that are the same in all.
    types: Vec<Type>,
}

#[derive(PartialEq, Eq)]
enum Kind {
    Type,
    /// Its Rust type.
    Const(String),
    /// Its C++ text. It has no Rust form.
    Fixed(String),
}

/// How the template declares one parameter.
enum Declared {
    /// `T`.
    Value(usize),
    /// `T*` or `T&`.
    Pointer(usize),
    /// Any other type, with the template arguments that it mentions.
    Other(Vec<usize>),
}

impl<'a> Instance<'a> {
    /// `None` unless it is an instance with an argument that Rust can express.
    pub fn of(kernel: &'a Kernel, records: &Records<'_>, long_bytes: u64) -> Option<Self> {
        let (template, list) = kernel.name.name.split_once('<')?;
        let texts = split_outside_brackets(list.strip_suffix('>')?.trim_end(), ", ");
        let declared = declarations(kernel, template, texts.len())?;
        let parameters = || {
            declared
                .iter()
                .zip(kernel.parameters.iter().map(|it| &it.ty))
        };
        let arguments = texts.iter().enumerate();
        let arguments = Vec::from_iter(
            arguments.map(|(at, text)| argument(at, text, parameters(), records, long_bytes)),
        );
        let is_generic = |at: &usize| arguments[*at].is_some();
        let fields = Vec::from_iter(parameters().map(|(declared, ty)| {
            let field = match declared {
                Declared::Value(at) | Declared::Pointer(at) if is_generic(at) => {
                    Field::Argument((0..*at).filter(is_generic).count())
                }
                Declared::Other(mentioned) if mentioned.iter().any(is_generic) => Field::Associated,
                _ => Field::Same,
            };
            (field, Passing::of(ty, records.types))
        }));
        let same = parameters().zip(&fields).filter(|it| it.1.0 == Field::Same);
        let types = same.map(|((_, ty), _)| ty.clone()).collect();
        let mut name = template.to_owned();
        let kinds = arguments.iter().zip(texts).map(|(it, text)| match it {
            Some(Argument::Type(_)) => Kind::Type,
            Some(Argument::Const(value)) => Kind::Const(value.ty.clone()),
            None => {
                name += &format!("<{text}>");
                Kind::Fixed(text)
            }
        });
        let form = Form {
            arguments: kinds.collect(),
            fields,
            types,
        };
        let arguments = Vec::from_iter(arguments.into_iter().flatten());
        (!arguments.is_empty()).then(|| Self {
            name: CppName {
                scopes: kernel.name.scopes.clone(),
                name: name.replace("><", ", "),
                parameters: Vec::new(),
            },
            form,
            member: Member { kernel, arguments },
        })
    }
}

/// The symbol says `T_` where the template has its first argument, but a demangler fills that in.
/// So marks are put before the arguments. They are literals, which no other part can refer to.
fn declarations(kernel: &Kernel, template: &str, count: usize) -> Option<Vec<Declared>> {
    let marks = Vec::from_iter((0..count).map(|at| (FIRST_MARK + at).to_string()));
    let literals = String::from_iter(marks.iter().map(|mark| format!("Li{mark}E")));
    let (symbol, opening) = (
        &kernel.origin.symbol,
        format!("{}{template}I", template.len()),
    );
    let expected = format!("<{}, ", marks.join(", "));
    let expected = kernel.name.name.replacen('<', &expected, 1);
    let mut marked = symbol.match_indices(&opening).map(|(at, _)| {
        let (before, after) = symbol.split_at(at + opening.len());
        CppName::of(&format!("{before}{literals}{after}"))
    });
    let marked = marked.find(|it| it.name == expected)?;
    // A pack has one declaration for several parameters, and shifts the arguments after it.
    let has_pack = marked.parameters.len() != kernel.parameters.len()
        || marked.parameters.iter().any(|it| it.contains("..."));
    let declared = marked.parameters.iter().map(|parameter| {
        let mentioned = Vec::from_iter((0..count).filter(|&at| parameter.contains(&marks[at])));
        let &[at] = &mentioned[..] else {
            return Declared::Other(mentioned);
        };
        let words = parameter.split([' ', '*', '&']);
        let mut words = words.filter(|it| !matches!(*it, "" | "const" | "volatile" | "restrict"));
        let is_bare = words.all(|it| it == marks[at]);
        match parameter.matches(['*', '&']).count() {
            0 if is_bare => Declared::Value(at),
            1 if is_bare => Declared::Pointer(at),
            _ => Declared::Other(mentioned),
        }
    });
    (!has_pack && !has_lambda(kernel)).then(|| declared.collect())
}

/// The Rust form of the template argument at `at`, which demangles as `text`.
fn argument<'a>(
    at: usize,
    text: &str,
    parameters: impl Iterator<Item = (&'a Declared, &'a Type)>,
    records: &Records<'_>,
    long_bytes: u64,
) -> Option<Argument> {
    let (mut found, mut is_in_record) = (Vec::new(), false);
    for (declared, ty) in parameters {
        match (declared, Passing::of(ty, records.types)) {
            (&Declared::Value(it), Passing::Data) if it == at => found.push(ty),
            (&Declared::Pointer(it), Passing::View | Passing::ViewMut) if it == at => {
                found.push(ty.leaf()?);
            }
            (&Declared::Value(it) | &Declared::Pointer(it), _) if it == at => return None,
            (Declared::Other(mentioned), Passing::Special) if mentioned.contains(&at) => {
                records.of_column(std::slice::from_ref(ty), types::Form::Argument)?;
                is_in_record = true;
            }
            _ => {}
        }
    }
    let ty = match found[..] {
        [] => match named(text, long_bytes) {
            Some(ty) => ty,
            // A record's parameters are types, so each value has another record.
            None if is_in_record => return None,
            None => return value(text, long_bytes).map(Argument::Const),
        },
        [first, ..] => found.iter().all(|it| *it == first).then(|| first.clone())?,
    };
    // `c_char` is another name of `i8` or of `u8`, by platform.
    let is_distinct = text != "char";
    let is_qualified = text.ends_with(" const") || text.ends_with(" volatile");
    (is_distinct && !is_qualified).then_some(Argument::Type(ty))
}

/// From `true`, `-3` or `(unsigned long)4`.
fn value(text: &str, long_bytes: u64) -> Option<Value> {
    if let Ok(value) = text.parse() {
        return Some(Value::boolean(value));
    }
    let cast = text.strip_prefix('(').and_then(|it| it.split_once(')'));
    let (ty, digits) = cast.unwrap_or(("int", text));
    // The symbol does not keep the name `size_t`, which is what this type nearly always was.
    let size_t = ["unsigned long long", "unsigned long"][usize::from(long_bytes == 8)];
    let (number, value) = (named(ty, long_bytes)?, digits.parse::<i128>().ok()?);
    let number = match number {
        _ if ty == size_t => Number::Usize,
        Type::Number(number @ (Number::Signed(_) | Number::Unsigned(_))) => number,
        _ => return None,
    };
    // nvcc can write a large unsigned value as a negative one.
    let bytes = value.to_le_bytes();
    Value::of(&Type::Number(number), &bytes[..number.bytes() as usize])
}

/// One struct for `instances`, if they are of one form and it can tell them apart.
pub(super) fn unite<'a>(
    instances: Vec<Instance<'a>>,
    records: &Records<'_>,
) -> Option<Generic<'a>> {
    let first = instances.first()?;
    let names = |it: &Instance<'a>| it.member.kernel.field_names();
    let is_alike = |it: &Instance<'a>| it.name == first.name && it.form == first.form;
    let is_alone = |(at, it): (usize, &Instance<'_>)| {
        let mut earlier = instances[..at].iter();
        !earlier.any(|other| other.member.is_twin_of(&it.member))
    };
    let are_one = instances
        .iter()
        .all(|it| is_alike(it) && names(it) == names(first))
        && instances.iter().enumerate().all(is_alone);
    let generic = Generic {
        name: first.name.clone(),
        is_declared: false,
        fields: first.form.fields.iter().map(|it| it.0.clone()).collect(),
        members: instances.into_iter().map(|it| it.member).collect(),
    };
    let generic = are_one.then_some(generic)?.with_records(records)?;
    (generic.unused().is_empty() || generic.anchor(records.types).is_some()).then_some(generic)
}

/// A struct for each template. Overloads of one name get none, since they could not share it.
pub(super) fn gather<'a>(
    instances: impl Iterator<Item = Instance<'a>>,
    records: &Records<'_>,
) -> Vec<Generic<'a>> {
    let mut namesakes = BTreeMap::<_, Vec<_>>::new();
    for instance in instances {
        let key = (instance.name.clone(), &instance.member.kernel.origin.module);
        namesakes.entry(key).or_default().push(instance);
    }
    let share_a_definition = |instances: &Vec<Instance<'_>>| {
        let mut definitions = HashMap::new();
        let kernels = instances.iter().map(|it| it.member.kernel);
        let mut each = kernels.flat_map(|it| it.template.iter().flatten());
        each.all(|&(arch, it)| *definitions.entry(arch).or_insert(it) == it)
    };
    let groups = namesakes.into_values().filter(share_a_definition);
    groups
        .filter_map(|it| unite(without_twins(it), records))
        .collect()
}

/// `long` and `long long` can be one Rust type, as `int*` and `const int*` are. Neither instance
/// may then stand for it.
fn without_twins(mut instances: Vec<Instance<'_>>) -> Vec<Instance<'_>> {
    let is_alone = |it: &Instance<'_>| {
        let all = instances.iter();
        all.filter(|other| other.member.is_twin_of(&it.member))
            .count()
            == 1
    };
    let mut are_alone = Vec::from_iter(instances.iter().map(is_alone)).into_iter();
    instances.retain(|_| are_alone.next() == Some(true));
    instances
}
