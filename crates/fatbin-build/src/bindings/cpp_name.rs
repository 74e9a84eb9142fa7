//! Recovers names as their authors wrote them from mangled symbols.

use super::symbol::untag;
use fatbin_arch::symbol as demangle;

/// Starts the name of a parameter that has none in its source.
pub(super) const UNNAMED: &str = "fatbin_unnamed_";

/// The name of a kernel, a variable or a type.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct CppName {
    /// The named namespaces around it, outermost first.
    pub scopes: Vec<String>,
    /// With its template arguments: `fill<float, 4>`.
    pub name: String,
    /// The types of a function's parameters, if the symbol holds them.
    pub parameters: Vec<String>,
}

impl CppName {
    /// A symbol that is not mangled, or that cannot be demangled, is its own name.
    pub fn of(symbol: &str) -> Self {
        let symbol = untag(symbol).symbol;
        let (path, parameters) = rust(&symbol)
            .or_else(|| cpp(&symbol))
            .unwrap_or((symbol, Vec::new()));
        Self {
            parameters,
            ..Self::from_path(&path)
        }
    }

    /// From `ops::fill<float, 4>`.
    pub fn from_path(path: &str) -> Self {
        let mut scopes = split_outside_brackets(path, "::");
        let name = scopes.pop().unwrap_or_default();
        scopes.retain(|scope| !matches!(scope.as_str(), "(anonymous namespace)" | "_INTERNAL"));
        Self {
            scopes,
            name,
            parameters: Vec::new(),
        }
    }

    /// `ops::fill<float, 4>`.
    pub fn qualified(&self) -> String {
        let scopes = self.scopes.iter().map(|scope| format!("{scope}::"));
        scopes.collect::<String>() + &self.name
    }
}

/// Whether `name` is one of a kernel's symbols, its qualified name, or that of its template.
pub(super) fn is_named(kernel: &CppName, symbols: &[impl AsRef<str>], name: &str) -> bool {
    let squeeze = |text: &str| String::from_iter(text.split_whitespace());
    let (whole, name) = (squeeze(&kernel.qualified()), squeeze(name));
    let rest = whole.strip_prefix(name.trim_start_matches("::"));
    symbols.iter().any(|it| it.as_ref() == name)
        || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('<'))
}

/// False for string literals, virtual tables, statics inside functions and the toolkit's own.
pub(super) fn is_the_users(variable: &str) -> bool {
    let is_rust_constant = variable
        .strip_prefix("alloc_")
        .is_some_and(|hash| hash.len() == 32);
    let is_internal = ["__", "_ZZ", "_ZT", "_ZG"]
        .iter()
        .any(|start| variable.starts_with(start));
    let library = CppName::of(variable).scopes.into_iter().next();
    let is_library = matches!(library.as_deref(), Some("cuda" | "cub" | "thrust" | "std"));
    !(variable.contains('$') || is_rust_constant || is_internal || is_library)
}

/// Whether a type with this name in the debug information is a lambda's.
pub(super) fn is_lambda(recorded: &str) -> bool {
    let name = CppName::of(recorded).name;
    name.starts_with("{lambda") || name.starts_with("lambda [")
}

/// The path of a Rust item, without its crate and its hash.
fn rust(symbol: &str) -> Option<(String, Vec<String>)> {
    let demangled = rustc_demangle::try_demangle(symbol).ok()?;
    let path = format!("{demangled:#}");
    // Rust's older scheme is C++'s for a variable, with a hash at the end.
    let is_rust =
        symbol.starts_with("_R") || symbol.starts_with("_Z") && path != demangled.to_string();
    let (_crate, path) = path.split_once("::").filter(|_| is_rust)?;
    Some((path.replace("::<", "<"), Vec::new()))
}

fn cpp(symbol: &str) -> Option<(String, Vec<String>)> {
    let (whole, path) = (demangle::signature(symbol)?, demangle::name(symbol)?);
    let list = whole
        .strip_prefix(&path)
        .and_then(|rest| rest.strip_prefix('(')?.strip_suffix(')'))
        .filter(|list| !list.is_empty());
    let parameters = list.map(|list| split_outside_brackets(list, ", "));
    Some((path, parameters.unwrap_or_default()))
}

pub(super) fn split_outside_brackets(text: &str, separator: &str) -> Vec<String> {
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    for (at, character) in text.char_indices() {
        match character {
            '<' | '(' | '[' | '{' => depth += 1,
            '>' | ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ if depth == 0 && at >= start && text[at..].starts_with(separator) => {
                parts.push(text[start..at].to_owned());
                start = at + separator.len();
            }
            _ => {}
        }
    }
    parts.push(text[start..].to_owned());
    parts
}

/// The name of a type or an enumerator in the debug information, or `None` if the compiler made
/// it up. Toolkits differ in which names they mangle, and the plain ones have no namespace, so
/// namespaces are dropped from all.
pub(super) fn plain(recorded: &str) -> Option<String> {
    let name = match recorded.starts_with("_Z") {
        true => CppName::of(recorded).name,
        false => recorded.to_owned(),
    };
    let numbered = |prefix| {
        name.strip_prefix(prefix)
            .is_some_and(|n| n.parse::<u32>().is_ok())
    };
    if name.starts_with('{')
        || name.starts_with("_Z")
        || ["__C", "__E", UNNAMED].into_iter().any(numbered)
    {
        return None;
    }
    // A lambda among template arguments is named by its line, which any edit moves.
    Some(match name.split_once('<') {
        Some((template, arguments)) if arguments.contains(" at line ") => template.to_owned(),
        _ => name,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_of_every_scheme_give_their_source_names() {
        for (symbol, expected, parameters) in [
            ("f", "f", 0),
            ("Rgb", "Rgb", 0),
            ("_Z4idlev", "idle", 0),
            ("_Zbroken", "_Zbroken", 0),
            ("_ZN1n2nvE", "n::nv", 0),
            ("_ZN1n4innsENS_1SEPS0_", "n::inns", 2),
            ("_Z3tk2ImLin3ELb1EEvPT_", "tk2<unsigned long, -3, true>", 1),
            (
                "_ZN36_GLOBAL__N__0f2ee1b2_4_k_cu_c31345cd4anonEPi",
                "anon",
                1,
            ),
            ("_ZN5krate3ops5scale17h0123456789abcdefE", "ops::scale", 0),
            ("_RNvNtCs1234_5krate3ops5scale", "ops::scale", 0),
        ] {
            let name = CppName::of(symbol);
            assert_eq!(
                (&*name.qualified(), name.parameters.len()),
                (expected, parameters)
            );
        }
    }

    #[test]
    fn type_names_lose_their_namespaces_and_invented_ones_are_dropped() {
        assert_eq!(plain("_ZN1a1TE").as_deref(), Some("T"));
        assert_eq!(
            plain("Box<lambda [] type at line 9, col. 3>").as_deref(),
            Some("Box")
        );
        for invented in ["_ZN1WUt0_E", "__C10", "_ZZ4hostPiEUlvE_"] {
            assert_eq!(plain(invented), None, "{invented}");
        }
    }
}
