//! Takes the debug information and the answers out of the PTX of a `-G` compile.
//!
//! ptxas would only copy them into a cubin, and refuses much that the optimiser would have removed.

use super::{
    Dwarf,
    answer::{FAR_ADDRESS, QUESTION},
    replies::REPLY,
};
use crate::bindings::cpp_name::{CppName, is_the_users};
use crate::bindings::symbol::untag;
use crate::{lines::Runs, scan};
use fatbin_arch::{cubin::Cubin, symbol::split_file};
use std::collections::HashMap;

const DEBUG_SECTIONS: [&str; 3] = [".debug_info", ".debug_abbrev", ".debug_str"];

/// Ends the symbol of an answer about a type.
const ANSWER: &str = "E6answer";

/// What the compiler says of one source for one target.
pub(crate) struct Description {
    pub sections: Vec<Section>,
    /// From a position in the debug information to the index of that line of code.
    pub indices: Runs,
}

/// A section of debug information, or the answer of the function that has this name.
pub(crate) struct Section {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Description {
    pub fn of(ptx: &[u8], indices: Runs) -> Result<Self, String> {
        let mut sections = debug_sections(ptx).ok_or("its debug information cannot be read")?;
        let answers = lines_with(ptx, ANSWER).filter(|line| line.contains(QUESTION));
        sections.extend(answers.filter_map(|line| answer(line, ANSWER)));
        sections.extend(lines_with(ptx, REPLY).filter_map(|line| answer(line, REPLY)));
        let strides = format!("{QUESTION}6strideI");
        sections.extend(scan::find_all(ptx, strides.as_bytes()).filter_map(|at| stride(ptx, at)));
        Ok(Self { sections, indices })
    }

    pub(in crate::bindings) fn dwarf(&self) -> Result<Dwarf<'_>, String> {
        let mut dwarf = self.as_answered()?;
        dwarf.share_answers();
        Ok(dwarf)
    }

    pub(super) fn as_answered(&self) -> Result<Dwarf<'_>, String> {
        let sections = self.sections.iter();
        Dwarf::read(&sections.map(|it| (&*it.name, &*it.bytes)).collect())
    }

    /// The name of a kernel or a variable in `cubin` that this does not describe in full.
    pub fn lacks(&self, cubin: &[u8]) -> Result<Option<String>, String> {
        let cubin = Cubin::parse(cubin).map_err(|error| error.to_string())?;
        let dwarf = self.dwarf()?;
        let kernels = cubin.kernels.iter().filter(|kernel| {
            !dwarf.describes(kernel.symbol).is_some_and(|entry| {
                entry.children.len() == kernel.parameters.len()
                    && dwarf.children(entry).all(|it| dwarf.is_answered(it.of))
            })
        });
        let variables = cubin.variables.iter().filter(|variable| {
            is_the_users(&untag(variable.symbol).symbol)
                && dwarf.describes(variable.symbol).is_none()
        });
        let mut symbols = kernels
            .map(|it| it.symbol)
            .chain(variables.map(|it| it.symbol));
        Ok(symbols.next().map(|it| CppName::of(it).qualified()))
    }
}

fn lines_with<'a>(ptx: &'a [u8], word: &'a str) -> impl Iterator<Item = &'a str> {
    scan::find_all(ptx, word.as_bytes()).filter_map(|at| {
        let line = &ptx[memchr::memrchr(b'\n', &ptx[..at]).map_or(0, |end| end + 1)..];
        str::from_utf8(&line[..memchr::memchr(b'\n', line).unwrap_or(line.len())]).ok()
    })
}

/// The size of `.b32`, `.u64` and their kin.
fn width(ty: &str) -> Option<usize> {
    match ty {
        ".b8" | ".u8" => Some(1),
        ".b16" | ".u16" => Some(2),
        ".b32" | ".u32" => Some(4),
        ".b64" | ".u64" => Some(8),
        _ => None,
    }
}

fn number(text: &str) -> Option<u64> {
    match text.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16).ok(),
        None => text
            .parse()
            .or_else(|_| text.parse().map(i64::cast_unsigned))
            .ok(),
    }
}

/// `.global .align 4 .b8 _ZZ...E6answer[8] = {1, 2};`, where zeros at the end are left out.
/// `None` for another line, and for a value that holds an address.
fn answer(line: &str, ending: &str) -> Option<Section> {
    let line = line.trim_end().strip_suffix(';')?;
    let (declaration, values) = line.split_once(" = ").unwrap_or((line, ""));
    let mut words = declaration.rsplit(' ');
    let (symbol, width) = (words.next()?, width(words.next()?)?);
    let (symbol, count) = symbol.split_once('[').unwrap_or((symbol, "1]"));
    let mut bytes = Vec::new();
    for value in values
        .split(['{', '}', ',', ' '])
        .filter(|it| !it.is_empty())
    {
        bytes.extend_from_slice(&number(value)?.to_le_bytes()[..width]);
    }
    bytes.resize(count.strip_suffix(']')?.parse::<usize>().ok()? * width, 0);
    let function = split_file(symbol)
        .1
        .strip_prefix("_ZZ")?
        .strip_suffix(ending)?;
    Some(Section {
        name: format!("_Z{function}"),
        bytes,
    })
}

/// What a function returns beyond `FAR_ADDRESS`, if `at` is in the symbol of its definition.
fn stride(ptx: &[u8], at: usize) -> Option<Section> {
    let start = memchr::memrchr2(b' ', b'\n', &ptx[..at])? + 1;
    let line = &ptx[memchr::memrchr(b'\n', &ptx[..start])?..start];
    scan::find(line, ".func".as_bytes())?;
    let body = at + memchr::memchr2(b'{', b';', &ptx[at..])?;
    (ptx[body] == b'{').then_some(())?;
    let text = str::from_utf8(&ptx[start..body + memchr::memchr(b'}', &ptx[body..])?]).ok()?;
    let mut numbers = text.split([' ', '\t', ';']).filter_map(number);
    let stride = numbers.find(|&it| it > FAR_ADDRESS)? - FAR_ADDRESS;
    Some(Section {
        name: text.split_once('(')?.0.trim_end().to_owned(),
        bytes: stride.to_le_bytes().into(),
    })
}

/// Assembles `.section .debug_info { .b8 1,2 .b32 label+4 }`. The addresses of code are zero.
fn debug_sections(ptx: &[u8]) -> Option<Vec<Section>> {
    let (mut sections, mut labels, mut references) = (Vec::new(), HashMap::new(), Vec::new());
    for at in scan::find_all(ptx, b".section") {
        let head = String::from_utf8_lossy(&ptx[at..ptx.len().min(at + 32)]);
        let name = head.split_ascii_whitespace().nth(1).unwrap_or_default();
        if !DEBUG_SECTIONS.contains(&name) {
            continue;
        }
        let text = str::from_utf8(&ptx[at..at + memchr::memchr(b'}', &ptx[at..])?]).ok()?;
        let mut bytes = Vec::new();
        for line in text.split_once('{')?.1.split('\n') {
            // Nearly every line is one byte.
            if let Some(Ok(byte)) = line.strip_prefix(".b8 ").map(str::parse) {
                bytes.push(byte);
                continue;
            }
            let line = line.split_once("//").map_or(line, |(code, _)| code).trim();
            let Some((ty, values)) = line.split_once([' ', '\t']) else {
                labels.extend(line.strip_suffix(':').map(|label| (label, bytes.len())));
                continue;
            };
            let width = width(ty)?;
            for value in values.split(',').map(str::trim) {
                let known = number(value).unwrap_or_else(|| {
                    references.push((sections.len(), bytes.len()..bytes.len() + width, value));
                    0
                });
                bytes.extend_from_slice(&known.to_le_bytes()[..width]);
            }
        }
        let name = name.to_owned();
        sections.push(Section { name, bytes });
    }
    let term = |it| {
        number(it)
            .or_else(|| Some(*labels.get(it)? as u64))
            .unwrap_or(0)
    };
    for (section, range, expression) in references {
        let value = match expression.split_once('-') {
            Some((end, start)) => term(end).wrapping_sub(term(start)),
            None => expression.split('+').map(term).fold(0, u64::wrapping_add),
        };
        let width = range.len();
        sections[section].bytes[range].copy_from_slice(&value.to_le_bytes()[..width]);
    }
    Some(sections)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn labels_become_offsets_into_their_own_section() {
        let ptx = ".section .debug_info\n{\n.b8 1,2 // two\n.b32 $name\n.b16 .debug_info+7\n\
                   .b64 $code\n}\n\t.section\t.debug_str\n\t{\n.b8 0\n$name:\n.b8 107\n}\n";
        let sections = Description::of(ptx.as_bytes(), Runs::default())
            .unwrap()
            .sections;
        assert_eq!(
            sections[0].bytes,
            *b"\x01\x02\x01\0\0\0\x07\0\0\0\0\0\0\0\0\0"
        );
        assert_eq!(sections[1].bytes, *b"\0k");
    }

    #[test]
    fn an_answer_that_holds_an_address_is_none() {
        let line = |values| format!(".global .align 8 .u16 _ZZ1fE6answer[3] = {{{values}}};");
        assert_eq!(
            answer(&line("258, -1"), ANSWER).unwrap().bytes,
            [2, 1, 255, 255, 0, 0]
        );
        assert!(answer(&line("generic($str), 1"), ANSWER).is_none());
    }
}
