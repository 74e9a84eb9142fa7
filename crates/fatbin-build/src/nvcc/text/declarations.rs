//! Finds the kernels' bodies in preprocessed text, so that their signatures can be compiled alone.
//!
//! This reads C++ without a compiler, so no binding rests on it: what the result describes is checked
//! against the images. A mistake costs a compile with the bodies left in, or stops the build.

use crate::{lean::Arrange, scan};
use memchr::{memchr, memchr2};
use std::ops::Range;

/// What `__global__` becomes with gcc or clang, and with MSVC.
const GLOBAL: [&str; 2] = ["__attribute__((global))", "__declspec(__global__)"];

const ATTRIBUTES: &str = "__attribute__ __attribute __declspec";

/// Other words whose parentheses are not a list of parameters.
const TAKES_OPERANDS: &str = "alignas noexcept throw decltype __typeof__ asm __asm__";

/// Words that can stand in a parameter without being its type or its name.
const QUALIFIERS: &str =
    "const volatile __restrict__ __restrict struct class union enum typename register";

/// Words that can end a type of several words.
const ENDS_A_TYPE: &str = "int long short char double signed unsigned __int128 __int64 _Complex";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bodies {
    Emptied,
    Kept,
}

pub(crate) struct Rewritten {
    pub text: Vec<u8>,
    /// Where each kernel's definition starts in the original.
    pub starts: Vec<usize>,
}

/// The text with `ask((void (*)(TYPES))0, NAMES);` at the start of each kernel. nvcc leaves some
/// unused parameters out of its debug information, so those without a name get one that starts with
/// `unnamed`. Lines keep their numbers. `ask` is given the position of the definition.
pub(crate) fn rewrite(
    text: &[u8],
    ask: impl Fn(usize) -> String,
    unnamed: &str,
    bodies: Bodies,
) -> Rewritten {
    let ends =
        |word: &'static str| scan::find_all(text, word.as_bytes()).map(move |at| at + word.len());
    let mut marks: Vec<_> = GLOBAL.into_iter().flat_map(ends).collect();
    marks.arrange();
    let (mut edits, mut starts, mut outside_literals) = (Vec::new(), Vec::new(), 0);
    for at in marks {
        outside_literals = pass_literals(text, outside_literals, at);
        if outside_literals == at
            && let Some(kernel) = Definition::after(text, at)
        {
            let call = kernel.call(text, &ask(starts.len()), unnamed, &mut edits);
            starts.push(start_of_declaration(text, at));
            edits.push(kernel.replace_body(text, call, bodies));
        }
    }
    edits.arrange_by_key(|(range, _)| range.start);
    let (mut result, mut copied) = (Vec::with_capacity(text.len()), 0);
    for (range, replacement) in edits {
        if range.start >= copied {
            result.extend_from_slice(&text[copied..range.start]);
            result.extend(replacement);
            copied = range.end;
        }
    }
    result.extend_from_slice(&text[copied..]);
    Rewritten {
        text: result,
        starts,
    }
}

/// The first token after the declaration or the brace that comes before `inside`.
fn start_of_declaration(text: &[u8], inside: usize) -> usize {
    let is_in_directive = |&at: &usize| {
        let line = memchr::memrchr(b'\n', &text[..at]).map_or(0, |end| end + 1);
        text[line] == b'#'
    };
    let mut ends = memchr::memchr3_iter(b';', b'{', b'}', &text[..inside]).rev();
    let at = ends
        .find(|at| !is_in_directive(at))
        .map_or(0, |end| end + 1);
    let mut tokens = Tokens { text, at };
    tokens.next().map_or(at, |first| tokens.at - first.len())
}

/// A range of the text, and what takes its place.
type Edit = (Range<usize>, Vec<u8>);

struct Definition<'a> {
    parameters: Vec<&'a [u8]>,
    /// From after its `{` to after its `}`.
    body: Range<usize>,
}

impl<'a> Definition<'a> {
    /// `None` if it is only a declaration.
    fn after(text: &'a [u8], at: usize) -> Option<Self> {
        let mut tokens = Tokens { text, at };
        let (mut parameters, mut is_past_them) = (None, false);
        let mut last: [&[u8]; 2] = [b"", b""];
        loop {
            let token = tokens.next()?;
            match token {
                b";" => return None,
                b"->" | b"requires" => is_past_them = parameters.is_some(),
                b"[" => drop(tokens.group()?),
                b"(" => {
                    let inside = tokens.group()?;
                    let is_operand = [ATTRIBUTES, TAKES_OPERANDS]
                        .iter()
                        .any(|words| is_one_of(last[1], words));
                    if !is_past_them && !is_operand {
                        parameters = Some(inside);
                    }
                }
                b"{" => {
                    let start = tokens.at;
                    tokens.group()?;
                    let is_requirement = matches!(last, [_, b"requires"] | [b"requires", b"("]);
                    let is_constraint = is_requirement && tokens.clone().next() == Some(b"{");
                    if let Some(parameters) = parameters.take_if(|_| !is_constraint) {
                        let body = start..tokens.at;
                        return Some(Self { parameters, body });
                    }
                }
                _ => {}
            }
            last = [last[1], token];
        }
    }

    /// Adds to `edits` the names that the call needs.
    fn call(&self, text: &[u8], ask: &str, unnamed: &str, edits: &mut Vec<Edit>) -> Vec<u8> {
        let (mut types, mut names) = (Vec::new(), Vec::new());
        let parameters = split(&self.parameters).unwrap_or_else(|| {
            types.push(self.parameters.join(&b' '));
            Vec::new()
        });
        for (position, parameter) in parameters.into_iter().enumerate() {
            let (name, is_pack) = match &parameter[..] {
                [] | [b"void"] | [.., b")" | b"]"] => {
                    types.push(parameter.join(&b' '));
                    continue;
                }
                [ty @ .., name] if is_a_name(name, ty) => (name.to_vec(), ty.ends_with(&[b"..."])),
                [.., last] => {
                    let name = format!("{unnamed}{position}").into_bytes();
                    let end = last.as_ptr_range().end.addr() - text.as_ptr().addr();
                    edits.push((end..end, [b" ", &name[..]].concat()));
                    (name, *last == b"...")
                }
            };
            // In the body, a parameter's name may hide that of its type.
            let expansion: &[u8] = if is_pack { b"..." } else { b"" };
            types.push([b"decltype(", &name[..], b")", expansion].concat());
            names.extend([b",", &name[..], expansion].concat());
        }
        let types = types.join(&b',');
        [
            ask.as_bytes(),
            b"((void (*)(",
            &types,
            b"))0",
            &names,
            b");",
        ]
        .concat()
    }

    fn replace_body(&self, text: &[u8], mut replacement: Vec<u8>, bodies: Bodies) -> Edit {
        let lines = text[self.body.clone()].split(|&byte| byte == b'\n').skip(1);
        let directives: Vec<_> = lines
            .map(|line| Some(line).filter(|line| line.trim_ascii_start().starts_with(b"#")))
            .collect();
        // A pragma such as `pack` reaches past the body.
        let is_local = |line: &&[u8]| is_marker(line) || line.trim_ascii().starts_with(UNROLL);
        if bodies == Bodies::Kept || !directives.iter().flatten().all(is_local) {
            return (self.body.start..self.body.start, replacement);
        }
        replacement.push(b'}');
        for directive in directives {
            replacement.push(b'\n');
            replacement.extend(directive.filter(|line| is_marker(line)).unwrap_or_default());
        }
        (self.body.clone(), replacement)
    }
}

const UNROLL: &[u8] = b"#pragma unroll";

fn is_marker(line: &[u8]) -> bool {
    line.starts_with(b"# ") || line.starts_with(b"#line ")
}

fn is_one_of(token: &[u8], words: &str) -> bool {
    words.split(' ').any(|word| word.as_bytes() == token)
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'\\' | 0x80..)
}

/// Each parameter's tokens, without attributes and its default argument. `None` if a `<` may be
/// a comparison.
fn split<'a>(list: &[&'a [u8]]) -> Option<Vec<Vec<&'a [u8]>>> {
    let (mut parameters, mut is_default) = (vec![Vec::new()], false);
    let (mut brackets, mut angles, mut attribute) = (0_u32, 0_u32, None);
    for (at, &token) in list.iter().enumerate() {
        if is_one_of(token, ATTRIBUTES) || list[at..].starts_with(&[b"[", b"["]) {
            attribute = attribute.or(Some(brackets));
        }
        match token {
            b"(" | b"[" | b"{" => brackets += 1,
            b")" | b"]" | b"}" => brackets = brackets.saturating_sub(1),
            b"<" if brackets == 0 => angles += 1,
            b">" if brackets == 0 => angles = angles.saturating_sub(1),
            b"=" if brackets + angles == 0 => is_default = true,
            b"," if brackets + angles == 0 => {
                parameters.push(Vec::new());
                is_default = false;
                continue;
            }
            _ => {}
        }
        match parameters.last_mut() {
            Some(parameter) if !is_default && attribute.is_none() => parameter.push(token),
            _ => attribute = attribute.filter(|&outside| is_word(token[0]) || brackets > outside),
        }
    }
    (angles == 0).then_some(parameters)
}

/// Whether `last`, after the tokens `ty`, is a parameter's name and not the end of its type.
fn is_a_name(last: &[u8], ty: &[&[u8]]) -> bool {
    is_word(last[0])
        && !is_one_of(last, QUALIFIERS)
        && !is_one_of(last, ENDS_A_TYPE)
        && !ty.ends_with(&[b"::"])
        && !ty.iter().all(|it| is_one_of(it, QUALIFIERS))
}

/// The tokens that matter here. Directives are left out.
#[derive(Clone)]
struct Tokens<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Tokens<'a> {
    /// What stands between the bracket that was just read and its partner.
    fn group(&mut self) -> Option<Vec<&'a [u8]>> {
        let (mut inside, mut depth) = (Vec::new(), 0_usize);
        loop {
            let token = self.next()?;
            match token {
                b"(" | b"[" | b"{" => depth += 1,
                b")" | b"]" | b"}" if depth == 0 => return Some(inside),
                b")" | b"]" | b"}" => depth -= 1,
                _ => {}
            }
            inside.push(token);
        }
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let text = self.text;
        loop {
            let start = self.at;
            self.at = match text.get(start..)? {
                [] => return None,
                [b' ' | b'\t' | b'\r' | b'\n', ..] => {
                    self.at += 1;
                    continue;
                }
                [b'#', ..] => {
                    self.at = end_of_line(text, start);
                    continue;
                }
                [b'"' | b'\'', ..] => end_of_literal(text, start),
                [b'.', b'.', b'.', ..] => start + 3,
                [b':', b':', ..]
                | [b'-', b'>', ..]
                | [b'<', b'<', ..]
                | [b'&', b'&', ..]
                | [b'|', b'|', ..]
                | [b'=' | b'!' | b'<' | b'>', b'=', ..] => start + 2,
                rest => start + rest.iter().take_while(|&&it| is_word(it)).count().max(1),
            };
            return Some(&text[start..self.at]);
        }
    }
}

fn end_of_line(text: &[u8], at: usize) -> usize {
    memchr(b'\n', &text[at..]).map_or(text.len(), |length| at + length)
}

/// The first place from `goal` on that is in no literal. `at` is in none.
fn pass_literals(text: &[u8], mut at: usize, goal: usize) -> usize {
    while at < goal {
        at = memchr2(b'"', b'\'', &text[at..goal]).map_or(goal, |to| end_of_literal(text, at + to));
    }
    at
}

/// Where the string or character that opens at `quote` ends. A digit separator opens nothing.
fn end_of_literal(text: &[u8], quote: usize) -> usize {
    let length = text[..quote].iter().rev().take_while(|&&it| is_word(it));
    let prefix = &text[quote - length.count()..quote];
    if text[quote] == b'\'' && !matches!(prefix, b"" | b"L" | b"u" | b"U" | b"u8") {
        return quote + 1;
    }
    if matches!(prefix, b"R" | b"LR" | b"uR" | b"UR" | b"u8R")
        && let Some(open) = memchr(b'(', &text[quote..])
    {
        let closing = [b")", &text[quote + 1..quote + open], b"\""].concat();
        let found = scan::find(&text[quote + open..], &closing);
        return found.map_or(text.len(), |to| quote + open + to + closing.len());
    }
    let mut at = quote + 1;
    while let Some(to) = text
        .get(at..)
        .and_then(|rest| memchr::memchr3(text[quote], b'\\', b'\n', rest))
    {
        at += to + 1;
        if text[at - 1] != b'\\' {
            return at;
        }
        at += 1;
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rewritten(text: &str, bodies: Bodies) -> String {
        let text = text.replace("GLOBAL", GLOBAL[0]);
        let result =
            String::from_utf8(rewrite(text.as_bytes(), |_| "ask".into(), "u", bodies).text)
                .unwrap();
        let result = result.replace(GLOBAL[0], "GLOBAL");
        result
            .replace("ask((void (*)", "ask(")
            .replace("decltype", "of")
    }

    #[test]
    fn only_the_bodies_of_kernels_are_emptied() {
        for (text, expected) in [
            (
                "GLOBAL void k(); struct S { int x; };",
                "GLOBAL void k(); struct S { int x; };",
            ),
            (
                "GLOBAL void k(S s = {}) { f(\"}\", '}', 1'000, R\"x(\")})x\"); } int after;",
                "GLOBAL void k(S s = {}) {ask((of(s)))0,s);} int after;",
            ),
            (
                "char* s = \"\\\" GLOBAL void k() { x }\";",
                "char* s = \"\\\" GLOBAL void k() { x }\";",
            ),
            (
                "GLOBAL void __attribute__((launch_bounds(8))) k<A{}>() noexcept(1) { x }",
                "GLOBAL void __attribute__((launch_bounds(8))) k<A{}>() noexcept(1) {ask(())0);}",
            ),
            (
                "GLOBAL void k(T t) requires requires (T a) { a; } { x }",
                "GLOBAL void k(T t) requires requires (T a) { a; } {ask((of(t)))0,t);}",
            ),
            (
                "GLOBAL void k() {\n#pragma unroll\nx\n# 9 \"k.cu\"\n}",
                "GLOBAL void k() {ask(())0);}\n\n\n# 9 \"k.cu\"\n",
            ),
            (
                "GLOBAL void k() {\n#pragma pack(1)\n}",
                "GLOBAL void k() {ask(())0);\n#pragma pack(1)\n}",
            ),
        ] {
            assert_eq!(rewritten(text, Bodies::Emptied), expected);
        }
    }

    #[test]
    fn a_parameter_is_named_where_that_is_certain_and_else_copied() {
        for (list, named, call) in [
            (
                "job job, T... rest",
                None,
                "(of(job),of(rest)...))0,job,rest...",
            ),
            ("void", None, "(void))0"),
            (
                "If<N >= 4, A> a, [[x]] B",
                Some("If<N >= 4, A> a, [[x]] B u1"),
                "(of(a),of(u1)))0,a,u1",
            ),
            ("A<N < 4> a, B b", None, "(A < N < 4 > a , B b))0"),
            (
                "Map<1, 2> m __attribute__((x)), S a[]",
                None,
                "(of(m),S a [ ]))0,m",
            ),
            (
                "const Job, a::B = 1, unsigned int, T...",
                Some("const Job u0, a::B u1 = 1, unsigned int u2, T... u3"),
                "(of(u0),of(u1),of(u2),of(u3)...))0,u0,u1,u2,u3...",
            ),
        ] {
            assert_eq!(
                rewritten(&format!("GLOBAL void k({list}) {{ x }}"), Bodies::Kept),
                format!(
                    "GLOBAL void k({}) {{ask({call}); x }}",
                    named.unwrap_or(list)
                )
            );
        }
    }
}
