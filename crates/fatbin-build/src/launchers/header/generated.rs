//! Reads and mends the Rust that bindgen wrote.

use super::clang::Number;
use std::collections::BTreeSet;

/// The linker's name for each declared function.
pub(super) fn symbols(rust: &str) -> Vec<String> {
    let symbols = items(rust).into_iter().filter_map(symbol);
    symbols.map(str::to_owned).collect()
}

/// Without the functions that have these `symbols`, and the constants of these `names`.
pub(super) fn without(rust: &str, symbols: &[&str], names: &BTreeSet<String>) -> String {
    let is_left_out = |item: &str| {
        symbol(item).is_some_and(|it| symbols.contains(&it))
            || constant(item).is_some_and(|(name, _)| names.contains(name))
    };
    items(rust)
        .into_iter()
        .filter(|item| !is_left_out(item))
        .collect()
}

/// The text in pieces: each `extern` block, and each line between them.
fn items(mut rust: &str) -> Vec<&str> {
    let mut items = Vec::new();
    while !rust.is_empty() {
        let end = if rust.starts_with("unsafe extern ") {
            "\n}\n"
        } else {
            "\n"
        };
        let length = rust.find(end).map_or(rust.len(), |at| at + end.len());
        items.push(&rust[..length]);
        rust = &rust[length..];
    }
    items
}

fn symbol(item: &str) -> Option<&str> {
    let (attributes, function) = item.strip_prefix("unsafe extern ")?.split_once("pub fn ")?;
    let renamed = attributes
        .split_once("#[link_name = \"")
        .and_then(|(_, it)| it.split('"').next());
    let name = renamed.or(function.split('(').next())?;
    Some(name.trim_start_matches(r"\u{1}"))
}

/// The constants that are numbers. Any of them may have been a macro.
pub(super) fn constants(rust: &str) -> Vec<(&str, Number)> {
    rust.lines().filter_map(constant).collect()
}

fn constant(line: &str) -> Option<(&str, Number)> {
    let (name, rest) = line.strip_prefix("pub const ")?.split_once(": ")?;
    let value = rest.split_once(" = ")?.1.trim_end().strip_suffix(';')?;
    let integer = value.trim_end_matches("u8").parse().map(Number::Integer);
    let float = || value.parse().map(Number::Float).ok();
    Some((name, integer.ok().or_else(float)?))
}

const EXTEND: &str = "trait __FatbinBitField {
    /// # Safety
    ///
    /// None is needed: it takes the place of a `transmute`.
    unsafe fn extended(width: u32, bits: impl Into<u128>) -> Self;
}
macro_rules! bit_fields {
    ($($type:ty)*) => {$(
        impl __FatbinBitField for $type {
            unsafe fn extended(width: u32, bits: impl Into<u128>) -> Self {
                let spare = Self::BITS.saturating_sub(width);
                (bits.into() as Self) << spare >> spare
            }
        }
    )*};
}
bit_fields!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);
impl __FatbinBitField for bool {
    unsafe fn extended(_: u32, bits: impl Into<u128>) -> Self {
        bits.into() != 0
    }
}
";

/// bindgen's getters do not extend the sign of a bit-field, so that -1 in two bits reads as 3.
pub(super) fn with_signs(rust: &str) -> String {
    const TRANSMUTE: &str = "::std::mem::transmute(";
    let mut pieces = rust.split(TRANSMUTE);
    let (mut mended, mut has_getters) = (pieces.next().unwrap_or_default().to_owned(), false);
    for piece in pieces {
        let argument = piece
            .split_once(" as u")
            .map_or("", |(argument, _)| argument);
        // A setter converts a variable, and a getter what it has read from the struct.
        let is_getter = ["self", "<"]
            .iter()
            .any(|it| argument.trim_start().starts_with(it));
        let mut words = argument.split(|c: char| !c.is_ascii_alphanumeric());
        let width = words.find_map(|word| word.strip_suffix("u8")?.parse::<u32>().ok());
        match width.filter(|_| is_getter) {
            Some(width) => {
                mended += &format!("__FatbinBitField::extended({width}, ");
                has_getters = true;
            }
            None => mended += TRANSMUTE,
        }
        mended += piece;
    }
    mended + if has_getters { EXTEND } else { "" }
}
