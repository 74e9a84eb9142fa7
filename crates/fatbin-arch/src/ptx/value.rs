//! What is known of a value in a kernel, and of the memory that only its block sees.

use super::argument::{Parameters, Words};
use std::collections::BTreeMap;

/// Everything that one register, or one word of memory, may hold during a launch.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Value {
    /// The arguments that it is computed from.
    pub from: Parameters,
    /// Whether it is computed from what one of them points to.
    pub is_loaded: bool,
    /// Whether it is computed from a special register, or from memory outside the block.
    pub varies: bool,
    pub place: Place,
}

/// Where a value points, if it is used as an address.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Place {
    /// It is a number, or a pointer that came from outside.
    #[default]
    Outside,
    /// Into the thread's stack, perhaps at a known address.
    Stack(Option<u64>),
    Shared,
    /// To this offset in a struct that the kernel takes by value.
    Argument(Words, u64),
    /// Into one of the module's variables.
    Variable,
    /// To several of these.
    Anywhere,
}

impl Value {
    pub fn at(self, place: Place) -> Self {
        Self { place, ..self }
    }

    /// A value that is one of the two.
    pub fn or(self, other: Self) -> Self {
        let place = match (self.place, other.place) {
            (a, b) if a == b => a,
            (Place::Stack(_), Place::Stack(_)) => Place::Stack(None),
            _ => Place::Anywhere,
        };
        self.with(other).at(place)
    }

    /// A value that is computed from the two in any way.
    pub fn with(self, other: Self) -> Self {
        Self {
            from: self.from | other.from,
            is_loaded: self.is_loaded || other.is_loaded,
            varies: self.varies || other.varies,
            place: match (self.place, other.place) {
                (Place::Outside, Place::Outside) => Place::Outside,
                _ => Place::Anywhere,
            },
        }
    }

    /// Their sum, where `other` is the constant `offset` if there is one.
    pub fn plus(self, other: Self, offset: Option<u64>) -> Self {
        let place = match (self.place, other.place) {
            (Place::Stack(start), Place::Outside) => {
                Place::Stack(start.zip(offset).and_then(|(a, b)| a.checked_add(b)))
            }
            (Place::Outside, Place::Stack(_)) => Place::Stack(None),
            (Place::Argument(words, start), Place::Outside) => offset
                .and_then(|offset| start.checked_add(offset))
                .map_or(Place::Anywhere, |at| Place::Argument(words, at)),
            (_, Place::Argument(..)) => Place::Anywhere,
            (place, Place::Outside) | (Place::Outside, place) => place,
            _ => Place::Anywhere,
        };
        self.with(other).at(place)
    }

    /// Adds this to what `slot` may hold, and tells whether that is news.
    pub fn merge_into(self, slot: &mut Option<Self>) -> bool {
        let merged = Some(slot.map_or(self, |old| old.or(self)));
        std::mem::replace(slot, merged) != merged
    }
}

/// The stack, in words of eight bytes. Unoptimised code keeps arguments and pointers there.
#[derive(Default)]
pub(super) struct Stack {
    words: BTreeMap<u64, Option<Value>>,
    /// What was stored at an address that is not known.
    astray: Option<Value>,
}

impl Stack {
    /// Frames are this far apart.
    pub const FRAME: u64 = 1 << 32;
    const WIDEST_STORE: u64 = 256;

    /// Tells whether it is news.
    pub fn store(&mut self, at: Option<u64>, bytes: u64, value: Value) -> bool {
        let Some(at) = at.filter(|_| bytes <= Self::WIDEST_STORE) else {
            return value.merge_into(&mut self.astray);
        };
        let merge = |news, word| news | value.merge_into(self.words.entry(word).or_default());
        words(at, bytes).fold(false, merge)
    }

    pub fn load(&self, at: Option<u64>, bytes: u64) -> Value {
        let range = at.map_or(0..=u64::MAX, |at| words(at, bytes));
        let stored = self.words.range(range).filter_map(|(_, value)| *value);
        let stored = stored.chain(self.astray);
        stored.reduce(Value::or).unwrap_or_default()
    }
}

fn words(at: u64, bytes: u64) -> std::ops::RangeInclusive<u64> {
    at / 8..=at.saturating_add(bytes.saturating_sub(1)) / 8
}
