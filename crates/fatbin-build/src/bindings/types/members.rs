//! Lists the members of a struct or a union as C++ code sees them.

use super::lower::{DEEPEST, MOST_BYTES};
use super::{Lowering, Member, Number, Registry, Type, declaration};
use crate::bindings::dwarf::Entry;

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
        members.sort_by_key(|member| member.first_bit);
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
        for entry in self.dwarf.children(record) {
            let offset = start
                .checked_add(entry.facts.offset?)
                .filter(|&at| at <= MOST_BYTES)?;
            match entry.name() {
                Some(name) if name.starts_with("__vptr") || name.starts_with("_vptr") => {
                    return None;
                }
                None if entry.facts.bits.is_some() => {}
                // Before CUDA 13.5 a base class is a member with this prefix.
                Some(name) if !name.starts_with("__b_") => {
                    members.extend(self.member(entry, owner, name, offset, registry)?);
                }
                _ if self.depth >= DEEPEST => return None,
                _ => {
                    let inner = self.layers(entry.of).last()?;
                    self.depth += 1;
                    let collected = self.collect(inner, owner, offset, members, registry);
                    self.depth -= 1;
                    collected?;
                }
            }
        }
        Some(())
    }

    /// The inner `None` is an array without elements, which takes no room.
    fn member(
        &mut self,
        entry: &Entry<'a>,
        owner: &str,
        name: &str,
        offset: u64,
        registry: &mut Registry,
    ) -> Option<Option<Member>> {
        let mut member = Member {
            name: name.to_owned(),
            cpp: declaration(self.dwarf, entry.of, name),
            ty: self.lower(entry.of, &format!("{name}_of_{owner}"), registry)?,
            first_bit: offset * 8,
            bits: entry.facts.bits,
        };
        if let Some(bits) = member.bits {
            let unit = entry
                .facts
                .bytes
                .filter(|&bytes| bytes <= 8 && (1..=bytes * 8).contains(&bits))?;
            let below = ((unit * 8).cast_signed() - bits.cast_signed())
                .checked_sub(entry.facts.bits_above?)?;
            member.first_bit = member
                .first_bit
                .checked_add_signed(below)
                .filter(|&bit| bit <= MOST_BYTES)?;
            member.cpp += &format!(" : {bits}");
            if !matches!(member.ty, Type::Number(_)) {
                member.ty = Type::Number(Number::Unsigned(unit.next_power_of_two()));
            }
        }
        Some(Some(member).filter(|member| member.ty.bytes() > 0))
    }
}
