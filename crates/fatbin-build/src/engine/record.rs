//! How values are laid out in a cache entry.

use super::digest::Digest;

/// What the cache can keep.
pub(crate) trait Record: Sized {
    fn write(&self, out: &mut Vec<u8>);

    /// Takes one from the front of `rest`. `None` means that the entry is of no use.
    fn read(rest: &mut &[u8]) -> Option<Self>;

    fn to_bytes(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.write(&mut out);
        out
    }
}

/// Implements [`Record`] for a struct with these fields, or for an enum with these plain variants.
/// To leave one out does not compile. To change a list is to change the cache's format.
macro_rules! record {
    (enum $name:ident: $($variant:ident),*) => {
        impl $crate::engine::Record for $name {
            fn write(&self, out: &mut Vec<u8>) {
                out.push(match self { $(Self::$variant => Self::$variant as u8),* });
            }
            fn read(rest: &mut &[u8]) -> Option<Self> {
                let number = *rest.split_off_first()?;
                $(if number == Self::$variant as u8 { return Some(Self::$variant) })*
                None
            }
        }
    };
    ($name:ident: $($field:tt),*) => {
        impl $crate::engine::Record for $name {
            fn write(&self, out: &mut Vec<u8>) {
                $($crate::engine::Record::write(&self.$field, out);)*
            }
            fn read(rest: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: $crate::engine::Record::read(rest)?),* })
            }
        }
    };
}
pub(crate) use record;

/// Implements [`Record`] for a type that converts to an array of bytes and back.
macro_rules! fixed {
    ($name:ty, $to:expr, $from:expr) => {
        impl Record for $name {
            fn write(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(&$to(*self));
            }
            fn read(rest: &mut &[u8]) -> Option<Self> {
                let bytes;
                (bytes, *rest) = rest.split_first_chunk()?;
                Some($from(*bytes))
            }
        }
    };
}
fixed!(u64, u64::to_le_bytes, u64::from_le_bytes);
fixed!(bool, |it| [u8::from(it)], |it: [u8; 1]| it[0] != 0);
fixed!(Digest, |it: Digest| it.0, Digest);

fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    (bytes.len() as u64).write(out);
    out.extend_from_slice(bytes);
}

impl Record for Vec<u8> {
    fn write(&self, out: &mut Vec<u8>) {
        write_bytes(self, out);
    }

    fn read(rest: &mut &[u8]) -> Option<Self> {
        let (length, bytes) = (u64::read(rest)?.try_into().ok()?, *rest);
        *rest = bytes.get(length..)?;
        Some(bytes[..length].to_vec())
    }
}

impl Record for String {
    fn write(&self, out: &mut Vec<u8>) {
        write_bytes(self.as_bytes(), out);
    }

    fn read(rest: &mut &[u8]) -> Option<Self> {
        Self::from_utf8(Vec::read(rest)?).ok()
    }
}

impl<T: Record> Record for Vec<T> {
    fn write(&self, out: &mut Vec<u8>) {
        (self.len() as u64).write(out);
        self.iter().for_each(|item| item.write(out));
    }

    fn read(rest: &mut &[u8]) -> Option<Self> {
        (0..u64::read(rest)?).map(|_| T::read(rest)).collect()
    }
}

impl<A: Record, B: Record> Record for (A, B) {
    fn write(&self, out: &mut Vec<u8>) {
        self.0.write(out);
        self.1.write(out);
    }

    fn read(rest: &mut &[u8]) -> Option<Self> {
        Some((A::read(rest)?, B::read(rest)?))
    }
}

impl<T: Record, E: Record> Record for Result<T, E> {
    fn write(&self, out: &mut Vec<u8>) {
        self.is_ok().write(out);
        match self {
            Ok(value) => value.write(out),
            Err(error) => error.write(out),
        }
    }

    fn read(rest: &mut &[u8]) -> Option<Self> {
        match bool::read(rest)? {
            true => T::read(rest).map(Ok),
            false => E::read(rest).map(Err),
        }
    }
}

impl<T: Record> Record for Option<T> {
    fn write(&self, out: &mut Vec<u8>) {
        self.is_some().write(out);
        self.iter().for_each(|item| item.write(out));
    }

    fn read(rest: &mut &[u8]) -> Option<Self> {
        match bool::read(rest)? {
            true => T::read(rest).map(Some),
            false => Some(None),
        }
    }
}
