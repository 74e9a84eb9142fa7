//! Finds the kernels' bodies in preprocessed text, so that their signatures can be compiled alone.
//!
//! This reads C++ without a compiler, so no binding rests on it: what the result describes is checked
//! against the images. A mistake costs a compile with the bodies left in, or stops the build.

use super::tokens::{Tokens, is_one_of, is_word, pass_literals};
use crate::lean::Arrange;
use crate::scan;
use std::ops::Range;

/// What `__global__` and `__device__` become with gcc or clang, and with MSVC.
const GLOBAL: [&str; 2] = ["__attribute__((global))", "__declspec(__global__)"];
const DEVICE: [&str; 2] = ["__attribute__((device))", "__declspec(__device__)"];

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
    let (mut edits, mut starts) = (Vec::new(), Vec::new());
    for (at, kernel) in definitions(text) {
        let mut call = kernel.call(text, &ask(starts.len()), unnamed, &mut edits);
        starts.push(start_of_declaration(text, at));
        let body = kernel.body;
        let end = (bodies == Bodies::Emptied).then(|| emptied(&text[body.clone()]));
        edits.push(match end.flatten() {
            Some(end) => {
                call.extend(end);
                (body, call)
            }
            None => (body.start..body.start, call),
        });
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

/// Each kernel's definition, with the place after its `__global__`.
fn definitions(text: &[u8]) -> Vec<(usize, Definition<'_>)> {
    let ends =
        |word: &'static str| scan::find_all(text, word.as_bytes()).map(move |at| at + word.len());
    let mut marks: Vec<_> = GLOBAL.into_iter().flat_map(ends).collect();
    marks.arrange();
    let (mut found, mut outside_literals) = (Vec::new(), 0);
    for at in marks {
        outside_literals = pass_literals(text, outside_literals, at);
        if outside_literals == at {
            found.extend(Definition::after(text, at).map(|kernel| (at, kernel)));
        }
    }
    found
}

/// Each kernel's body, from after its `{` to after its `}`.
pub(super) fn kernel_bodies(text: &[u8]) -> Vec<Range<usize>> {
    let kernels = definitions(text).into_iter();
    kernels.map(|(_, kernel)| kernel.body).collect()
}

/// The declaration, the name and the body of each `__device__` function that starts in `span`.
pub(super) fn device_functions(
    text: &[u8],
    span: Range<usize>,
) -> Vec<(&[u8], &[u8], Range<usize>)> {
    let mut found = Vec::new();
    for word in DEVICE {
        for at in scan::find_all(&text[span.clone()], word.as_bytes()) {
            let at = span.start + at + word.len();
            if let Some(Definition { name, body, .. }) = Definition::after(text, at)
                && name.first().is_some_and(|&it| is_word(it))
            {
                found.push((
                    &text[start_of_declaration(text, at)..body.start],
                    name,
                    body,
                ));
            }
        }
    }
    found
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
    /// The token before its parameters.
    name: &'a [u8],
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
                        parameters = Some((last[1], inside));
                    }
                }
                b"{" => {
                    let start = tokens.at;
                    tokens.group()?;
                    let is_requirement = matches!(last, [_, b"requires"] | [b"requires", b"("]);
                    let is_constraint = is_requirement && tokens.clone().next() == Some(b"{");
                    if let Some((name, parameters)) = parameters.take_if(|_| !is_constraint) {
                        let body = start..tokens.at;
                        return Some(Self {
                            name,
                            parameters,
                            body,
                        });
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
}

/// The end of a body that has nothing but its lines left. `None` if it has a pragma such as `pack`,
/// which reaches past it.
pub(super) fn emptied(body: &[u8]) -> Option<Vec<u8>> {
    let mut end = vec![b'}'];
    for line in body.split(|&byte| byte == b'\n').skip(1) {
        end.push(b'\n');
        let text = line.trim_ascii_start();
        if is_marker(line) {
            end.extend_from_slice(line);
        } else if text.starts_with(b"#") && !text.starts_with(UNROLL) {
            return None;
        }
    }
    Some(end)
}

const UNROLL: &[u8] = b"#pragma unroll";

fn is_marker(line: &[u8]) -> bool {
    line.starts_with(b"# ") || line.starts_with(b"#line ")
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
