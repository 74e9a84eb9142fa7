//! Turns debug entries into [`Type`]s, with one definition for a type that several files share.

use super::{Body, Definition, Descriptor, Number, POINTER_BYTES, Type, TypeId, Types, builtin};
use crate::bindings::read::{Answer, DEEPEST, Dwarf, Entry, EntryId, Initial};
use std::collections::HashMap;

/// No GPU holds a larger value, and below this sums of sizes in bits cannot overflow.
pub(super) const MOST_BYTES: u64 = 1 << 48;

/// rustc follows structs and arrays 128 deep, and the user's own types need some of that.
const MOST_NESTED: usize = 64;

/// The structs, unions and enums of all files.
pub(in crate::bindings) struct Registry {
    pub(super) definitions: Vec<Definition>,
    by_fingerprint: HashMap<String, TypeId>,
    /// How many structs and arrays lie one inside another in each finished definition.
    nesting: HashMap<TypeId, usize>,
    c_char_is_signed: bool,
}

impl Registry {
    pub fn new(c_char_is_signed: bool) -> Self {
        Self {
            definitions: Vec::new(),
            by_fingerprint: HashMap::new(),
            nesting: HashMap::new(),
            c_char_is_signed,
        }
    }

    fn nesting(&self, ty: &Type) -> usize {
        match ty {
            Type::Array(element, _) => 1 + self.nesting(element),
            Type::Named { id, .. } => self.nesting.get(id).copied().unwrap_or(1),
            _ => 0,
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

    /// `None` for `void`, for a type that is only declared, and for one that the compiler has not
    /// answered for.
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
            gimli::DW_TAG_base_type => base(entry, registry.c_char_is_signed),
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
                    (
                        Some("cudaTextureObject_t" | "CUtexObject"),
                        Type::Number(Number::Unsigned(POINTER_BYTES)),
                    ) => Type::Descriptor(Descriptor::Texture, Box::new(ty)),
                    _ => ty,
                })
            }
            gimli::DW_TAG_pointer_type
            | gimli::DW_TAG_reference_type
            | gimli::DW_TAG_rvalue_reference_type => {
                let is_code = self
                    .dwarf
                    .layers(entry.of)
                    .any(|e| e.tag == gimli::DW_TAG_subroutine_type);
                Some(match is_code {
                    true => Type::FunctionPointer,
                    false => Type::Pointer {
                        writable: !self.dwarf.is_const(entry.of),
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
                (1..=MOST_NESTED)
                    .contains(&counts.len())
                    .then(|| counts.iter().rfold(element, wrap))
            }
            gimli::DW_TAG_structure_type
            | gimli::DW_TAG_class_type
            | gimli::DW_TAG_union_type
            | gimli::DW_TAG_enumeration_type => {
                let ty = match self.known.get(&id) {
                    Some(ty) => ty.clone(),
                    None => self.define(id, entry, place, registry)?,
                };
                Some(match (entry.name(), ty.bytes()) {
                    (Some("CUtensorMap_st"), 128) => {
                        Type::Descriptor(Descriptor::TensorMap, Box::new(ty))
                    }
                    _ => ty,
                })
            }
            _ => None,
        }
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
        let answer = entry.answer.as_ref()?;
        let path = answer.name();
        // The debug information spells template arguments as their first use did, typedefs and all.
        let name = match (entry.name(), &path) {
            (Some(name), Some(path)) if name.contains('<') => &path.name,
            (name, _) => name.unwrap_or(place),
        };
        if let Some(ty) = self
            .builtin(entry, bytes, registry)
            .filter(|ty| is_alike(ty, answer))
        {
            self.known.insert(at, ty.clone());
            return Some(ty);
        }
        let next = TypeId(registry.definitions.len());
        let identity = self.dwarf.fingerprint(at);
        let id = *registry
            .by_fingerprint
            .entry(identity.clone())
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
                align: answer.align,
                place: self.dwarf.place(entry),
                initial: answer.initial.clone(),
                scopes: path.iter().flat_map(|it| it.scopes.clone()).collect(),
                identity,
            });
            let body = match entry.tag {
                gimli::DW_TAG_enumeration_type => enumeration(self.dwarf, entry, bytes, answer),
                _ => self.members(entry, name, registry).map(Body::Members),
            };
            let inside = match &body {
                Some(Body::Members(all)) => all.iter().map(|it| registry.nesting(&it.ty)).max(),
                _ => None,
            };
            let nesting = 1 + inside.unwrap_or(0);
            registry.nesting.insert(id, nesting);
            let body = body.filter(|_| nesting <= MOST_NESTED);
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
                self.dwarf
                    .layers(member.of)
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

/// Whether a struct that has the name of one of the toolkit's also has its alignment and default.
fn is_alike(builtin: &Type, answer: &Answer) -> bool {
    let has_initialisers =
        matches!(&answer.initial, Initial::Bytes(bytes) if bytes.iter().any(|&byte| byte != 0));
    matches!(builtin, Type::Builtin { align, .. } if *align == answer.align) && !has_initialisers
}

fn base(entry: &Entry<'_>, c_char_is_signed: bool) -> Option<Type> {
    let bytes = entry.facts.bytes?;
    Some(match (entry.facts.encoding?, bytes) {
        (_, 1) if entry.name() == Some("char") => {
            // The debug information calls it signed even where it is not.
            Type::Number(match entry.answer.as_ref()?.is_signed {
                is_signed if is_signed == c_char_is_signed => Number::Char,
                true => Number::Signed(1),
                false => Number::Unsigned(1),
            })
        }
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

fn enumeration(dwarf: &Dwarf<'_>, entry: &Entry<'_>, bytes: u64, answer: &Answer) -> Option<Body> {
    matches!(bytes, 1 | 2 | 4 | 8).then_some(())?;
    let unused = 128 - 8 * bytes;
    let read = |item: &Entry<'_>| {
        // A value is recorded with either sign, so only its bits count.
        let bits = i128::from(item.facts.value?) << unused;
        let value = match answer.is_signed {
            true => bits >> unused,
            false => (bits.cast_unsigned() >> unused).cast_signed(),
        };
        Some((item.name()?.to_owned(), value))
    };
    let number = match answer.is_signed {
        true => Number::Signed(bytes),
        false => Number::Unsigned(bytes),
    };
    let values = dwarf.children(entry).map(read).collect::<Option<_>>()?;
    Some(Body::Enum(number, values))
}
