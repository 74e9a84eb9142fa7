//! Turns debug entries into [`Type`]s, with one definition for a type that several files share.

use super::{Body, Definition, Number, POINTER_BYTES, Type, TypeId, Types, builtin};
use crate::bindings::dwarf::{Dwarf, Entry, EntryId};
use std::collections::HashMap;
use std::fmt::Write;

/// Types that nest deeper become opaque, which bounds the recursion.
pub(super) const DEEPEST: usize = 128;

/// No GPU holds a larger value, and below this sums of sizes in bits cannot overflow.
pub(super) const MOST_BYTES: u64 = 1 << 48;

/// The structs, unions and enums of all files.
#[derive(Default)]
pub(in crate::bindings) struct Registry {
    definitions: Vec<Definition>,
    by_fingerprint: HashMap<String, TypeId>,
}

impl Registry {
    /// Takes note of the alignment that PTX gives a parameter of this type.
    pub fn state_align(&mut self, ty: &Type, align: u64) {
        if let Type::Named { id, .. } = ty {
            let stated = &mut self.definitions[id.0].stated_align;
            *stated = (*stated).max(Some(align));
        }
    }

    /// Decides each definition's Rust layout, once every file has had its say.
    pub fn lay_out(self) -> Types {
        Types::new(self.definitions)
    }
}

/// Lowers the types of one debug pass.
pub(in crate::bindings) struct Lowering<'a> {
    pub dwarf: &'a Dwarf<'a>,
    known: HashMap<EntryId, Type>,
    pub(super) depth: usize,
}

impl<'a> Lowering<'a> {
    pub fn new(dwarf: &'a Dwarf<'a>) -> Self {
        Self {
            dwarf,
            known: HashMap::new(),
            depth: 0,
        }
    }

    /// `None` for `void`, for a type that is only declared, and for one of an unknown kind.
    /// `place` names a type that has no name of its own.
    pub fn lower(
        &mut self,
        id: Option<EntryId>,
        place: &str,
        registry: &mut Registry,
    ) -> Option<Type> {
        if self.depth >= DEEPEST {
            return None;
        }
        self.depth += 1;
        let ty = id.and_then(|id| self.lower_entry(id, place, registry));
        self.depth -= 1;
        ty.filter(|ty| ty.bytes() <= MOST_BYTES)
    }

    fn lower_entry(&mut self, id: EntryId, place: &str, registry: &mut Registry) -> Option<Type> {
        let entry = self.dwarf.get(id)?;
        match entry.tag {
            gimli::DW_TAG_base_type => base(entry),
            gimli::DW_TAG_const_type
            | gimli::DW_TAG_volatile_type
            | gimli::DW_TAG_restrict_type => self.lower(entry.of, place, registry),
            gimli::DW_TAG_typedef => {
                let ty = self.lower(entry.of, entry.name().unwrap_or(place), registry)?;
                Some(match (entry.name(), &ty) {
                    (
                        Some("size_t" | "uintptr_t"),
                        Type::Number(Number::Unsigned(POINTER_BYTES)),
                    ) => Type::Number(Number::Usize),
                    (
                        Some("ptrdiff_t" | "ssize_t" | "intptr_t"),
                        Type::Number(Number::Signed(POINTER_BYTES)),
                    ) => Type::Number(Number::Isize),
                    _ => ty,
                })
            }
            gimli::DW_TAG_pointer_type
            | gimli::DW_TAG_reference_type
            | gimli::DW_TAG_rvalue_reference_type => {
                let is_code = self
                    .layers(entry.of)
                    .any(|e| e.tag == gimli::DW_TAG_subroutine_type);
                Some(match is_code {
                    true => Type::FunctionPointer,
                    false => Type::Pointer {
                        writable: !self.is_const(entry.of),
                        to: self
                            .lower(entry.of, place, registry)
                            .filter(|to| to.bytes() > 0)
                            .map(Box::new),
                    },
                })
            }
            gimli::DW_TAG_array_type => {
                let element = self.lower(entry.of, place, registry)?;
                let counts: Vec<_> = self
                    .dwarf
                    .children(entry)
                    .map(|range| range.facts.count)
                    .collect();
                let wrap = |ty, count: &Option<u64>| Type::Array(Box::new(ty), count.unwrap_or(0));
                (1..DEEPEST)
                    .contains(&counts.len())
                    .then(|| counts.iter().rfold(element, wrap))
            }
            gimli::DW_TAG_structure_type
            | gimli::DW_TAG_class_type
            | gimli::DW_TAG_union_type
            | gimli::DW_TAG_enumeration_type => match self.known.get(&id) {
                Some(ty) => Some(ty.clone()),
                None => self.define(id, entry, place, registry),
            },
            _ => None,
        }
    }

    /// A type, and what lies under its typedefs, qualifiers and dimensions.
    pub(super) fn layers(
        &self,
        id: Option<EntryId>,
    ) -> impl Iterator<Item = &'a Entry<'a>> + use<'a> {
        let dwarf = self.dwarf;
        let under = move |entry: &&Entry<'_>| match entry.tag {
            gimli::DW_TAG_typedef
            | gimli::DW_TAG_const_type
            | gimli::DW_TAG_volatile_type
            | gimli::DW_TAG_restrict_type
            | gimli::DW_TAG_array_type => dwarf.get(entry.of?),
            _ => None,
        };
        std::iter::successors(id.and_then(|id| dwarf.get(id)), under).take(DEEPEST)
    }

    pub fn is_const(&self, id: Option<EntryId>) -> bool {
        self.layers(id)
            .any(|entry| entry.tag == gimli::DW_TAG_const_type)
    }

    fn define(
        &mut self,
        at: EntryId,
        entry: &'a Entry<'a>,
        place: &str,
        registry: &mut Registry,
    ) -> Option<Type> {
        // nvcc gives a type that is only declared the size 0.
        let bytes = entry
            .facts
            .bytes
            .filter(|bytes| (1..=MOST_BYTES).contains(bytes))?;
        let name = entry.name().unwrap_or(place);
        if let Some(ty) = self.builtin(entry, bytes, registry) {
            self.known.insert(at, ty.clone());
            return Some(ty);
        }
        let next = TypeId(registry.definitions.len());
        let id = *registry
            .by_fingerprint
            .entry(fingerprint(self.dwarf, at))
            .or_insert(next);
        // Known before its members are lowered, since they may point back to it.
        self.known.insert(at, Type::Named { id, bytes });
        if id == next {
            let keyword = match entry.tag {
                gimli::DW_TAG_enumeration_type => "enum",
                gimli::DW_TAG_union_type => "union",
                _ => "struct",
            };
            registry.definitions.push(Definition {
                name: name.to_owned(),
                cpp: format!("{keyword} {}", entry.name().unwrap_or("{ ... }")),
                bytes,
                body: Body::Opaque,
                stated_align: None,
            });
            let body = match entry.tag {
                gimli::DW_TAG_enumeration_type => enumeration(self.dwarf, entry, bytes),
                _ => self.members(entry, name, registry).map(Body::Members),
            };
            registry.definitions[id.0].body = body.unwrap_or(Body::Opaque);
        }
        Some(Type::Named { id, bytes })
    }

    fn builtin(
        &mut self,
        entry: &'a Entry<'a>,
        bytes: u64,
        registry: &mut Registry,
    ) -> Option<Type> {
        let name = entry.name()?;
        builtin::small_float(name, bytes).or_else(|| {
            builtin::lanes(name)?;
            let is_number = |member: &Entry<'_>| {
                self.layers(member.of)
                    .last()
                    .is_some_and(|ty| ty.tag == gimli::DW_TAG_base_type)
            };
            let is_plain =
                entry.tag != gimli::DW_TAG_union_type && self.dwarf.children(entry).all(is_number);
            is_plain.then_some(())?;
            builtin::vector(name, bytes, &self.members(entry, name, registry)?)
        })
    }
}

fn base(entry: &Entry<'_>) -> Option<Type> {
    let bytes = entry.facts.bytes?;
    Some(match (entry.facts.encoding?, bytes) {
        (_, 1) if entry.name() == Some("char") => Type::Number(Number::Char),
        (gimli::DW_ATE_boolean, 1) => Type::Bool,
        (gimli::DW_ATE_float, 4 | 8) => Type::Number(Number::Float(bytes)),
        (gimli::DW_ATE_signed | gimli::DW_ATE_signed_char, 1 | 2 | 4 | 8 | 16) => {
            Type::Number(Number::Signed(bytes))
        }
        (
            gimli::DW_ATE_unsigned | gimli::DW_ATE_unsigned_char | gimli::DW_ATE_UTF,
            1 | 2 | 4 | 8 | 16,
        ) => Type::Number(Number::Unsigned(bytes)),
        _ => builtin::small_float(entry.name()?, bytes).unwrap_or(Type::byte_array(bytes)),
    })
}

/// nvcc does not record an enum's underlying type, so it is signed only if a value is negative.
fn enumeration(dwarf: &Dwarf<'_>, entry: &Entry<'_>, bytes: u64) -> Option<Body> {
    let read = |item: &Entry<'_>| Some((item.name()?.to_owned(), i128::from(item.facts.value?)));
    let values: Vec<_> = dwarf.children(entry).map(read).collect::<Option<_>>()?;
    let number = match values.iter().any(|&(_, value)| value < 0) {
        true => Number::Signed(bytes),
        false => Number::Unsigned(bytes),
    };
    matches!(bytes, 1 | 2 | 4 | 8).then_some(Body::Enum(number, values))
}

/// A text that is equal for two types exactly when they, and all that they hold or point to, have
/// the same names and layouts. Entries are numbered as they are met, which also ends cycles.
fn fingerprint(dwarf: &Dwarf<'_>, root: EntryId) -> String {
    let mut order = vec![root];
    let mut numbers = HashMap::from([(root, 0)]);
    let mut text = String::new();
    let mut next = 0;
    while let Some(&id) = order.get(next) {
        next += 1;
        let Some(entry) = dwarf.get(id) else { continue };
        let mut number = |&id: &EntryId| {
            *numbers.entry(id).or_insert_with(|| {
                order.push(id);
                order.len() - 1
            })
        };
        let links: Vec<_> = entry
            .of
            .iter()
            .chain(&entry.children)
            .map(&mut number)
            .collect();
        let _ = writeln!(
            text,
            "{} {:?} {:?} {links:?}",
            entry.tag.0,
            entry.name(),
            entry.facts
        );
    }
    text
}
