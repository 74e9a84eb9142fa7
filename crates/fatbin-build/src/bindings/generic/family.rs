//! The kernels that the build script declares to be one family. Their types say what varies.

use super::pattern::Column;
use super::template::{self, Instance};
use super::{Argument, Field, Generic, Member, Passing, Records, leaves};
use crate::bindings::cpp_name::{CppName, is_named};
use crate::bindings::signature::{Kernel, Origin};
use crate::bindings::types::{Form, Number, Type};
use crate::config::Family;
use crate::lean::Arrange;
use crate::{Error, Result, error};
use std::collections::HashSet;

pub(super) struct Gathering<'a> {
    pub source: &'a str,
    pub declared: &'a Family,
    pub records: &'a Records<'a>,
}

impl Gathering<'_> {
    fn refusal(&self, problem: String, next_step: &str) -> Error {
        let (name, source) = (&self.declared.name, self.source);
        error!(Setting, "family {name:?} of {source}: {problem}").help(next_step)
    }

    /// Those of `all` that it names. They join `taken`, the members of all families.
    pub fn kernels<'a>(
        &self,
        all: &'a [Kernel],
        taken: &mut HashSet<&'a Origin>,
    ) -> Result<Vec<&'a Kernel>> {
        let mut kernels = Vec::new();
        for name in &self.declared.kernels {
            let before = kernels.len();
            kernels.extend(
                all.iter()
                    .filter(|it| is_named(&it.name, &it.symbols, name)),
            );
            if kernels.len() == before {
                return Err(self.refusal(
                    format!("{name:?} names no kernel that is built for these targets"),
                    "write the name as C++ does, with its namespaces; or leave it out",
                ));
            }
        }
        match kernels.iter().find(|it| !taken.insert(&it.origin)) {
            None => Ok(kernels),
            Some(kernel) => Err(self.refusal(
                format!("`{}` is named twice", kernel.name.qualified()),
                "name each kernel once, in one family",
            )),
        }
    }

    /// `instances` are the `kernels` as instances, if all are.
    pub fn generic<'a>(
        &self,
        kernels: &[&'a Kernel],
        instances: Option<Vec<Instance<'a>>>,
    ) -> Result<Generic<'a>> {
        let (fields, members) = match instances.and_then(|it| template::unite(it, self.records)) {
            Some(generic) => (generic.fields, generic.members),
            None => self.by_types(kernels)?,
        };
        let generic = Generic {
            name: CppName {
                scopes: kernels[0].name.scopes.clone(),
                name: self.declared.name.clone(),
                parameters: Vec::new(),
            },
            is_declared: true,
            fields,
            members,
        };
        let generic = generic.with_records(self.records);
        Ok(generic.expect("members differ in a struct with pointers only if it is a record"))
    }

    /// A type that varies is a parameter if it tells more members apart, and else follows from those.
    fn by_types<'a>(&self, kernels: &[&'a Kernel]) -> Result<(Vec<Field>, Vec<Member<'a>>)> {
        let [first, _, ..] = kernels else {
            return Err(self.refusal(
                "it needs two kernels, whose types show what varies".to_owned(),
                "name more kernels, or use the one kernel's own struct",
            ));
        };
        kernels
            .iter()
            .try_for_each(|it| self.check_alike(first, it))?;
        let column =
            |at: usize| Vec::from_iter(kernels.iter().map(|it| it.parameters[at].ty.leaf()));
        let mut varying = Vec::from_iter(0..first.parameters.len());
        varying.retain(|&at| column(at).windows(2).any(|pair| pair[0] != pair[1]));
        // The buffers' element names a family better than a scalar's type does.
        varying.arrange_by_key(|&at| !matches!(first.parameters[at].ty, Type::Pointer { .. }));

        let mut members = Vec::from_iter(kernels.iter().map(|&kernel| Member {
            kernel,
            arguments: Vec::new(),
        }));
        let mut fields = vec![Field::Same; first.parameters.len()];
        let mut parameters = Vec::<Column>::new();
        // The position of the parameter that stands for `column`, if one does or needs to.
        let mut parameter = |column: Column| {
            let known = parameters.iter().position(|it| *it == column);
            // `c_char` is another name of `i8` or of `u8`, by platform.
            let tells = !column.contains(&Type::Number(Number::Char))
                && twins(&members).any(|(a, b)| !column[a].may_be(&column[b]));
            if known.is_some() || !tells {
                return known;
            }
            for (member, ty) in members.iter_mut().zip(&column) {
                member.arguments.push(Argument::Type(ty.clone()));
            }
            parameters.push(column);
            Some(parameters.len() - 1)
        };
        for at in varying {
            fields[at] = Field::Associated;
            let Some((column, form)) = leaves(kernels, at) else {
                continue;
            };
            if let Some((_, _, arguments)) = self.records.of_column(&column, form) {
                for column in arguments {
                    parameter(column);
                }
            } else {
                fields[at] = parameter(column).map_or(Field::Associated, Field::Argument);
            }
        }
        if let Some((a, b)) = twins(&members).next() {
            let [a, b] = [a, b].map(|at| kernels[at].name.qualified());
            return Err(self.refusal(
                format!("no parameter's type tells `{a}` from `{b}`"),
                "put them in different families; `void` and plain `char` tell nothing",
            ));
        }
        Ok((fields, members))
    }

    fn check_alike(&self, first: &Kernel, other: &Kernel) -> Result<()> {
        let [a, b] = [first, other].map(|it| it.name.qualified());
        let next_step = "members differ only in the numbers or structs that they take or point \
                         to; leave one of the two out";
        let names = [first, other].map(Kernel::field_names);
        if first.name.scopes != other.name.scopes {
            let problem = format!("`{a}` and `{b}` are in different namespaces");
            return Err(self.refusal(problem, "declare a family for each namespace"));
        } else if names[0] != names[1] {
            let [ours, theirs] = names.map(|it| it.join(", "));
            let problem = format!("`{a}` takes ({ours}), but `{b}` takes ({theirs})");
            return Err(self.refusal(problem, next_step));
        }
        for (ours, theirs) in first.parameters.iter().zip(&other.parameters) {
            let passing = [ours, theirs].map(|it| Passing::of(&it.ty, self.records.types));
            let both = [ours, theirs].map(|it| it.ty.clone());
            let is_fixed = passing[0] == Passing::Special
                && self.records.of_column(&both, Form::Argument).is_none();
            if ours.ty != theirs.ty && (passing[0] != passing[1] || is_fixed) {
                let [ours, theirs] = [ours, theirs].map(|it| it.spelling());
                let problem = format!("`{a}` takes `{ours}`, but `{b}` takes `{theirs}`");
                return Err(self.refusal(problem, next_step));
            }
        }
        Ok(())
    }
}

/// The pairs of members that their arguments do not tell apart.
fn twins(members: &[Member<'_>]) -> impl Iterator<Item = (usize, usize)> {
    let pairs = (0..members.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
    pairs.filter(|&(a, b)| members[a].is_twin_of(&members[b]))
}
