//! Tells whether two targets may see different types, without compiling.
//!
//! One signature pass describes one target. `#if __CUDA_ARCH__` is common around kernels and
//! inside functions, where it changes no type; anywhere else, the other target needs a pass too.

use crate::{
    cache::{Reader, Writer},
    digest::Key,
};
use std::collections::BTreeSet;

/// Hashes of the declarations in the user's own preprocessed text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Outline {
    /// Without their bodies.
    kernels: BTreeSet<u64>,
    /// All else that a type can depend on, which leaves out ordinary functions.
    others: BTreeSet<u64>,
}

impl Outline {
    pub(super) fn of(code: &[u8]) -> Self {
        let (mut outline, mut scopes) = (Self::default(), Vec::<&[u8]>::new());
        let (mut start, mut at) = (0, 0);
        while let Some(mark) = next_mark(code, at) {
            let head = Head::of(&code[start..mark]);
            at = mark + 1;
            match code[mark] {
                b'}' => drop(scopes.pop()),
                b';' => outline.add(&scopes, &head, &code[start..mark]),
                _ if head.opens_a_scope() => scopes.push(&code[start..mark]),
                _ => {
                    at = end_of_block(code, at);
                    if !head.is_function() {
                        // A struct or an initialiser, which goes on to its semicolon.
                        continue;
                    }
                    let end = if head.has(&["constexpr", "consteval", "auto", "pack"]) {
                        at
                    } else {
                        mark
                    };
                    if end == at || head.is_kernel() {
                        outline.add(&scopes, &head, &code[start..end]);
                    }
                }
            }
            start = at;
        }
        outline.add(&scopes, &Head::of(&code[start..]), &code[start..]);
        outline
    }

    fn add(&mut self, scopes: &[&[u8]], head: &Head, text: &[u8]) {
        let text = text.trim_ascii();
        if !text.is_empty() {
            let digest = Key::new("declaration")
                .parts(scopes.iter().map(|it| it.trim_ascii()))
                .part(text)
                .finish();
            let hash = digest
                .0
                .first_chunk()
                .copied()
                .map_or(0, u64::from_le_bytes);
            if head.is_kernel() {
                &mut self.kernels
            } else {
                &mut self.others
            }
            .insert(hash);
        }
    }

    /// Whether a signature pass for `described` says all that one for this target would.
    pub fn is_covered_by(&self, described: &Self) -> bool {
        self.others == described.others && self.kernels.is_subset(&described.kernels)
    }

    pub fn merge(mut self, other: &Self) -> Self {
        self.kernels.extend(&other.kernels);
        self.others.extend(&other.others);
        self
    }

    pub(super) fn write(&self, writer: Writer) -> Writer {
        let packed =
            |set: &BTreeSet<u64>| Vec::from_iter(set.iter().flat_map(|it| it.to_le_bytes()));
        writer
            .bytes(packed(&self.kernels))
            .bytes(packed(&self.others))
    }

    pub(super) fn read(reader: &mut Reader<'_>) -> Option<Self> {
        let mut set = || {
            Some(
                reader
                    .bytes()?
                    .as_chunks()
                    .0
                    .iter()
                    .copied()
                    .map(u64::from_le_bytes)
                    .collect(),
            )
        };
        Some(Self {
            kernels: set()?,
            others: set()?,
        })
    }
}

/// The text of a declaration up to its first brace.
struct Head(String);

impl Head {
    fn of(text: &[u8]) -> Self {
        let end = memchr::memchr(b'{', text).unwrap_or(text.len());
        Self(String::from_utf8_lossy(&text[..end]).into_owned())
    }

    fn has(&self, wanted: &[&str]) -> bool {
        self.0
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .any(|word| wanted.contains(&word))
    }

    fn is_kernel(&self) -> bool {
        self.has(&["global", "__global__"])
    }

    fn opens_a_scope(&self) -> bool {
        self.has(&["namespace"]) || self.0.trim_end().ends_with('"')
    }

    fn is_function(&self) -> bool {
        // `class` also introduces template parameters, and `struct S` can be a parameter's type.
        let after_parameters = self.0.rsplit(')').next().unwrap_or_default();
        let defines_class = self
            .0
            .match_indices("class ")
            .any(|(at, _)| !self.0[..at].trim_end().ends_with(['<', ',']));
        let defines_type = defines_class || self.has(&["struct", "union", "enum"]);
        self.0.contains(')')
            && !after_parameters.contains('=')
            && (self.is_kernel() || !defines_type)
    }
}

/// The next `{`, `}` or `;` that is not in a literal.
fn next_mark(code: &[u8], mut at: usize) -> Option<usize> {
    while at < code.len() {
        match code[at] {
            b'{' | b'}' | b';' => return Some(at),
            // In `1'000` it separates digits.
            b'\'' if at > 0 && code[at - 1].is_ascii_hexdigit() => {}
            quote @ (b'"' | b'\'') => {
                at += 1;
                while at < code.len() && code[at] != quote && code[at] != b'\n' {
                    at += if code[at] == b'\\' { 2 } else { 1 };
                }
            }
            _ => {}
        }
        at += 1;
    }
    None
}

/// Just past the brace that closes the block which `at` is in.
fn end_of_block(code: &[u8], mut at: usize) -> usize {
    let mut depth = 1;
    while depth > 0 {
        let Some(mark) = next_mark(code, at) else {
            return code.len();
        };
        depth += i32::from(code[mark] == b'{') - i32::from(code[mark] == b'}');
        at = mark + 1;
    }
    at
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covered(old: &str, new: &str) -> bool {
        let outline = |text: &str| {
            let text = format!(
                "namespace n {{ extern \"C\" {{ {text} }} }} __global__ void last(T* x) {{}}"
            );
            Outline::of(text.as_bytes())
        };
        outline(old).is_covered_by(&outline(new))
    }

    #[test]
    fn bodies_helpers_and_added_kernels_need_no_second_pass() {
        for (old, new) in [
            (
                "__global__ void k(struct S* s) { asm(\"{\"); }",
                "__global__ void k(struct S* s) { f('}', 1'0); }",
            ),
            ("template <class T> T add(T a) { return a; }", ""),
            (
                "",
                "__global__ void bf16_only(int* x) {} template __global__ void k<int>(int*);",
            ),
        ] {
            assert!(covered(old, new), "{old} / {new}");
        }
    }

    #[test]
    fn whatever_a_type_can_depend_on_does() {
        for (old, new) in [
            (
                "struct T { int a; float b; };",
                "struct T { float b; int a; };",
            ),
            (
                "typedef struct __attribute__((aligned(8))) { int a; } T;",
                "typedef struct __attribute__((aligned(8))) { float a; } T;",
            ),
            (
                "template <class U> class alignas(8) T { U a; };",
                "template <class U> class alignas(8) T { int a; };",
            ),
            ("enum T { A, B };", "enum T { B, A };"),
            ("using T = half;", "using T = float;"),
            (
                "constexpr int n() { return 1; }",
                "constexpr int n() { return 2; }",
            ),
            ("", "template <> struct Pick<int> { using type = float; };"),
            (
                "__global__ void k(half* x) {}",
                "__global__ void k(float* x) {}",
            ),
            (
                "namespace a { using T = int; } namespace b { using T = float; }",
                "namespace b { using T = int; } namespace a { using T = float; }",
            ),
        ] {
            assert!(!covered(old, new), "{old} / {new}");
        }
    }
}
