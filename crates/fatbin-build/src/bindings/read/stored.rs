//! Debug entries, to a bundle and back.

use super::{
    Answer, Dwarf, Entry, EntryId, Initial,
    dwarf::{Facts, is_part},
};
use crate::bundle::{self, Blob};
use std::collections::{BTreeMap, HashMap};

/// Gathers entries of several passes, and all that they reach, in one list.
#[derive(Default)]
pub(in crate::bindings) struct Excerpt {
    pub entries: Vec<bundle::Entry>,
    positions: HashMap<(usize, EntryId), u64>,
}

impl Excerpt {
    /// Returns the position of `root`. `pass` tells `dwarf` from the others.
    pub fn add<'a>(&mut self, pass: usize, dwarf: &Dwarf<'a>, root: &Entry<'a>) -> u64 {
        let first = self.entries.len();
        let mut queue = vec![root];
        while let Some(&entry) = queue.get(self.entries.len() - first) {
            let mut position = |&id: &EntryId| {
                *self.positions.entry((pass, id)).or_insert_with(|| {
                    // A link that leads nowhere is not `void`.
                    dwarf.get(id).map_or(u64::MAX, |entry| {
                        queue.push(entry);
                        (first + queue.len() - 1) as u64
                    })
                })
            };
            let facts = &entry.facts;
            self.entries.push(bundle::Entry {
                tag: entry.tag.0.into(),
                name: entry.recorded_name.map(|it| Blob(it.to_vec())),
                of: entry.of.as_ref().map(&mut position),
                children: entry.children.iter().map(position).collect(),
                bytes: facts.bytes,
                encoding: facts.encoding.map(|it| it.0.into()),
                offset: facts.offset,
                bits: facts.bits,
                bits_above: facts.bits_above,
                value: facts.value,
                count: facts.count,
                answer: entry.answer.as_ref().map(store_answer),
                place: dwarf.place(entry).filter(|_| !is_part(entry.tag)),
            });
        }
        first as u64
    }
}

impl<'a> Dwarf<'a> {
    pub fn restore(stored: &'a [bundle::Entry]) -> Self {
        let mut entries = HashMap::with_capacity(stored.len());
        for (position, it) in stored.iter().enumerate() {
            let mut entry = Entry::new(gimli::DwTag(it.tag as u16));
            entry.recorded_name = it.name.as_ref().map(|name| &name.0[..]);
            entry.of = it.of.map(id);
            entry.children = it.children.iter().copied().map(id).collect();
            entry.answer = it.answer.as_ref().map(restore_answer);
            entry.stored_place = it.place.as_deref();
            entry.facts = Facts {
                bytes: it.bytes,
                encoding: it.encoding.map(|it| gimli::DwAte(it as u8)),
                offset: it.offset,
                bits: it.bits,
                bits_above: it.bits_above,
                value: it.value,
                count: it.count,
            };
            entries.insert(EntryId(position), entry);
        }
        let symbols = BTreeMap::new();
        Self {
            entries,
            symbols,
            lines: None,
        }
    }

    /// The entry that was restored from this position.
    pub fn at(&self, position: u64) -> Option<&Entry<'a>> {
        self.get(id(position))
    }
}

fn id(position: u64) -> EntryId {
    EntryId(position as usize)
}

fn store_answer(answer: &Answer) -> bundle::Answer {
    bundle::Answer {
        align: answer.align,
        is_signed: answer.is_signed,
        symbol: answer.symbol.clone(),
        is_trivial: answer.initial == Initial::Trivial,
        initial: match &answer.initial {
            Initial::Bytes(bytes) => Some(Blob(bytes.clone())),
            Initial::Trivial | Initial::Unknown => None,
        },
    }
}

fn restore_answer(answer: &bundle::Answer) -> Answer {
    Answer {
        align: answer.align,
        is_signed: answer.is_signed,
        symbol: answer.symbol.clone(),
        initial: match &answer.initial {
            Some(bytes) => Initial::Bytes(bytes.0.clone()),
            None if answer.is_trivial => Initial::Trivial,
            None => Initial::Unknown,
        },
    }
}
