//! Tells a grid that is empty because there is nothing to do from one whose size may have wrapped.

use crate::{Integer, View, ViewMut};

/// Below this, a product of a launch's integers fits in 32 bits even if it takes each of them twice.
const SMALL: u128 = 1 << 16;

/// What the rule needs to know of one argument.
#[derive(Clone, Copy)]
pub enum Entry {
    /// Its magnitude.
    Integer(u128),
    /// A view that is only read, and its length.
    Input(usize),
    /// A view that may be written, and its length.
    Output(usize),
    /// A float or a `bool`.
    NoSize,
    /// A struct, which may hold any of these.
    Unknown,
}

/// Who made a shape.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// It has nothing to compute with but the arguments.
    Contract,
    Caller,
}

/// Whether these arguments account for a grid of no blocks.
pub(crate) fn explains_empty_grid(entries: &[Entry], origin: Origin) -> bool {
    let (mut has_output, mut has_room, mut has_input) = (false, false, false);
    let (mut has_unknown, mut has_zero, mut product) = (false, false, 1_u128);
    for &entry in entries {
        match entry {
            Entry::Integer(0) => has_zero = true,
            Entry::Integer(factor) => product = product.saturating_mul(factor),
            Entry::Input(len) => has_input |= len > 0,
            Entry::Output(len) => (has_output, has_room) = (true, has_room || len > 0),
            Entry::NoSize => {}
            Entry::Unknown => has_unknown = true,
        }
        // A length that is cast to 32 bits can come to 0 too.
        if let Entry::Input(len) | Entry::Output(len) = entry {
            has_unknown |= u32::try_from(len).is_err();
        }
    }
    let has_nothing_to_write = !has_room && (has_output || !has_input && !has_unknown);
    let cannot_have_wrapped = origin == Origin::Contract && has_zero && product < SMALL;
    has_nothing_to_write || cannot_have_wrapped && !has_unknown
}

/// An argument. `(&Probe(&argument)).entry()` finds [`Known`] if it can, and else [`Unknown`].
pub struct Probe<'a, T>(pub &'a T);

/// The arguments that the rule understands.
pub trait Known {
    /// Describes it.
    fn entry(&self) -> Entry;
}

/// All other arguments.
pub trait Unknown {
    /// Describes it.
    fn entry(&self) -> Entry {
        Entry::Unknown
    }
}

impl<T> Unknown for &Probe<'_, T> {}

macro_rules! known {
    ($([$($generics:tt)*] $type:ty, |$it:pat_param| $entry:expr;)*) => {$(
        impl<$($generics)*> Known for Probe<'_, $type> {
            fn entry(&self) -> Entry {
                let $it = self.0;
                $entry
            }
        }
    )*};
}
known! {
    [T: Integer] T, |number| Entry::Integer(number.widen().unsigned_abs());
    [T] View<'_, T>, |view| Entry::Input(view.len());
    [T] ViewMut<'_, T>, |view| Entry::Output(view.len());
    [] f32, |_| Entry::NoSize;
    [] f64, |_| Entry::NoSize;
    [] bool, |_| Entry::NoSize;
}
