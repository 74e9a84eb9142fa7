//! The functions and methods that may be called. The documentation of `require!` lists them too.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// It cannot wrap on a receiver of this family, so it is called as it is written.
    Reads(Family),
    /// The same, and its last argument is a closure that holds a condition.
    Asks(Family),
    /// It is replaced by the widened one of its name.
    Computes,
    /// The same, and its receiver may be negative.
    TakesSign,
    /// It is replaced likewise, and gives a `bool`.
    Tests,
}

/// The types that have a method. `fatbin::require::family` lists them under the same names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Collection,
    Iterable,
    Lender,
    Number,
    Optional,
    Ours,
    Wrapper,
}

impl Family {
    /// Whether its methods take `self`, and not `&self`.
    pub fn is_consumed(self) -> bool {
        matches!(self, Self::Iterable | Self::Number | Self::Wrapper)
    }
}

pub fn method(name: &str) -> Option<Method> {
    Some(match name {
        "len" | "is_empty" | "first" | "last" | "get" | "contains" | "as_slice" => {
            Method::Reads(Family::Collection)
        }
        "as_ref" | "iter" => Method::Reads(Family::Lender),
        "count_ones" | "leading_zeros" | "trailing_zeros" | "ilog2" | "isqrt" | "is_positive"
        | "is_negative" | "is_finite" | "is_infinite" | "is_nan" | "to_f32" => {
            Method::Reads(Family::Number)
        }
        _ if reports_overflow(name) => Method::Reads(Family::Number),
        "is_some" | "is_none" | "is_ok" | "is_err" => Method::Reads(Family::Optional),
        "unwrap" | "unwrap_or" | "expect" | "ok_or" => Method::Reads(Family::Wrapper),
        "copied" => Method::Reads(Family::Iterable),
        "address"
        | "is_null"
        | "view"
        | "bits"
        | "readable_bytes"
        | "writable_bytes"
        | "is_writable"
        | "element_bytes"
        | "size"
        | "tile"
        | "max_threads_per_block"
        | "max_block"
        | "max_grid"
        | "max_shared_bytes"
        | "registers"
        | "local_bytes"
        | "multiprocessors"
        | "declared_block"
        | "best_block"
        | "resident_blocks"
        | "grid"
        | "block"
        | "volume" => Method::Reads(Family::Ours),
        "all" | "any" => Method::Asks(Family::Iterable),
        "is_some_and" | "is_none_or" | "map_or" => Method::Asks(Family::Wrapper),
        "min" | "max" | "clamp" | "div_ceil" | "next_multiple_of" | "pow" | "next_power_of_two"
        | "abs_diff" | "saturating_add" | "saturating_sub" | "saturating_mul" => Method::Computes,
        "abs" | "unsigned_abs" => Method::TakesSign,
        "is_power_of_two" | "is_multiple_of" => Method::Tests,
        _ => return None,
    })
}

pub fn reports_overflow(method: &str) -> bool {
    matches!(
        method,
        "checked_add" | "checked_sub" | "checked_mul" | "checked_div"
    )
}

pub enum Function {
    /// It cannot wrap, if it is the one in this module of `core`.
    Reads(&'static str),
    /// `u64::try_from`, which cannot wrap if it is given a number.
    Tries,
    /// `u64::from`, which is a cast.
    Converts,
    /// `cmp::min` or `u64::min`, which is the method of its first argument.
    Method,
}

/// `path` is the names between the `::`.
pub fn function(path: &[&str]) -> Option<Function> {
    let path = path
        .strip_prefix(&["std"])
        .or(path.strip_prefix(&["core"]))
        .unwrap_or(path);
    Some(match *path {
        ["mem", name] | [name]
            if matches!(
                name,
                "size_of" | "align_of" | "size_of_val" | "align_of_val"
            ) =>
        {
            Function::Reads("mem")
        }
        ["hint", "black_box"] | ["black_box"] => Function::Reads("hint"),
        [owner, "try_from"] if is_number(owner) => Function::Tries,
        [owner, "from"] if is_number(owner) => Function::Converts,
        ["cmp", "min" | "max"] => Function::Method,
        [owner, _] if is_number(owner) => Function::Method,
        _ => return None,
    })
}

pub fn is_number(name: &str) -> bool {
    let width = name.strip_prefix(['u', 'i', 'f']);
    matches!(width, Some("8" | "16" | "32" | "64" | "128" | "size"))
}
