//! Turns a C++ doc comment into Markdown that only shows it: no link, no HTML and no doctest.

use super::text::{Text, code, inert};

#[derive(Clone, Copy, PartialEq)]
enum Block {
    Prose,
    Fenced,
    Indented,
}

#[derive(Clone, Copy, PartialEq)]
enum Fence {
    /// Three of this character, at the start of a line.
    Markdown(char),
    /// `@code` and `@endcode`, anywhere.
    Doxygen,
}

/// Keeps paragraphs, code spans and code blocks. Ends with an empty line, unless it writes nothing.
pub(super) fn write(out: &mut Text, comment: &str) {
    let (mut lines, mut block) = (Vec::<String>::new(), Block::Prose);
    for line in split_at_fences(comment) {
        let (is_fence, line) = (line.is_none(), line.unwrap_or_default());
        let (text, is_indented) = (line.trim_start(), line.starts_with("    "));
        let is_after_gap = lines.last().is_none_or(String::is_empty);
        let next = match block {
            Block::Fenced if is_fence => Block::Prose,
            _ if is_fence || block == Block::Fenced => Block::Fenced,
            Block::Indented if is_indented || text.is_empty() => Block::Indented,
            Block::Prose if is_indented && is_after_gap => Block::Indented,
            _ => Block::Prose,
        };
        if next != block {
            lines.extend((block != Block::Prose).then(|| "```".to_owned()));
            lines.extend((next != Block::Prose).then(|| "```text".to_owned()));
        }
        block = next;
        match block {
            _ if is_fence => {}
            Block::Fenced => lines.push(inert(line)),
            Block::Indented => lines.push(inert(line.get(4..).unwrap_or_default())),
            Block::Prose => {
                // An item of a list, or a command such as `@param`, would run into the line before.
                let number = text.trim_start_matches(|c: char| c.is_ascii_digit());
                let is_numbered = number.len() < text.len() && number.starts_with(['.', ')']);
                let is_item = ["- ", "* ", "@", "\\"]
                    .iter()
                    .any(|it| text.starts_with(it));
                lines.extend(((is_item || is_numbered) && !is_after_gap).then(String::new));
                lines.push(prose(text));
            }
        }
    }
    lines.extend((block != Block::Prose).then(|| "```".to_owned()));
    if !lines.is_empty() {
        lines.iter().for_each(|line| out.doc(line));
        out.doc("");
    }
}

/// Ends an item's documentation with its file and line.
pub(super) fn place(out: &mut Text, place: Option<&str>) {
    if let Some(place) = place {
        out.doc("");
        out.doc(format!("Defined at {}.", code(place)));
    }
}

/// The lines, with `None` for each start or end of a code block. Text beside one gets its own line.
fn split_at_fences(comment: &str) -> Vec<Option<&str>> {
    let (mut lines, mut open) = (Vec::new(), None);
    for line in comment.lines() {
        let mut rest = line;
        while let Some((before, kind, after)) = fence(rest, open) {
            lines.extend((!before.trim().is_empty()).then_some(Some(before.trim_end())));
            lines.push(None);
            (rest, open) = (after.trim_start(), open.xor(Some(kind)));
        }
        lines.extend((line.is_empty() || !rest.is_empty()).then_some(Some(rest)));
    }
    lines
}

/// What is before the first fence that ends the `open` block or starts one, its kind, and the rest.
fn fence(line: &str, open: Option<Fence>) -> Option<(&str, Fence, &str)> {
    let text = line.trim_start();
    for (mark, run) in [('`', "```"), ('~', "~~~")] {
        let (kind, after) = (Fence::Markdown(mark), text.trim_start_matches(mark));
        if text.starts_with(run) && !after.contains(run) && open.is_none_or(|it| it == kind) {
            let is_name = |c: char| c.is_alphanumeric() || "+-,.{}".contains(c);
            let is_language = open.is_none() && after.trim().chars().all(is_name);
            return Some(("", kind, if is_language { "" } else { after }));
        }
    }
    let command = match open {
        None => "code",
        Some(Fence::Doxygen) => "endcode",
        Some(Fence::Markdown(_)) => return None,
    };
    line.match_indices(command).find_map(|(at, _)| {
        let before = line[..at].strip_suffix(['@', '\\'])?;
        let after = &line[at + command.len()..];
        let is_quoted = before.matches('`').count() % 2 == 1;
        let is_in_word = after.starts_with(char::is_alphanumeric)
            || open.is_none() && before.ends_with(char::is_alphanumeric);
        let language = after.strip_prefix("{.").and_then(|it| it.split_once('}'));
        let after = language.map_or(after, |it| it.1);
        (!is_in_word && (open.is_some() || !is_quoted)).then_some((before, Fence::Doxygen, after))
    })
}

fn prose(line: &str) -> String {
    let pieces = Vec::from_iter(line.split('`'));
    let inner = pieces.get(1..pieces.len() - 1).unwrap_or_default();
    if pieces.len() % 2 == 0 || inner.iter().any(|it| it.is_empty()) {
        return escaped(line);
    }
    let pieces = pieces.iter().enumerate();
    String::from_iter(pieces.map(|(at, it)| if at % 2 == 1 { code(it) } else { escaped(it) }))
}

fn escaped(text: &str) -> String {
    let (mut result, mut is_past_number) = (String::new(), false);
    for (at, character) in text.char_indices() {
        let is_markup = match character {
            ',' | '\'' | '"' | '(' | ';' | '?' | '/' | '%' | '@' => false,
            // At the start of a line these make a list, a heading or a table.
            '.' | ')' | '-' | '+' | '=' => !is_past_number,
            ':' => !is_past_number || text[at..].starts_with("://"),
            _ => character.is_ascii_punctuation(),
        };
        is_past_number |= !character.is_ascii_digit();
        match is_markup {
            true => result.extend(['\\', character]),
            false => result += &inert(character.encode_utf8(&mut [0; 4])),
        }
    }
    result
}
