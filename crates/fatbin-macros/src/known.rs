//! The functions and methods that may be called. The documentation of `require!` lists them too.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    /// It cannot wrap, so it is called as it is written.
    Reads,
    /// The same, but a user's type could well compute a size under this name.
    Measures,
    /// It is called as it is written, and its last argument is a closure that holds a condition.
    Asks,
    /// It is replaced by the widened one of its name.
    Computes,
    /// The same, and its receiver may be negative.
    TakesSign,
    /// It is replaced likewise, and gives a `bool`.
    Tests,
}

pub fn method(name: &str) -> Option<Method> {
    Some(match name {
        "len"
        | "first"
        | "last"
        | "get"
        | "count_ones"
        | "leading_zeros"
        | "trailing_zeros"
        | "ilog2"
        | "isqrt"
        | "address"
        | "view"
        | "bits"
        | "readable_bytes"
        | "writable_bytes"
        | "max_threads_per_block"
        | "max_block"
        | "max_grid"
        | "max_shared_bytes"
        | "multiprocessors"
        | "best_block"
        | "resident_blocks"
        | "grid"
        | "block"
        | "volume" => Method::Measures,
        "is_empty" | "is_null" | "contains" | "iter" | "copied" | "as_ref" | "is_some"
        | "is_none" | "is_ok" | "is_err" | "unwrap" | "expect" | "ok_or" | "checked_add"
        | "checked_sub" | "checked_mul" | "checked_div" | "is_positive" | "is_negative"
        | "is_finite" | "is_infinite" | "is_nan" | "to_f32" => Method::Reads,
        "all" | "any" | "is_some_and" | "is_none_or" | "map_or" => Method::Asks,
        "min" | "max" | "clamp" | "div_ceil" | "next_multiple_of" | "pow" | "next_power_of_two"
        | "abs_diff" | "saturating_add" | "saturating_sub" | "saturating_mul" => Method::Computes,
        "abs" | "unsigned_abs" => Method::TakesSign,
        "is_power_of_two" | "is_multiple_of" => Method::Tests,
        _ => return None,
    })
}

pub enum Function {
    /// It cannot wrap, so it is called as it is written.
    Reads,
    /// `u64::from`, which is a cast.
    Converts,
    /// `cmp::min` or `u64::min`, which is the method of its first argument.
    Method,
}

/// `path` is the names between the `::`.
pub fn function(path: &[&str]) -> Option<Function> {
    Some(match *path {
        [.., "size_of" | "align_of" | "size_of_val" | "align_of_val"] => Function::Reads,
        [.., "black_box"] => Function::Reads,
        [owner, "try_from"] if is_number(owner) => Function::Reads,
        [owner, "from"] if is_number(owner) => Function::Converts,
        [.., "cmp", "min" | "max"] => Function::Method,
        [owner, _] if is_number(owner) => Function::Method,
        _ => return None,
    })
}

fn is_number(name: &str) -> bool {
    let width = name.strip_prefix(['u', 'i', 'f']);
    matches!(width, Some("8" | "16" | "32" | "64" | "128" | "size"))
}
