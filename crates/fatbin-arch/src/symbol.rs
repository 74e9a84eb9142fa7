//! The names that kernels and variables have in C++, from their symbols.

use cpp_demangle::{DemangleOptions, Symbol};
use std::fmt;

/// Substitutions let a short symbol stand for a name of any length. Template libraries make long ones.
const MOST_GROWTH: usize = 32;
const ALWAYS_ALLOWED: usize = 1 << 16;

/// `ops::scale<float>`. `None` if the symbol is not mangled, or cannot be demangled.
pub fn name(symbol: &str) -> Option<String> {
    demangle(symbol, DemangleOptions::new().no_params())
}

/// `ops::scale<float>(float*)`. `None` as for [`name`].
pub fn signature(symbol: &str) -> Option<String> {
    demangle(symbol, DemangleOptions::new())
}

/// The tag of the file that a static symbol is private to after separate compilation, and the
/// symbol without it: nvcc writes `__nv_static_`, the tag's length, the tag and the symbol.
pub fn split_file(symbol: &str) -> (Option<&str>, &str) {
    let split = || {
        let (length, rest) = symbol.strip_prefix("__nv_static_")?.split_once('_')?;
        let (tag, rest) = rest.split_at_checked(length.parse().ok()?)?;
        Some((Some(tag), rest.strip_prefix('_')?))
    };
    split().unwrap_or((None, symbol))
}

fn demangle(symbol: &str, options: DemangleOptions) -> Option<String> {
    let (_, symbol) = split_file(symbol);
    // The demangler also reads bare types, so it would turn a kernel named `f` into `float`.
    symbol.strip_prefix("_Z")?;
    let mut name = Bounded {
        text: String::new(),
        room: ALWAYS_ALLOWED + MOST_GROWTH * symbol.len(),
    };
    let parsed = Symbol::new(symbol).ok()?;
    parsed
        .structured_demangle(&mut name, &options.no_return_type())
        .ok()?;
    Some(name.text)
}

struct Bounded {
    text: String,
    room: usize,
}

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.room = self.room.checked_sub(text.len()).ok_or(fmt::Error)?;
        self.text.write_str(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_mangled_symbol_has_another_name() {
        let scale = "_ZN3ops5scaleIfEEvPT_";
        assert_eq!(name(scale).unwrap(), "ops::scale<float>");
        assert_eq!(signature(scale).unwrap(), "ops::scale<float>(float*)");
        let linked = "__nv_static_25__9c67c8cb_4_a_cu_3c7ab8be__Z2stPi";
        assert_eq!(name(linked).unwrap(), "st");
        assert_eq!((name("f"), name("_Zbroken")), (None, None));
    }

    #[test]
    fn a_name_that_doubles_with_each_parameter_is_given_up() {
        let pairs = |count: u32| {
            let digits = (0..count).filter_map(|n| char::from_digit(n, 36));
            let pairs = digits.map(|n| format!("S_IS{0}_S{0}_E", n.to_ascii_uppercase()));
            format!("_Z1f1PIiiE{}", String::from_iter(pairs))
        };
        assert!(signature(&pairs(4)).is_some());
        assert_eq!(signature(&pairs(35)), None);
    }
}
