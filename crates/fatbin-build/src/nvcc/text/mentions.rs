//! The names that a file's directives could be looking for.
//!
//! The listings of the searched folders answer for nearly every name, however a macro builds it.
//! The rest are those that leave the listings, such as `../a.h`. Whatever could be one counts
//! here, be it a message or in a branch that is not taken: one too many costs only time.

use crate::scan;

/// Names that come and go in daily work, and would spoil every listing: sources, and the hidden
/// files of editors and version control. Whoever relies on a tree asks for these one by one.
pub(crate) fn is_unlisted(name: &[u8]) -> bool {
    matches!(name, [b'.', ..] | [.., b'.', b'c', b'u'])
}

#[derive(Default)]
pub(crate) struct Mentions {
    /// Whole names, which are looked for beside this file and on the search path.
    pub here: Vec<String>,
    /// Whole names in a macro, which any file may expand.
    pub anywhere: Vec<String>,
    /// Bare words that a macro could make part of a name.
    pieces: Vec<String>,
    /// `#embed` reads a file, and leaves no line marker.
    pub embeds: bool,
}

impl Mentions {
    pub fn of(text: &[u8]) -> Self {
        let (mut mentions, mut rest) = (Self::default(), text);
        while let Some(start) = scan::find_either(rest, 0, *b"#%") {
            let is_directive = matches!(rest[start..], [b'#', ..] | [b'%', b':', ..]);
            rest = &rest[start + 1..];
            if !is_directive {
                continue;
            }
            let mut line = Vec::new();
            loop {
                let end = scan::find_byte(rest, 0, b'\n').map_or(rest.len(), |at| at + 1);
                let part = rest[..end].trim_ascii_end();
                rest = &rest[end..];
                line.extend_from_slice(part.strip_suffix(b"\\").unwrap_or(part));
                if !part.ends_with(b"\\") {
                    break;
                }
            }
            mentions.add(&String::from_utf8_lossy(&line));
        }
        mentions
    }

    fn add(&mut self, line: &str) {
        let directive = line.trim_start_matches([':', ' ', '\t']);
        let defines = directive.starts_with("define");
        self.embeds |= directive.starts_with("embed") || line.contains("__has_embed");
        for (index, part) in line.split('"').enumerate() {
            if index % 2 == 1 {
                let names = [&mut self.here, &mut self.anywhere];
                names[usize::from(defines)].push(part.to_owned());
                continue;
            }
            let comment = part.split_once(" //");
            let part = comment.map_or(part, |(code, _)| code);
            // In a macro, what stands between angle brackets is expanded in its turn.
            let angled = part.split('<').skip(1).filter_map(|it| it.split_once('>'));
            let mut angled = Vec::from_iter(angled.map(|(name, _)| name));
            if defines {
                let with_an_extension = angled.drain(..).filter(|it| it.contains('.'));
                self.anywhere.extend(with_an_extension.map(str::to_owned));
            }
            let words = part.split(|c: char| c.is_whitespace() || "()<>,=#".contains(c));
            let paths = words.filter(|word| could_be_a_path(word) && !angled.contains(word));
            self.pieces.extend(paths.map(str::to_owned));
            self.here.extend(angled.into_iter().map(str::to_owned));
            if comment.is_some() {
                break;
            }
        }
    }

    /// Whether a name could be built that neither the listings nor these mentions cover.
    pub fn builds_an_unlisted_name(&self, outputs: &[&str]) -> bool {
        self.pieces.iter().any(|it| leaves_listings(it, outputs))
    }
}

/// A division or a comment is none.
fn could_be_a_path(word: &str) -> bool {
    match word.as_bytes() {
        [.., b'.', b'c', b'u'] => true,
        [b'/', rest @ ..] => {
            rest.first().is_some_and(u8::is_ascii_alphabetic) && rest.contains(&b'/')
        }
        _ => word == ".." || word.contains('/'),
    }
}

/// `outputs` are the names of the folders that the listings leave out.
pub(crate) fn leaves_listings(name: &str, outputs: &[&str]) -> bool {
    let mut parts = name.split(['/', '\\']);
    name.starts_with('/')
        || parts.any(|part| is_unlisted(part.as_bytes()) || outputs.contains(&part))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_names_are_found_in_any_directive() {
        let text = "#include <../a.h>\nint x = \"no\";\n#if HAS(\"b c.h\") && \\\r\n HAS(<d.h>)\n\
                    #define E \"../e.h\"\n%:include \"f.cu\"";
        let mentions = Mentions::of(text.as_bytes());
        assert_eq!(mentions.here, ["../a.h", "b c.h", "d.h", "f.cu"]);
        assert_eq!(mentions.anywhere, ["../e.h"]);
        assert!(!mentions.builds_an_unlisted_name(&[]));
    }

    #[test]
    fn only_pieces_that_can_leave_the_listings_count() {
        let builds = |text: &str| Mentions::of(text.as_bytes()).builds_an_unlisted_name(&["out"]);
        for text in [
            "#include STR(../a.h)",
            "#define H <../DIR/a.h>",
            "#define H /opt/a.h",
            "#if HAS(STR(extra.cu))",
            "#define H(x) STR(out/x)",
        ] {
            assert!(builds(text), "{text}");
        }
        for text in [
            "#define H(x) <cuda/std/x>",
            "#define F(x, ...) (x).y / 3 /2 /* half */ // k.cu",
            "// see ../README",
        ] {
            assert!(!builds(text), "{text}");
        }
    }
}
