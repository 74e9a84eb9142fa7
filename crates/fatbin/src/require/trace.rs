use super::Wide;
use crate::error::is_quiet;
use crate::{Error, ErrorKind, Result};
use std::cell::Cell;
use std::fmt;
use std::panic::Location;

/// What the comparisons of one condition met. It never allocates while the condition can still hold.
#[derive(Default)]
pub struct Trace {
    /// The sides of the first comparisons that failed. The outer `Option` makes an empty trace one
    /// store instead of twelve, which shows in the time of a launch.
    sides: Cell<Option<[Option<Side>; 6]>>,
    spoilt: Cell<bool>,
}

/// One side of a comparison as it was written, and its value.
type Side = (&'static str, Value);

impl Trace {
    /// Compares two sides, each given with its text.
    #[inline]
    pub fn compare<T: Comparable>(
        &self,
        left: (&'static str, T),
        right: (&'static str, T),
        holds: impl FnOnce(T, T) -> bool,
    ) -> bool {
        let is_spoilt = |side: T| matches!(side.value(), Value::Size(size) if size.is_spoilt());
        let spoilt = is_spoilt(left.1) || is_spoilt(right.1);
        let holds = !spoilt && holds(left.1, right.1);
        if !holds {
            self.spoilt.set(self.spoilt.get() || spoilt);
            self.remember([(left.0, left.1.value()), (right.0, right.1.value())]);
        }
        holds
    }

    /// Passes on a size that will not reach a comparison, and notes if it is none.
    #[inline]
    pub fn checked(&self, text: &'static str, size: Wide) -> Wide {
        self.compare((text, size), (text, size), |_, _| true);
        size
    }

    /// The value of [`size!`](crate::size), or the error that `condition` does not hold.
    #[inline]
    #[track_caller]
    pub fn size(&self, size: (&'static str, Wide), condition: &'static str) -> Result<usize> {
        let number = usize::try_from(size.1.number());
        let fits = self.compare(size, size, |_, _| number.is_ok());
        match number {
            Ok(number) if fits && !self.is_spoilt() => Ok(number),
            _ => Err(self.error(condition)),
        }
    }

    #[cold]
    fn remember(&self, sides: [Side; 2]) {
        let mut remembered = self.sides.get().unwrap_or_default();
        let free = remembered.iter_mut().filter(|slot| slot.is_none());
        free.zip(sides).for_each(|(slot, side)| *slot = Some(side));
        self.sides.set(Some(remembered));
    }

    /// Whether some side was no size. That fails the condition even under `!` or `||`.
    #[inline]
    pub fn is_spoilt(&self) -> bool {
        self.spoilt.get()
    }

    /// The error for a `condition` that does not hold.
    #[cold]
    #[track_caller]
    pub fn error(&self, condition: &'static str) -> Error {
        Error::new(ErrorKind::Requirement {
            condition,
            values: self.values(),
            written_at: Location::caller(),
        })
    }

    /// The same, in the words of the condition's author.
    #[cold]
    #[track_caller]
    pub fn rejection(&self, message: fmt::Arguments<'_>) -> Error {
        Error::rejected_with(message, self.values())
    }

    fn values(&self) -> Vec<String> {
        let mut values = Vec::new();
        let sides = self.sides.get().filter(|_| !is_quiet());
        for (text, value) in sides.into_iter().flatten().flatten() {
            let line = format!("{text} is {value}");
            if text != value.to_string() && !values.contains(&line) {
                values.push(line);
            }
        }
        values
    }
}

#[derive(Clone, Copy)]
pub enum Value {
    Size(Wide),
    Float(f64),
    Truth(bool),
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Size(size) => size.fmt(f),
            Self::Float(float) => write!(f, "{float:?}"),
            Self::Truth(truth) => truth.fmt(f),
        }
    }
}

/// What a side can come to.
pub trait Comparable: Copy {
    /// Itself, in a form that can be shown.
    fn value(self) -> Value;

    /// The same, where it may be negative.
    #[inline]
    fn signed(self) -> Self {
        self
    }
}

macro_rules! comparable {
    ($($type:ty => $variant:ident,)*) => {$(
        impl Comparable for $type {
            #[inline]
            fn value(self) -> Value {
                Value::$variant(self)
            }
        }
    )*};
}
comparable!(f64 => Float, bool => Truth,);

impl Comparable for Wide {
    #[inline]
    fn value(self) -> Value {
        Value::Size(self)
    }

    #[inline]
    fn signed(self) -> Self {
        Wide::signed(self)
    }
}
