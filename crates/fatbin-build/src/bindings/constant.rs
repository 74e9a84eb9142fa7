//! The constants that the build script names, with the compiler's types and values.

use super::read::{Entry, Replies, kernel_of_constant};
use super::types::{Lowering, Number, Registry, Type};
use crate::{Result, error};
use fatbin_arch::Arch;

#[derive(Clone)]
pub(super) struct Constant {
    /// As the build script wrote it.
    pub name: String,
    /// After a device link, the raw module path of its source.
    pub module: Vec<String>,
    pub value: Value,
}

/// An integer, a float or a `bool`.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Value {
    /// Its Rust type.
    pub ty: String,
    /// The Rust expression.
    pub text: String,
}

impl Value {
    /// That of the constant at `position` among those of one source, for one target.
    pub fn read(
        position: usize,
        replies: &Replies<'_>,
        lowering: &mut Lowering<'_>,
        types: &mut Registry,
    ) -> Option<Self> {
        let entry = lowering.dwarf.describes(&kernel_of_constant(position))?;
        Self::described(entry, replies.constant(position)?, lowering, types)
    }

    /// `entry` is that of the kernel which takes the constant's type.
    pub fn described<'a>(
        entry: &Entry<'a>,
        bytes: &[u8],
        lowering: &mut Lowering<'a>,
        types: &mut Registry,
    ) -> Option<Self> {
        let dwarf = lowering.dwarf;
        let mut parameters = dwarf.children(entry);
        let mut next = || lowering.lower(parameters.next()?.of, "constant", types);
        let (number, written) = (next()?, next());
        // Only the type as it was written can be `size_t`. A name in parentheses is a reference.
        let ty = match written.as_ref().and_then(Type::leaf) {
            Some(size @ Type::Number(Number::Usize | Number::Isize)) => size,
            _ => &number,
        };
        (bytes.len() as u64 == ty.bytes()).then(|| Self::of(ty, bytes))?
    }

    pub fn of(ty: &Type, bytes: &[u8]) -> Option<Self> {
        let number = match *ty {
            Type::Number(number) => number,
            Type::Bool => return Some(Self::boolean(bytes != [0])),
            _ => return None,
        };
        let bits = bytes
            .iter()
            .rfold(0, |bits, &it| bits << 8 | u128::from(it));
        let unused = 128 - 8 * bytes.len();
        let (single, double) = (f32::from_bits(bits as u32), f64::from_bits(bits as u64));
        let ty = number.rust();
        let text = match number {
            Number::Unsigned(_) | Number::Usize => bits.to_string(),
            Number::Signed(_) | Number::Isize => {
                ((bits << unused).cast_signed() >> unused).to_string()
            }
            Number::Char => format!("{bits}_u8 as _"),
            Number::Float(4) if single.is_finite() => format!("{single:?}"),
            Number::Float(8) if double.is_finite() => format!("{double:?}"),
            Number::Float(_) => format!("{ty}::from_bits({bits:#x})"),
        };
        Some(Self { ty, text })
    }

    pub fn int(value: i32) -> Self {
        let (ty, text) = ("i32".to_owned(), value.to_string());
        Self { ty, text }
    }

    pub fn boolean(value: bool) -> Self {
        let (ty, text) = ("bool".to_owned(), value.to_string());
        Self { ty, text }
    }

    /// The one value that all targets have read.
    pub fn agreed(source: &str, name: &str, readings: &[(Arch, Option<Self>)]) -> Result<Self> {
        let no_number = || {
            error!(
                Bindings,
                "constant `{name}` of {source} is not an integer, a float, a bool or an enum's value"
            )
            .help("name a `constexpr` variable of such a type in `Build::constants`")
        };
        let readings = readings.iter().map(|(arch, it)| Some((arch, it.as_ref()?)));
        let readings = Option::<Vec<_>>::from_iter(readings).ok_or_else(no_number)?;
        let first = readings.first().ok_or_else(no_number)?;
        let Some(other) = readings.iter().find(|it| it.1 != first.1) else {
            return Ok(first.1.clone());
        };
        let [a, b] = [first, other]
            .map(|(arch, Self { ty, text })| format!("  for target {arch}, it is {text}: {ty}"));
        Err(error!(
            Bindings,
            "constant `{name}` of {source} differs between targets.\n{a}\n{b}\n\
             One Rust constant must fit every image, so it cannot depend on __CUDA_ARCH__.\n\
             Give each value its own name. A block size that differs can go in `__launch_bounds__`, \
             which a contract reads with `Limits::declared_block`."
        ))
    }
}
