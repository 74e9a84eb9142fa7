//! Finds where two targets disagree about a type.

use super::{Body, Definition, Registry, Type, TypeId};
use crate::bindings::read::Initial;
use std::collections::HashSet;

pub(in crate::bindings) enum Difference {
    /// They are of different kinds.
    Kind,
    /// The innermost struct, union or enum that differs: its name, and how each side lays it out.
    Layout(String, [String; 2]),
}

impl Registry {
    /// `None` if one Rust type fits both. The names of the types themselves do not count.
    pub fn difference(&self, a: &Type, b: &Type) -> Option<Difference> {
        self.compare(a, b, &mut HashSet::new()).err()
    }

    fn compare(
        &self,
        a: &Type,
        b: &Type,
        met: &mut HashSet<[TypeId; 2]>,
    ) -> Result<(), Difference> {
        match (a, b) {
            _ if a == b => Ok(()),
            (Type::Array(a, count), Type::Array(b, other)) if count == other => {
                self.compare(a, b, met)
            }
            (Type::Descriptor(kind, a), Type::Descriptor(other, b)) if kind == other => {
                self.compare(a, b, met)
            }
            (
                Type::Pointer {
                    to: Some(a),
                    writable,
                },
                Type::Pointer {
                    to: Some(b),
                    writable: other,
                },
            ) if writable == other => self.compare(a, b, met),
            (&Type::Named { id: a, .. }, &Type::Named { id: b, .. }) => match met.insert([a, b]) {
                true => self.compare_definitions([a, b].map(|id| &self.definitions[id.0]), met),
                false => Ok(()),
            },
            _ => Err(Difference::Kind),
        }
    }

    fn compare_definitions(
        &self,
        [a, b]: [&Definition; 2],
        met: &mut HashSet<[TypeId; 2]>,
    ) -> Result<(), Difference> {
        let mut is_same = (a.bytes, a.align, &a.initial) == (b.bytes, b.align, &b.initial);
        match (&a.body, &b.body) {
            (Body::Opaque, Body::Opaque) => {}
            (Body::Enum(a, values), Body::Enum(b, others)) => is_same &= (a, values) == (b, others),
            (Body::Members(a), Body::Members(b)) if a.len() == b.len() => {
                for (a, b) in a.iter().zip(b) {
                    is_same &= (&a.name, a.first_bit, a.bits) == (&b.name, b.first_bit, b.bits);
                    match self.compare(&a.ty, &b.ty, met) {
                        Err(inner @ Difference::Layout(..)) if a.name == b.name => {
                            return Err(inner);
                        }
                        result => is_same &= result.is_ok(),
                    }
                }
            }
            _ => is_same = false,
        }
        if is_same {
            return Ok(());
        }
        let mut layouts = [a, b].map(layout);
        if layouts[0] == layouts[1] {
            for (layout, definition) in layouts.iter_mut().zip([a, b]) {
                *layout += &match &definition.initial {
                    Initial::Bytes(bytes) if a.initial != b.initial => {
                        format!(", with the default {bytes:02x?}")
                    }
                    _ if a.initial != b.initial => ", with no known default".to_owned(),
                    _ => ", where a name stands for another type".to_owned(),
                };
            }
        }
        Err(Difference::Layout(a.cpp.clone(), layouts))
    }
}

/// `{ int count at 0; float scale at 4; } of 8 bytes, aligned to 4`.
fn layout(definition: &Definition) -> String {
    let inside: String = match &definition.body {
        Body::Opaque => " ...".to_owned(),
        Body::Enum(number, values) => {
            let values = values.iter().map(|(name, it)| format!(" {name} = {it},"));
            format!(" {}:{}", number.rust(), String::from_iter(values))
        }
        Body::Members(members) => {
            let members = members.iter().map(|member| match member.bits {
                Some(_) => format!(" {} at bit {};", member.cpp, member.first_bit),
                None => format!(" {} at {};", member.cpp, member.first_bit / 8),
            });
            members.collect()
        }
    };
    let (bytes, align) = (definition.bytes, definition.align);
    format!("{{{inside} }} of {bytes} bytes, aligned to {align}")
}
