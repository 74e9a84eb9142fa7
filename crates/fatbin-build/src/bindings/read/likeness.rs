//! Tells when two entries describe one type.

use super::{Answer, Dwarf, Entry, EntryId};
use std::collections::HashMap;
use std::fmt::Write;

impl<'a> Dwarf<'a> {
    /// A text that is equal for two types exactly when they, and all that they hold or point to,
    /// have the same names, layouts and defaults.
    pub fn fingerprint(&self, root: EntryId) -> String {
        self.outline(root, |entry| {
            let answer = entry.answer.as_ref();
            format!("{:?}", answer.map(|it| (it.facts(), &it.symbol)))
        })
    }

    /// A type that is made from a lambda has a second entry for where a kernel takes it, which no
    /// question reaches. That gets the answer of its likes, if they all have the same.
    pub(super) fn share_answers(&mut self) {
        let shape = |id| self.outline(id, |_| String::new());
        let mut likes = HashMap::<_, Vec<&Answer>>::new();
        for (&id, entry) in &self.entries {
            // So a lambda starts in a mangled name.
            if let Some(answer) = entry.answer.as_ref().filter(|it| it.symbol.contains("Ul")) {
                likes.entry(shape(id)).or_default().push(answer);
            }
        }
        let lacks_one = |id: &&EntryId| {
            !likes.is_empty()
                && self
                    .core(Some(**id))
                    .is_some_and(|(core, entry)| core == **id && entry.answer.is_none())
        };
        let shared = self.entries.keys().filter(lacks_one).filter_map(|&id| {
            let answers = likes.get(&shape(id))?;
            let first = answers.iter().min_by_key(|it| &it.symbol)?;
            let agree = answers.iter().all(|it| it.facts() == first.facts());
            agree.then(|| (id, (*first).clone()))
        });
        for (id, answer) in Vec::from_iter(shared) {
            self.entries
                .entry(id)
                .and_modify(|it| it.answer = Some(answer));
        }
    }

    /// Entries are numbered as they are met, which also ends cycles.
    fn outline(&self, root: EntryId, more: impl Fn(&Entry<'a>) -> String) -> String {
        let mut order = vec![root];
        let mut numbers = HashMap::from([(root, 0)]);
        let (mut text, mut next) = (String::new(), 0);
        while let Some(&id) = order.get(next) {
            next += 1;
            let Some(entry) = self.get(id) else { continue };
            let number = |&id: &EntryId| {
                *numbers.entry(id).or_insert_with(|| {
                    order.push(id);
                    order.len() - 1
                })
            };
            let links: Vec<_> = entry.of.iter().chain(&entry.children).map(number).collect();
            let (tag, name, facts) = (entry.tag.0, entry.name(), &entry.facts);
            let _ = writeln!(text, "{tag} {name:?} {facts:?} {} {links:?}", more(entry));
        }
        text
    }
}
