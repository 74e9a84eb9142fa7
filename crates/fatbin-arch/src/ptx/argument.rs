//! Numbers a kernel's arguments. Each word of a struct counts as one, because a stub that reads the
//! size in a struct still ignores the pointer beside it.

use super::{Class, Declaration};

/// A set of a kernel's arguments. Those after the 127th share a bit.
pub(super) type Parameters = u128;

/// The bits that stand for one declared parameter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Words {
    first: u8,
    count: u8,
}

impl Words {
    /// Later words of a struct share a bit, which leaves bits for the parameters after it.
    const MOST: u64 = 32;

    pub fn of_each(parameters: &[Declaration<'_>]) -> impl Iterator<Item = Self> {
        parameters.iter().scan(0_u8, |next, declared| {
            let words = if may_hold_pointer(declared) {
                declared.bytes.div_ceil(8)
            } else {
                1
            };
            let (first, count) = (*next, words.clamp(1, Self::MOST) as u8);
            *next = first.saturating_add(count);
            Some(Self { first, count })
        })
    }

    pub fn are_several(self) -> bool {
        self.count > 1
    }

    pub fn all(self) -> Parameters {
        self.within(0, u64::MAX)
    }

    /// Those that hold the `bytes` at `offset`.
    pub fn within(self, offset: u64, bytes: u64) -> Parameters {
        let bit = |byte: u64| {
            let word = (byte / 8).min(u64::from(self.count) - 1);
            (u64::from(self.first) + word).min(127)
        };
        let last = offset.saturating_add(bytes.saturating_sub(1));
        (bit(offset)..=bit(last)).fold(0, |set, bit| set | 1 << bit)
    }
}

/// The arguments that could be pointers.
pub(super) fn pointers(parameters: &[Declaration<'_>]) -> Parameters {
    let each = parameters.iter().zip(Words::of_each(parameters));
    let pointers = each.filter(|(declared, _)| may_hold_pointer(declared));
    pointers.fold(0, |set, (_, words)| set | words.all())
}

fn may_hold_pointer(declared: &Declaration<'_>) -> bool {
    declared.align >= 8 && declared.class != Class::Float
}
