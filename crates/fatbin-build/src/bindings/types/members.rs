//! Lists the members of a struct or a union as C++ code sees them.

use super::lower::MOST_BYTES;
use super::{Body, Lowering, Member, Number, Registry, Type, declaration};
use crate::bindings::identifier::camel;
use crate::bindings::read::{DEEPEST, Entry};
use crate::lean::Arrange;
use std::ops::Range;

impl<'a> Lowering<'a> {
    /// In the order of their offsets. `None` if the type must stay opaque.
    pub(super) fn members(
        &mut self,
        record: &'a Entry<'a>,
        name: &str,
        registry: &mut Registry,
    ) -> Option<Vec<Member>> {
        let mut members = Vec::new();
        self.collect(record, name, 0, &mut members, registry)?;
        members.arrange_by_key(|member| member.first_bit);
        // As in C++, an inherited member that shares its name goes by its class.
        let names: Vec<_> = members.iter().map(|member| member.name.clone()).collect();
        for member in &mut members {
            if names.iter().filter(|name| **name == member.name).count() > 1 {
                let classes = member.bases.iter().map(|base| camel(base) + "_");
                member.name.insert_str(0, &String::from_iter(classes));
            }
        }
        let end = record.facts.bytes?;
        let fits = |member: &Member| member.byte_range().end <= end;
        members.iter().all(fits).then_some(members)
    }

    fn collect(
        &mut self,
        record: &'a Entry<'a>,
        owner: &str,
        start: u64,
        members: &mut Vec<Member>,
        registry: &mut Registry,
    ) -> Option<()> {
        let mut end_of_bits = None;
        for entry in self.dwarf.children(record) {
            let offset = start
                .checked_add(entry.facts.offset?)
                .filter(|&at| at <= MOST_BYTES)?;
            let bits = self.bit_field(entry, offset, end_of_bits)?;
            end_of_bits = bits
                .as_ref()
                .map(|bits| bits.end)
                .filter(|_| record.tag != gimli::DW_TAG_union_type);
            match entry.name() {
                _ if entry.is_virtual() => return None,
                Some(name) if !entry.is_base() => {
                    let mut member = Member {
                        name: name.to_owned(),
                        bases: Vec::new(),
                        cpp: declaration(self.dwarf, entry.of, name),
                        ty: self.lower(entry.of, &format!("{name}_of_{owner}"), registry)?,
                        first_bit: offset * 8,
                        bits: None,
                    };
                    if let Some(bits) = bits {
                        member.narrow(bits, registry)?;
                    }
                    members.extend(Some(member).filter(|member| member.ty.bytes() > 0));
                }
                _ if bits.is_some() => {}
                _ if self.depth >= DEEPEST => return None,
                _ => {
                    let inner = self.dwarf.layers(entry.of).last()?;
                    let inherited = members.len();
                    self.depth += 1;
                    let collected = self.collect(inner, owner, offset, members, registry);
                    self.depth -= 1;
                    collected?;
                    if let Some(base) = inner.name().filter(|_| entry.is_base()) {
                        for member in &mut members[inherited..] {
                            member.bases.insert(0, base.to_owned());
                        }
                    }
                }
            }
        }
        Some(())
    }

    /// The bits of a member, if it is a bit-field. The outer `None` is one that makes no sense.
    fn bit_field(
        &self,
        entry: &Entry<'_>,
        offset: u64,
        end_of_previous: Option<u64>,
    ) -> Option<Option<Range<u64>>> {
        let facts = &entry.facts;
        let (first, width) = match (facts.bits, end_of_previous) {
            (Some(width), _) => {
                let top = offset.checked_add(facts.bytes?)?.checked_mul(8)?;
                let end = top.checked_add_signed(facts.bits_above?.checked_neg()?)?;
                (end.checked_sub(width)?, width)
            }
            // One as wide as its type is recorded as an ordinary member, even where packing
            // starts it in the middle of a byte.
            (None, Some(end)) if end / 8 == offset && end % 8 != 0 => (
                end,
                self.dwarf
                    .layers(entry.of)
                    .last()?
                    .facts
                    .bytes?
                    .checked_mul(8)?,
            ),
            _ => return Some(None),
        };
        (first <= MOST_BYTES && width <= 64).then(|| Some(first..first + width))
    }
}

impl Member {
    /// Makes it a bit-field. Those of `bool` and of enums are read as their integers.
    fn narrow(&mut self, bits: Range<u64>, registry: &Registry) -> Option<()> {
        let (width, bytes) = (bits.end - bits.start, self.ty.bytes());
        (self.first_bit, self.bits) = (bits.start, Some(width));
        self.cpp += &format!(" : {width}");
        self.ty = Type::Number(match self.ty {
            Type::Number(number) => number,
            Type::Bool | Type::Descriptor(..) => Number::Unsigned(bytes),
            Type::Named { id, .. } => match registry.definitions[id.0].body {
                Body::Enum(number, _) => number,
                _ => return None,
            },
            _ => return None,
        });
        (matches!(bytes, 1 | 2 | 4 | 8) && (1..=bytes * 8).contains(&width)).then_some(())
    }
}
