//! Finds a Rust struct with the same bytes as a C++ one.
//!
//! Members become fields where they can. Those that share bytes (bit-fields and the members of a
//! union), and those that Rust cannot place, become a byte array with accessor methods.

use super::{Body, Definition, Member, POINTER_BYTES, Type, TypeId};
use crate::bindings::identifier::Scope;
use std::cell::OnceCell;
use std::ops::Range;

/// Every definition, with its layout.
pub(in crate::bindings) struct Types {
    definitions: Vec<Definition>,
    layouts: Vec<OnceCell<Layout>>,
}

pub(in crate::bindings) struct Layout {
    pub align: u64,
    pub repr: Repr,
    pub fields: Vec<Field>,
    pub accessors: Vec<Accessor>,
    traits: Traits,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::bindings) enum Repr {
    Natural,
    Packed,
    Aligned,
}

pub(in crate::bindings) struct Field {
    pub name: String,
    pub offset: u64,
    pub ty: Type,
    pub kind: FieldKind,
}

pub(in crate::bindings) enum FieldKind {
    /// With its C++ declaration.
    Member(String),
    /// Bytes that hold these C++ declarations.
    Storage(Vec<String>),
    /// Bytes that C++ leaves unused, where Rust would not.
    Padding,
}

/// A pair of methods for a member that lives in a storage field.
pub(in crate::bindings) struct Accessor {
    pub getter: String,
    pub setter: String,
    /// The index of that field.
    pub field: usize,
    /// With `first_bit` counted from the start of the field.
    pub member: Member,
}

/// A struct with pointers has two Rust types: its pointers are views in an argument, and plain
/// addresses in memory. Other types have only the second form.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(in crate::bindings) enum Form {
    Argument,
    Memory,
}

/// One Rust type.
pub(in crate::bindings) type Use = (TypeId, Form);

pub(in crate::bindings) fn use_of(id: TypeId, form: Form, types: &Types) -> Use {
    (
        id,
        if types.layout(id).borrows() {
            form
        } else {
            Form::Memory
        },
    )
}

/// What the structs around a type need to know of it.
#[derive(Clone, Copy, Default)]
struct Traits {
    /// Rust refuses `repr(align)` anywhere inside a packed struct.
    has_repr_align: bool,
    /// Copying it into a byte array would leave bytes undefined.
    has_padding: bool,
    has_pointers: bool,
    /// As an argument it holds more than shared views and numbers, and so is not `Copy`.
    is_moved: bool,
}

/// Members that share bytes, or one that shares none.
struct Group<'a> {
    bytes: Range<u64>,
    members: Vec<&'a Member>,
    is_field: bool,
}

impl Types {
    pub(super) fn new(definitions: Vec<Definition>) -> Self {
        let layouts = definitions.iter().map(|_| OnceCell::new()).collect();
        Self {
            definitions,
            layouts,
        }
    }

    pub fn definition(&self, id: TypeId) -> &Definition {
        &self.definitions[id.0]
    }

    pub fn layout(&self, id: TypeId) -> &Layout {
        self.layouts[id.0].get_or_init(|| self.lay_out(self.definition(id)))
    }

    /// Those of the Rust struct. An argument is written field by field, so it needs no padding.
    pub fn fields(&self, (id, form): Use) -> Vec<&Field> {
        let is_needed =
            |it: &&Field| form == Form::Memory || !matches!(it.kind, FieldKind::Padding);
        self.layout(id).fields.iter().filter(is_needed).collect()
    }

    /// Whether an argument of this type borrows buffers.
    pub fn borrows(&self, ty: &Type) -> bool {
        self.measure(ty).1.has_pointers
    }

    /// Whether an argument of this type is `Copy`.
    pub fn is_copied(&self, ty: &Type) -> bool {
        !self.measure(ty).1.is_moved
    }

    fn measure(&self, ty: &Type) -> (u64, Traits) {
        let mut traits = Traits::default();
        let align = match ty {
            Type::Number(_) | Type::Bool | Type::FunctionPointer => ty.bytes(),
            Type::Pointer { .. } | Type::Word => {
                traits.has_pointers = true;
                traits.is_moved = !matches!(
                    ty,
                    Type::Pointer {
                        writable: false,
                        ..
                    }
                );
                POINTER_BYTES
            }
            Type::Descriptor(_, plain) => {
                let align;
                (align, traits) = self.measure(plain);
                (traits.has_pointers, traits.is_moved) = (true, true);
                align
            }
            Type::Builtin {
                align, has_lanes, ..
            } => {
                traits.has_repr_align = *has_lanes;
                *align
            }
            Type::Array(element, _) => return self.measure(element),
            Type::Named { id, .. } => return (self.layout(*id).align, self.layout(*id).traits),
        };
        (align, traits)
    }

    fn lay_out(&self, definition: &Definition) -> Layout {
        let mut groups = match &definition.body {
            Body::Members(members) => self.group(members),
            Body::Enum(..) | Body::Opaque => vec![Group {
                bytes: 0..definition.bytes,
                members: Vec::new(),
                is_field: false,
            }],
        };
        let align = definition.align;
        let repr = self.choose_repr(&mut groups, align);
        let mut layout = Layout {
            align,
            repr,
            fields: Vec::new(),
            accessors: Vec::new(),
            traits: Traits {
                has_repr_align: repr == Repr::Aligned && !matches!(definition.body, Body::Enum(..)),
                ..Traits::default()
            },
        };
        let mut end = 0_u64;
        for group in &groups {
            let needed = if group.is_field {
                self.measure(&group.members[0].ty).0
            } else {
                1
            };
            layout.pad(end..group.bytes.start, needed.min(align));
            self.add(&mut layout, group);
            end = group.bytes.end;
        }
        layout.pad(end..definition.bytes, align);
        layout.assign_names();
        layout
    }

    fn group<'a>(&self, members: &'a [Member]) -> Vec<Group<'a>> {
        let mut groups: Vec<Group<'_>> = Vec::new();
        // An empty member holds nothing, so C++ may lay another over it.
        let is_covered = |member: &Member| {
            let Type::Named { id, .. } = member.ty else {
                return false;
            };
            let covers = |other: &Member| {
                !std::ptr::eq(member, other) && other.byte_range().contains(&(member.first_bit / 8))
            };
            matches!(&self.definition(id).body, Body::Members(inner) if inner.is_empty())
                && members.iter().any(covers)
        };
        for member in members.iter().filter(|member| !is_covered(member)) {
            let bytes = member.byte_range();
            match groups.last_mut() {
                Some(last) if bytes.start < last.bytes.end => {
                    last.bytes.end = last.bytes.end.max(bytes.end);
                    last.members.push(member);
                    last.is_field = false;
                }
                _ => groups.push(Group {
                    bytes,
                    members: vec![member],
                    is_field: member.bits.is_none(),
                }),
            }
        }
        groups
    }

    /// Also takes from the fields those that no representation can place.
    fn choose_repr(&self, groups: &mut [Group<'_>], align: u64) -> Repr {
        let measure =
            |group: &Group<'_>| group.is_field.then(|| self.measure(&group.members[0].ty));
        for group in groups.iter_mut() {
            group.is_field = measure(group).is_some_and(|(needed, traits)| {
                group.bytes.start.is_multiple_of(needed.min(align))
                    && !(needed > align && traits.has_repr_align)
            });
        }
        let natural = groups
            .iter()
            .filter_map(measure)
            .map(|(needed, _)| needed)
            .max();
        match natural.unwrap_or(1).cmp(&align) {
            std::cmp::Ordering::Less => Repr::Aligned,
            std::cmp::Ordering::Equal => Repr::Natural,
            std::cmp::Ordering::Greater => {
                for group in groups {
                    group.is_field =
                        measure(group).is_some_and(|(_, traits)| !traits.has_repr_align);
                }
                Repr::Packed
            }
        }
    }

    fn add(&self, layout: &mut Layout, group: &Group<'_>) {
        let offset = group.bytes.start;
        if let (true, [member]) = (group.is_field, &group.members[..]) {
            let (_, traits) = self.measure(&member.ty);
            layout.traits.has_repr_align |= traits.has_repr_align;
            layout.traits.has_padding |= traits.has_padding;
            layout.traits.has_pointers |= traits.has_pointers;
            layout.traits.is_moved |= traits.is_moved;
            layout.fields.push(Field {
                name: member.name.clone(),
                offset,
                ty: member.ty.clone(),
                kind: FieldKind::Member(member.cpp.clone()),
            });
            return;
        }
        for &member in group
            .members
            .iter()
            .filter(|member| !self.measure(&member.ty).1.has_padding)
        {
            layout.accessors.push(Accessor {
                getter: String::new(),
                setter: String::new(),
                field: layout.fields.len(),
                member: Member {
                    first_bit: member.first_bit - offset * 8,
                    ..member.clone()
                },
            });
        }
        layout.fields.push(Field {
            name: format!("bytes_at_{offset}"),
            offset,
            ty: Type::byte_array(group.bytes.end - offset),
            kind: FieldKind::Storage(
                group
                    .members
                    .iter()
                    .map(|member| member.cpp.clone())
                    .collect(),
            ),
        });
    }
}

impl Layout {
    /// Whether, as an argument, it borrows buffers.
    pub fn borrows(&self) -> bool {
        self.traits.has_pointers
    }

    /// Whether, as an argument, it is `Copy`.
    pub fn is_copied(&self) -> bool {
        !self.traits.is_moved
    }

    /// Fills `gap`, unless Rust leaves the same gap before something of this alignment.
    fn pad(&mut self, gap: Range<u64>, align: u64) {
        if gap.start.next_multiple_of(align) == gap.end {
            self.traits.has_padding |= !gap.is_empty();
        } else {
            self.fields.push(Field {
                name: format!("padding_at_{}", gap.start),
                offset: gap.start,
                ty: Type::byte_array(gap.end - gap.start),
                kind: FieldKind::Padding,
            });
        }
    }

    fn assign_names(&mut self) {
        if let [
            only @ Field {
                kind: FieldKind::Storage(_),
                ..
            },
        ] = &mut self.fields[..]
        {
            only.name = "bytes".to_owned();
        }
        let names = Scope::default().fields(self.fields.iter().map(|field| field.name.as_str()));
        for (field, name) in self.fields.iter_mut().zip(names) {
            field.name = name;
        }
        let mut methods = Scope::default();
        let getters = methods.fields(self.accessors.iter().map(|a| a.member.name.as_str()));
        let setters = getters
            .iter()
            .map(|name| [format!("with_{}", name.trim_start_matches("r#"))]);
        let setters = methods.parts(&setters.collect::<Vec<_>>());
        for (accessor, names) in self
            .accessors
            .iter_mut()
            .zip(getters.into_iter().zip(setters))
        {
            (accessor.getter, accessor.setter) = names;
        }
    }
}
