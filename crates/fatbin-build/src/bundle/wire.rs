//! The wire format of Protocol Buffers, as far as a bundle uses it. Each field has a number, and a
//! reader passes over those that it does not know.

use fatbin_arch::{Arch, Image, ImageKind};

/// One field's value as it lies in the file.
pub(super) enum Raw<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

/// What can stand under a field's number.
pub(super) trait Value: Sized {
    fn write(&self, field: u64, out: &mut Vec<u8>);
    fn read(raw: Raw<'_>) -> Option<Self>;
}

/// A value that occurs once, at most once, or any number of times.
pub(super) trait Field {
    fn put(&self, field: u64, out: &mut Vec<u8>);
    fn take(&mut self, raw: Raw<'_>) -> Option<()>;
}

/// Defines a struct whose fields are stored under these numbers.
macro_rules! message {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $number:literal $field:ident: $ty:ty,)* }) => {
        $(#[$about])*
        #[derive(Default)]
        pub(crate) struct $name { $($(#[$doc])* pub $field: $ty,)* }

        impl wire::Value for $name {
            fn write(&self, field: u64, out: &mut Vec<u8>) {
                let mut body = Vec::new();
                $(wire::Field::put(&self.$field, $number, &mut body);)*
                wire::write_bytes(&body, field, out);
            }

            fn read(raw: wire::Raw<'_>) -> Option<Self> {
                let (mut message, mut rest) = (Self::default(), raw.bytes()?);
                while !rest.is_empty() {
                    match wire::next(&mut rest)? {
                        $(($number, raw) => wire::Field::take(&mut message.$field, raw)?,)*
                        _ => {}
                    }
                }
                Some(message)
            }
        }
    };
}
pub(super) use message;

impl<'a> Raw<'a> {
    pub fn bytes(self) -> Option<&'a [u8]> {
        match self {
            Self::Bytes(bytes) => Some(bytes),
            Self::Number(_) => None,
        }
    }
}

fn write_varint(mut number: u64, out: &mut Vec<u8>) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn varint(rest: &mut &[u8]) -> Option<u64> {
    let (mut number, mut shift) = (0, 0);
    while let (&[byte, ref tail @ ..], ..64) = (*rest, shift) {
        *rest = tail;
        number |= ((byte & 0x7f) as u64) << shift;
        if byte < 0x80 {
            return Some(number);
        }
        shift += 7;
    }
    None
}

pub(super) fn write_bytes(bytes: &[u8], field: u64, out: &mut Vec<u8>) {
    write_varint(field << 3 | 2, out);
    write_varint(bytes.len() as u64, out);
    out.extend_from_slice(bytes);
}

/// Takes a field's number and value from the front of `rest`.
pub(super) fn next<'a>(rest: &mut &'a [u8]) -> Option<(u64, Raw<'a>)> {
    let (key, number) = (varint(rest)?, varint(rest)?);
    match key & 7 {
        0 => Some((key >> 3, Raw::Number(number))),
        2 if number <= rest.len() as u64 => {
            let bytes;
            (bytes, *rest) = rest.split_at(number as usize);
            Some((key >> 3, Raw::Bytes(bytes)))
        }
        _ => None,
    }
}

impl<T: Value> Field for T {
    fn put(&self, field: u64, out: &mut Vec<u8>) {
        self.write(field, out);
    }

    fn take(&mut self, raw: Raw<'_>) -> Option<()> {
        T::read(raw).map(|value| *self = value)
    }
}

impl<T: Value> Field for Option<T> {
    fn put(&self, field: u64, out: &mut Vec<u8>) {
        if let Some(value) = self {
            value.write(field, out);
        }
    }

    fn take(&mut self, raw: Raw<'_>) -> Option<()> {
        T::read(raw).map(|value| *self = Some(value))
    }
}

impl<T: Value> Field for Vec<T> {
    fn put(&self, field: u64, out: &mut Vec<u8>) {
        for value in self {
            value.write(field, out);
        }
    }

    fn take(&mut self, raw: Raw<'_>) -> Option<()> {
        T::read(raw).map(|value| self.push(value))
    }
}

impl Value for u64 {
    fn write(&self, field: u64, out: &mut Vec<u8>) {
        write_varint(field << 3, out);
        write_varint(*self, out);
    }

    fn read(raw: Raw<'_>) -> Option<Self> {
        match raw {
            Raw::Number(number) => Some(number),
            Raw::Bytes(_) => None,
        }
    }
}

/// Bytes as one value.
#[derive(Default, PartialEq, Eq)]
pub(crate) struct Blob(pub Vec<u8>);

impl Value for Blob {
    fn write(&self, field: u64, out: &mut Vec<u8>) {
        write_bytes(&self.0, field, out);
    }

    fn read(raw: Raw<'_>) -> Option<Self> {
        Some(Self(raw.bytes()?.to_vec()))
    }
}

/// Stores a type as another.
macro_rules! stored_as {
    ($ty:ty, $stored:ty, $to:expr, $from:expr) => {
        impl Value for $ty {
            fn write(&self, field: u64, out: &mut Vec<u8>) {
                <$stored>::write(&$to(self), field, out);
            }

            fn read(raw: Raw<'_>) -> Option<Self> {
                $from(<$stored>::read(raw)?)
            }
        }
    };
}
stored_as!(bool, u64, |it: &bool| u64::from(*it), |it| Some(it != 0));
stored_as!(i64, u64, |it: &i64| *it as u64, |it| Some(it as i64));
stored_as!(String, Blob, |it: &str| Blob(it.into()), text);
stored_as!(Arch, String, Arch::to_string, |it: String| it.parse().ok());
stored_as!(Image, String, image_name, image);

fn text(bytes: Blob) -> Option<String> {
    String::from_utf8(bytes.0).ok()
}

fn image_name(Image { kind, arch }: &Image) -> String {
    match kind {
        ImageKind::Sass => format!("sm_{arch}"),
        ImageKind::Ptx => format!("compute_{arch}"),
    }
}

fn image(name: String) -> Option<Image> {
    match name.strip_prefix("sm_") {
        Some(arch) => arch.parse().ok().map(Image::sass),
        None => name.strip_prefix("compute_")?.parse().ok().map(Image::ptx),
    }
}
