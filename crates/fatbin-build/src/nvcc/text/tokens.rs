//! Splits preprocessed C++ into tokens.

use crate::scan;
use memchr::memchr;

pub(super) fn is_one_of(token: &[u8], words: &str) -> bool {
    words.split(' ').any(|word| word.as_bytes() == token)
}

pub(super) fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'\\' | 0x80..)
}

/// The tokens that matter here. Directives are left out.
#[derive(Clone)]
pub(super) struct Tokens<'a> {
    pub text: &'a [u8],
    pub at: usize,
}

impl<'a> Tokens<'a> {
    pub fn of(text: &'a [u8]) -> Self {
        Self { text, at: 0 }
    }

    /// What stands between the bracket that was just read and its partner.
    pub fn group(&mut self) -> Option<Vec<&'a [u8]>> {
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
    scan::find_byte(text, at, b'\n').unwrap_or(text.len())
}

/// The first place from `goal` on that is in no literal. `at` is in none.
pub(super) fn pass_literals(text: &[u8], mut at: usize, goal: usize) -> usize {
    while at < goal {
        let quote = scan::find_either(&text[..goal], at, *b"\"'");
        at = quote.map_or(goal, |quote| end_of_literal(text, quote));
    }
    at
}

/// Where the string or character that opens at `quote` ends. A digit separator opens nothing.
fn end_of_literal(text: &[u8], quote: usize) -> usize {
    let mut start = quote;
    while start > 0 && is_word(text[start - 1]) {
        start -= 1;
    }
    let prefix = &text[start..quote];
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
    while at < text.len() {
        if text[at] == text[quote] || text[at] == b'\n' {
            return at + 1;
        }
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    text.len()
}
