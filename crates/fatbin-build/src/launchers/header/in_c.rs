//! Compares what a C source declares with what Rust was told. C has no way to assert that itself.

use super::model::{Item, ItemKind, Member, Model, Type};

/// The first thing that both declare, and on which they differ, in words.
pub(super) fn difference(rust: &Model, c: &Model) -> Option<String> {
    let mut comparison = Comparison {
        rust,
        c,
        begun: Vec::new(),
        innermost: None,
    };
    rust.items.iter().find_map(|ours| {
        // In C a struct and a function can share a name.
        let is_namesake = |it: &&Item| {
            it.name == ours.name && it.is_type() == ours.is_type() && it.namespaces.is_empty()
        };
        let theirs = c.items.iter().find(is_namesake)?;
        let mut overloads = rust.items.iter().filter(is_namesake).peekable();
        overloads.peek()?;
        let fits = overloads.any(|it| match (&it.kind, &theirs.kind) {
            (ItemKind::Constant(ours), ItemKind::Constant(theirs)) => ours == theirs,
            _ => comparison.fits(&it.ty, &theirs.ty),
        });
        let within = comparison.innermost.take();
        let whole = || format!("`{}` is `{}` for Rust", ours.path(), ours.spelling);
        (!fits).then(|| within.unwrap_or_else(whole))
    })
}

struct Comparison<'a> {
    rust: &'a Model,
    c: &'a Model,
    /// The pairs of records that are being compared, or were found alike.
    begun: Vec<(usize, usize)>,
    innermost: Option<String>,
}

impl Comparison<'_> {
    fn fits(&mut self, ours: &Type, theirs: &Type) -> bool {
        let (rust, c) = (self.rust, self.c);
        match (ours, theirs) {
            (Type::Pointer(ours), Type::Pointer(theirs)) => {
                let is_unknown = **ours == Type::Unknown || **theirs == Type::Unknown;
                is_unknown || self.element_fits(ours, theirs)
            }
            (Type::Array(ours, length), Type::Array(theirs, other)) => {
                (length.is_none() || length == other) && self.element_fits(ours, theirs)
            }
            (Type::Function(ours), Type::Function(theirs)) => {
                let mut pairs = ours.iter().zip(theirs);
                ours.len() == theirs.len() && pairs.all(|(ours, theirs)| self.fits(ours, theirs))
            }
            // `f()` says nothing of its parameters in C.
            (Type::Function(ours), Type::Unknown) => ours.len() == 1,
            (&Type::Record(ours), &Type::Record(theirs)) => self.record_fits(ours, theirs),
            (&Type::Enum(ours), &Type::Enum(theirs)) => {
                let (ours, theirs) = (&rust.enums[ours], &c.enums[theirs]);
                ours.bytes == theirs.bytes
                    && ours.values.iter().all(|it| theirs.values.contains(it))
            }
            // Before C23 an enum cannot have a base, so headers give C an integer in its place.
            (&Type::Enum(index), &Type::Integer { bytes, signed }) => {
                let ours = &rust.enums[index];
                ours.bytes == bytes && (ours.signed == signed || bytes == 4)
            }
            // Such as `wchar_t` and `bool`, which C may have as integers.
            (Type::Blob { bytes, .. }, Type::Integer { bytes: other, .. }) => bytes == other,
            (Type::Bool, Type::Integer { bytes, .. }) => *bytes == 1,
            _ => ours == theirs,
        }
    }

    fn element_fits(&mut self, ours: &Type, theirs: &Type) -> bool {
        matches!((ours, theirs), (Type::Char { .. }, Type::Char { .. })) || self.fits(ours, theirs)
    }

    fn record_fits(&mut self, ours: usize, theirs: usize) -> bool {
        if self.begun.contains(&(ours, theirs)) {
            return true;
        }
        let depth = self.begun.len();
        self.begun.push((ours, theirs));
        let (ours, theirs) = (&self.rust.records[ours], &self.c.records[theirs]);
        let place = |it: &Member| (it.name.clone(), it.bit_offset, it.bit_width);
        let fits = (ours.bytes, ours.align) == (theirs.bytes, theirs.align)
            && ours
                .members
                .iter()
                .map(place)
                .eq(theirs.members.iter().map(place))
            && ours
                .members
                .iter()
                .zip(&theirs.members)
                .all(|(a, b)| self.fits(&a.ty, &b.ty));
        if !fits {
            self.begun.truncate(depth);
            let words = || {
                format!(
                    "`{}` has other members or another layout for Rust",
                    ours.name
                )
            };
            self.innermost.get_or_insert_with(words);
        }
        fits
    }
}
