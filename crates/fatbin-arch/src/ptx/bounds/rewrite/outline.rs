//! The top level of a unit: its functions, variables and files, with their places in the text.

use crate::ptx::declaration::{self, Declaration, skip_parentheses};
use crate::ptx::instruction::is_name;
use crate::ptx::tokens::Tokens;
use crate::ptx::{Kernel, architecture, body, opens_body, version};
use crate::{Arch, PtxIsa};
use std::collections::{HashMap, HashSet};
use std::ops::Range;

pub(super) type Problem = &'static str;

#[derive(Default)]
pub(super) struct Outline<'a> {
    pub isa: Option<PtxIsa>,
    pub target: Option<Arch>,
    /// Where the directives that must come first end.
    pub start: usize,
    pub functions: Vec<Function<'a>>,
    /// Functions that are other names for one with a body.
    pub aliases: Vec<&'a str>,
    pub variables: HashSet<&'a str>,
    /// The `extern __shared__` arrays, with their alignments and where those are written.
    pub dynamic_shared: HashMap<&'a str, (u64, Range<usize>)>,
    /// The names in variables' initial values.
    pub mentioned: HashSet<&'a str>,
    pub files: HashMap<u32, String>,
    /// Kept only if there are no files to name instead.
    line_ends: Vec<usize>,
}

/// A kernel or a device function, or only its declaration.
pub(super) struct Function<'a> {
    pub name: &'a str,
    pub is_kernel: bool,
    pub results: Vec<Formal<'a>>,
    pub parameters: Vec<Formal<'a>>,
    pub list_end: ListEnd,
    /// What stands between its parameters and its body.
    pub directives: Range<usize>,
    /// What stands between its braces.
    pub body: Option<Range<usize>>,
}

/// A parameter or a result.
#[derive(Clone, Copy)]
pub(super) struct Formal<'a> {
    pub declaration: Declaration<'a>,
    pub is_register: bool,
}

/// Where a list in parentheses can get one more item.
#[derive(Clone, Copy)]
pub(super) enum ListEnd {
    Absent(usize),
    Empty(usize),
    Filled(usize),
}

impl ListEnd {
    /// The place and the text of the insertion. A list that is absent starts with `separator`.
    pub fn append(self, separator: &str, item: &str) -> (usize, String) {
        match self {
            Self::Absent(at) => (at, format!("{separator}({item})")),
            Self::Empty(at) => (at, item.to_owned()),
            Self::Filled(at) => (at, format!(", {item}")),
        }
    }
}

/// A token as text. Only comments and strings have more than ASCII.
pub(super) fn word(token: &[u8]) -> &str {
    str::from_utf8(token).unwrap_or_default()
}

/// Where a part of `text` lies in it.
pub(super) fn span(text: &str, part: &[u8]) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

impl<'a> Outline<'a> {
    pub fn read(text: &'a str) -> Result<Self, Problem> {
        let (mut outline, mut previous) = (Self::default(), &b""[..]);
        let tokens = &mut Tokens::new(text.as_bytes());
        while let Some(token) = tokens.next() {
            match token {
                b".version" => outline.isa = version(tokens),
                b".target" => outline.target = tokens.next().and_then(architecture),
                b".address_size" if tokens.take_if(b"64") => {
                    outline.start = span(text, tokens.rest()).start;
                }
                b".entry" | b".func" => {
                    let function = function(text, tokens, token == b".entry");
                    let function = function.ok_or("a function's declaration is malformed")?;
                    outline.functions.push(function);
                }
                b".alias" => outline.aliases.extend(tokens.next().map(word)),
                b".file" => outline.files.extend(file(tokens)),
                b".section" => {
                    tokens.find(|&token| token == b"{");
                    tokens.close_braces(1).ok_or("a section has no end")?;
                }
                b".global" | b".const" | b".local" | b".shared" => {
                    let mut after_align = tokens.clone();
                    if after_align.take_if(b".align") {
                        after_align.next();
                    }
                    let align = span(text, token).end..span(text, after_align.rest()).start;
                    let it = declaration::read(tokens).ok_or("a variable is malformed")?;
                    if previous == b".extern" && token == b".shared" && it.bytes == 0 {
                        outline.dynamic_shared.insert(it.name, (it.align, align));
                    } else {
                        outline.variables.insert(it.name);
                    }
                }
                name if is_name(name) => _ = outline.mentioned.insert(word(name)),
                _ => {}
            }
            previous = token;
        }
        if outline.files.is_empty() {
            outline.line_ends = text.match_indices('\n').map(|(at, _)| at).collect();
        }
        match outline.start {
            0 => Err("it has no `.address_size 64` line"),
            _ => Ok(outline),
        }
    }

    pub fn line_at(&self, at: usize) -> usize {
        self.line_ends.partition_point(|&end| end < at) + 1
    }
}

fn file(tokens: &mut Tokens<'_>) -> Option<(u32, String)> {
    let number = tokens.number()?;
    let quoted = word(tokens.next()?).strip_prefix('"')?.strip_suffix('"')?;
    let (mut path, mut rest) = (Vec::new(), quoted.as_bytes());
    loop {
        let (byte, tail) = match rest {
            [] => return Some((number, String::from_utf8_lossy(&path).into_owned())),
            [b'\\', b'0'..=b'3', _, _, tail @ ..] => {
                (u8::from_str_radix(word(&rest[1..4]), 8).ok()?, tail)
            }
            [b'\\', byte, tail @ ..] | [byte, tail @ ..] => (*byte, tail),
        };
        path.push(byte);
        rest = tail;
    }
}

fn function<'a>(text: &'a str, tokens: &mut Tokens<'a>, is_kernel: bool) -> Option<Function<'a>> {
    if tokens.take_if(b".attribute") {
        skip_parentheses(tokens)?;
    }
    let (results, _) = formals(text, tokens)?;
    let name = declaration::identifier(tokens.next()?)?;
    let (parameters, list_end) = formals(text, tokens)?;
    let start = span(text, tokens.rest()).start;
    let has_body = opens_body(tokens, &mut Kernel::default())?;
    let directives = start..span(text, tokens.rest()).start - 1;
    let body = match has_body {
        true => Some(directives.end + 1..span(text, body(tokens)?).end - 1),
        false => None,
    };
    Some(Function {
        name,
        is_kernel,
        results,
        parameters,
        list_end,
        directives,
        body,
    })
}

/// Reads a list in parentheses, if one comes next.
pub(super) fn formals<'a>(
    text: &'a str,
    tokens: &mut Tokens<'a>,
) -> Option<(Vec<Formal<'a>>, ListEnd)> {
    let mut formals = Vec::new();
    if !tokens.take_if(b"(") {
        return Some((formals, ListEnd::Absent(span(text, tokens.rest()).start)));
    }
    loop {
        let at = span(text, tokens.rest()).start;
        match tokens.next()? {
            b")" if formals.is_empty() => return Some((formals, ListEnd::Empty(at))),
            b")" => return Some((formals, ListEnd::Filled(at))),
            b"," => {}
            space @ (b".param" | b".reg") => formals.push(Formal {
                declaration: declaration::read(tokens)?,
                is_register: space == b".reg",
            }),
            _ => return None,
        }
    }
}
