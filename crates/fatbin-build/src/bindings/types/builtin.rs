//! Recognises the toolkit's types that `fatbin::types` has.

use super::{Member, Number, Type};

pub(super) fn scalar(name: &str, bytes: u64) -> Type {
    Type::Builtin {
        name: name.to_owned(),
        bytes,
        align: bytes,
        has_lanes: false,
    }
}

fn with_lanes(name: &str, bytes: u64, align: u64) -> Type {
    Type::Builtin {
        name: name.to_owned(),
        bytes,
        align,
        has_lanes: true,
    }
}

/// A float narrower than Rust's, or a pair of them.
pub(super) fn small_float(name: &str, bytes: u64) -> Option<Type> {
    Some(match (name, bytes) {
        ("__half" | "_Float16", 2) => scalar("F16", bytes),
        ("__nv_bfloat16" | "__bf16", 2) => scalar("Bf16", bytes),
        ("__half2", 4) => with_lanes("F16x2", bytes, bytes),
        ("__nv_bfloat162", 4) => with_lanes("Bf16x2", bytes, bytes),
        ("__nv_fp8_e4m3", 1) => scalar("F8E4M3", bytes),
        ("__nv_fp8_e5m2", 1) => scalar("F8E5M2", bytes),
        _ => return None,
    })
}

/// The number type that a symbol names, demangled. Plain `char` has no sign that a symbol tells.
pub(in crate::bindings) fn named(name: &str, long_bytes: u64) -> Option<Type> {
    let bytes = |name| match name {
        "signed char" | "char" => Some(1),
        "short" => Some(2),
        "int" => Some(4),
        "long" => Some(long_bytes),
        "long long" => Some(8),
        _ => None,
    };
    let number = match (name, name.strip_prefix("unsigned ")) {
        ("bool", _) => return Some(Type::Bool),
        ("char", _) => None,
        ("float", _) => Some(Number::Float(4)),
        ("double", _) => Some(Number::Float(8)),
        (_, Some(name)) => bytes(name).map(Number::Unsigned),
        (_, None) => bytes(name).map(Number::Signed),
    };
    let small = || [1, 2, 4].into_iter().find_map(|it| small_float(name, it));
    number.map(Type::Number).or_else(small)
}

/// How many lanes the name of a vector type such as `float4` promises.
pub(super) fn lanes(name: &str) -> Option<u64> {
    let name = name.trim_end_matches("_16a").trim_end_matches("_32a");
    let (element, lanes) = name.split_at_checked(name.len().checked_sub(1)?)?;
    let element = element.strip_prefix('u').unwrap_or(element);
    let known = matches!(
        element,
        "char" | "short" | "int" | "long" | "longlong" | "float" | "double"
    );
    lanes
        .parse()
        .ok()
        .filter(|lanes| known && (1..=4).contains(lanes))
}

/// The vector type with these members. They decide its element, since `long` varies by platform.
pub(super) fn vector(name: &str, bytes: u64, members: &[Member]) -> Option<Type> {
    let (lanes, first) = (lanes(name)?, members.first()?);
    let Type::Number(number) = first.ty else {
        return None;
    };
    let element = match number {
        Number::Signed(1) => "Char",
        Number::Unsigned(1) => "UChar",
        Number::Signed(2) => "Short",
        Number::Unsigned(2) => "UShort",
        Number::Signed(4) => "Int",
        Number::Unsigned(4) => "UInt",
        Number::Signed(8) => "LongLong",
        Number::Unsigned(8) => "ULongLong",
        Number::Float(4) => "Float",
        Number::Float(8) => "Double",
        _ => return None,
    };
    let found = members
        .iter()
        .map(|member| (member.name.as_str(), &member.ty));
    let expected = ["x", "y", "z", "w"].map(|lane| (lane, &first.ty));
    if !found.eq(expected.into_iter().take(lanes as usize)) || bytes != lanes * number.bytes() {
        return None;
    }
    Some(match lanes {
        4 if name.ends_with("_32a") => with_lanes(&format!("{element}4A32"), bytes, 32),
        3 => with_lanes(&format!("{element}3"), bytes, number.bytes()),
        _ => with_lanes(&format!("{element}{lanes}"), bytes, bytes.min(16)),
    })
}
