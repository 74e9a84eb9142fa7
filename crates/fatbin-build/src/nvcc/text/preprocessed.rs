//! The preprocessor's output: which files went into it, and what it says apart from them.
//!
//! Its line markers are what `nvcc -MD` makes dependency files from. Reading them here saves
//! the second preprocessor run that `-MD` adds to every unit.

use crate::engine::{Digest, Key};
use crate::scan;
use std::{
    collections::BTreeMap,
    ops::Range,
    sync::{Arc, OnceLock},
};

/// Ways for code to learn its position after preprocessing.
const ASKS_ITS_PLACE: [&str; 4] = [
    "__builtin_LINE",
    "__builtin_FILE",
    "__builtin_COLUMN",
    "__builtin_source_location",
];

pub(crate) struct Preprocessed {
    /// As the preprocessor wrote it.
    pub bytes: Vec<u8>,
    /// Every file that was read, and whether it is one of the system's headers.
    pub files: BTreeMap<String, bool>,
    /// Whether it says where its lines came from, as it does unless a flag forbids that.
    pub has_markers: bool,
    /// The lines that are neither empty nor markers.
    code: Vec<u8>,
    /// Each stretch of `code` whose lines follow one another in one file.
    stretches: Vec<Stretch>,
    lines: u64,
    /// Without positions and with them.
    digests: [OnceLock<Digest>; 2],
}

struct Stretch {
    /// How many lines of `code` come before it.
    start: u64,
    /// Where it begins in `bytes`.
    offset: usize,
    file: Arc<str>,
    line: u64,
}

impl Preprocessed {
    /// Reads the text of one or more passes.
    pub fn read(bytes: Vec<u8>) -> Self {
        let text = &bytes[..];
        let (mut files, mut stretches) = (BTreeMap::new(), Vec::new());
        let mut code = Vec::with_capacity(text.len());
        let (mut file, mut number, mut lines) = (Arc::<str>::from(""), 1, 0);
        // This runs unoptimised for a million lines, so it makes few calls for each.
        let (mut next, mut stretch) = (0, None);
        while next < text.len() {
            let at = next;
            next = match text[at] {
                b'\n' => at + 1,
                _ => scan::find_byte(text, at, b'\n').unwrap_or(text.len() - 1) + 1,
            };
            let (marker, is_empty) = match text[at] {
                b'#' => (Marker::read(&text[at..next]), false),
                b'\r' => (None, &text[at..next] == b"\r\n"),
                first => (None, first == b'\n'),
            };
            if let (None, false) = (&marker, is_empty) {
                if stretch.is_none() {
                    stretch = Some(at);
                    stretches.push(Stretch {
                        start: lines,
                        offset: at,
                        file: file.clone(),
                        line: number,
                    });
                }
                lines += 1;
            } else if let Some(start) = stretch {
                code.extend_from_slice(&text[start..at]);
                stretch = None;
            }
            number += 1;
            if let Some(marker) = marker {
                if marker.enters {
                    files.insert(marker.file.clone(), marker.system);
                }
                (file, number) = (marker.file.into(), marker.line);
            }
        }
        code.extend_from_slice(&text[stretch.unwrap_or(text.len())..]);
        Self {
            has_markers: !file.is_empty(),
            bytes,
            files,
            code,
            stretches,
            lines,
            digests: Default::default(),
        }
    }

    /// Equal for texts that compile alike. Positions count only if `with_lines`, or if the code
    /// itself depends on them.
    pub fn digest(&self, with_lines: bool) -> Digest {
        *self.digests[usize::from(with_lines)].get_or_init(|| self.hash(with_lines))
    }

    fn hash(&self, with_lines: bool) -> Digest {
        let key = Key::new("preprocessed").part(&self.code);
        if !with_lines && !self.depends_on_layout() {
            return key.finish();
        }
        let places = self
            .stretches
            .iter()
            .map(|it| format!("{} {} {}", it.start, it.line, it.file));
        key.parts(places).finish()
    }

    /// In a raw string, an empty line or one that looks like a marker is part of the program.
    pub(super) fn depends_on_layout(&self) -> bool {
        let opens_raw_string = |at: usize| {
            let delimiter = self.code[at + 2..].iter().take(17);
            delimiter
                .take_while(|byte| !b" \")\\\n".contains(byte))
                .any(|&byte| byte == b'(')
        };
        scan::find_all(&self.code, b"R\"").any(opens_raw_string)
            || scan::find_all(&self.code, b"__builtin_").any(|at| {
                ASKS_ITS_PLACE
                    .iter()
                    .any(|name| self.code[at..].starts_with(name.as_bytes()))
            })
    }

    /// Whether a string in it has the form of `__DATE__`, `__TIME__` or `__TIMESTAMP__`.
    pub fn holds_the_time(&self) -> bool {
        const FORMS: [&[u8]; 3] = [b"Aaa ?0 0000", b"00:00:00", b"Aaa Aaa ?0 00:00:00"];
        let fits = |(form, byte): (&u8, &u8)| match form {
            b'A' => byte.is_ascii_uppercase(),
            b'a' => byte.is_ascii_lowercase(),
            b'0' => byte.is_ascii_digit(),
            b'?' => true,
            _ => form == byte,
        };
        scan::find_all(&self.code, b"\"").any(|at| {
            let string = &self.code[at + 1..];
            let has = |form: &&[u8]| string.len() > form.len() && form.iter().zip(string).all(fits);
            matches!(string, [b'A'..=b'Z' | b'0'..=b'9', ..]) && FORMS.iter().any(has)
        })
    }

    /// Whether it may tell an assembler to read a file.
    pub fn may_embed(&self) -> bool {
        let words: [&[u8]; 4] = [b"incbin", b"INCBIN", b".include", b".INCLUDE"];
        words
            .iter()
            .any(|word| scan::find(&self.code, word).is_some())
    }

    /// Each stretch's indices among the lines of code, and the file and line where it starts.
    pub fn stretches(&self) -> impl Iterator<Item = (Range<u64>, &str, u64)> {
        let ends = self.stretches.iter().skip(1).map(|next| next.start);
        let stretches = self.stretches.iter().zip(ends.chain([self.lines]));
        stretches.map(|(it, end)| (it.start..end, &*it.file, it.line))
    }

    /// Which line of code stands at this place. It stays the same when comments move the code.
    pub fn index_of(&self, file: &str, line: u64) -> Option<u64> {
        self.stretches().find_map(|(indices, its_file, first)| {
            let index = indices.start + line.checked_sub(first)?;
            (index < indices.end && its_file == file).then_some(index)
        })
    }

    /// The parts of `bytes` that come from the files that are `wanted`.
    pub(super) fn spans(&self, wanted: &dyn Fn(&str) -> bool) -> Vec<Range<usize>> {
        let (mut spans, mut file, mut is_inside) = (Vec::<Range<usize>>::new(), "", false);
        for stretch in &self.stretches {
            if *stretch.file != *file && wanted(&stretch.file) != is_inside {
                match spans.last_mut().filter(|_| is_inside) {
                    Some(span) => span.end = stretch.offset,
                    None => spans.push(stretch.offset..self.bytes.len()),
                }
                is_inside = !is_inside;
            }
            file = &stretch.file;
        }
        spans
    }

    /// The file and line that a byte of code came from.
    pub fn place_of_byte(&self, offset: usize) -> Option<(&str, u64)> {
        let after = self.stretches.partition_point(|it| it.offset <= offset);
        let stretch = self.stretches[..after].last()?;
        let lines = memchr::memchr_iter(b'\n', self.bytes.get(stretch.offset..offset)?);
        Some((&stretch.file, stretch.line + lines.count() as u64))
    }

    /// The reverse of [`Self::index_of`].
    pub fn place_of(&self, index: u64) -> Option<(&str, u64)> {
        let stretch = self
            .stretches
            .iter()
            .rfind(|stretch| stretch.start <= index)?;
        Some((&stretch.file, stretch.line + index - stretch.start))
    }
}

/// `# 12 "k.cuh" 1 3` from gcc and clang, or `#line 12 "k.cuh"` from MSVC.
struct Marker {
    line: u64,
    file: String,
    /// Whether the file was opened here; a `#line` in the source can name any file.
    enters: bool,
    system: bool,
}

impl Marker {
    fn read(line: &[u8]) -> Option<Self> {
        let (rest, is_msvc) = match line {
            [b'#', b' ', rest @ ..] => (rest, false),
            [b'#', b'l', b'i', b'n', b'e', b' ', rest @ ..] => (rest, true),
            _ => return None,
        };
        let (open, mut end) = (scan::find(rest, b" \"")?, rest.len());
        while rest[end - 1] != b'"' {
            end -= 1;
        }
        let (file, flags) = (rest.get(open + 2..end - 1)?, &rest[end..]);
        Some(Self {
            line: str::from_utf8(&rest[..open]).ok()?.parse().ok()?,
            file: match scan::find_byte(file, 0, b'\\') {
                Some(_) => unescape(file),
                None => String::from_utf8_lossy(file).into_owned(),
            },
            enters: (is_msvc || matches!(flags, [b' ', b'1', ..])) && !matches!(file, [b'<', ..]),
            system: scan::find_byte(flags, 0, b'3').is_some(),
        })
    }
}

/// Undoes `\\`, `\"` and the octal escapes that clang writes for non-ASCII bytes.
pub(in crate::nvcc) fn unescape(text: &[u8]) -> String {
    let (mut rest, mut bytes) = (text, Vec::new());
    loop {
        let (byte, tail) = match rest {
            [
                b'\\',
                a @ b'0'..=b'3',
                b @ b'0'..=b'7',
                c @ b'0'..=b'7',
                tail @ ..,
            ] => ((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'), tail),
            [b'\\', byte, tail @ ..] | [byte, tail @ ..] => (*byte, tail),
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
        };
        bytes.push(byte);
        rest = tail;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same(a: &str, b: &str, with_lines: bool) -> bool {
        let digest = |text: &str| Preprocessed::read(text.into()).digest(with_lines);
        digest(a) == digest(b)
    }

    #[test]
    fn moved_code_is_the_same_unless_its_place_can_matter() {
        let moved = |code: &str| {
            (
                format!("# 1 \"k.cu\"\n{code}\n"),
                format!("# 1 \"k.cu\"\n\n{code}\n"),
            )
        };
        let (before, after) = moved("f(\"ERROR\", g(1));");
        assert!(same(&before, &after, false));
        assert!(!same(&before, &after, true));
        let (before, after) = moved("f(__builtin_LINE());");
        assert!(!same(&before, &after, false));
        assert!(!same(
            "s = R\"x(a\nb)x\";\n",
            "s = R\"x(a\n\nb)x\";\n",
            false
        ));
    }

    #[test]
    fn the_time_is_known_by_its_form() {
        let holds =
            |text: &str| Preprocessed::read(format!("f({text:?});").into()).holds_the_time();
        assert!(["Jan  1 2027", "23:59:01", "Fri Jan 15 23:59:01 2027"].map(holds) == [true; 3]);
        assert!(["January", "1:2:3", "%02d:%02d:%02d"].map(holds) == [false; 3]);
    }

    #[test]
    fn files_are_those_opened_in_each_compilers_spelling() {
        let text = "# 1 \"<built-in>\" 1\n# 1 \"/usr/a.h\" 1 3 4\n# 7 \"parser.y\"\n\
                    # 1 \"caf\\303\\251.h\" 1\n#line 1 \"C:\\\\inc\\\\b.h\"\r\n#pragma once\n";
        let files = Vec::from_iter(Preprocessed::read(text.into()).files);
        let expected = [
            ("/usr/a.h", true),
            ("C:\\inc\\b.h", false),
            ("café.h", false),
        ];
        assert_eq!(
            files,
            expected.map(|(file, system)| (file.to_owned(), system))
        );
    }
}
