//! Finds the doc comment above a line of source. Only documentation rests on this reading.

/// The lines of one source file.
pub(crate) struct Lines(Vec<String>);

impl Lines {
    pub fn of(source: &[u8]) -> Self {
        let source = String::from_utf8_lossy(source).replace("\r\n", "\n");
        // The preprocessor counts a lone CR as a line's end too.
        let lines = source.trim_start_matches('\u{feff}').split(['\n', '\r']);
        Self(lines.map(str::to_owned).collect())
    }

    /// The text of the `///`, `//!`, `/**` or `/*!` comment that ends just before the code on
    /// `line`, which counts from 1. Empty if there is none.
    pub fn comment_before(&self, line: u64) -> String {
        let Some((own, above)) = self.0.get(..line as usize).and_then(<[_]>::split_last) else {
            return String::new();
        };
        let lines = match own.split_once("*/") {
            Some((beside, _)) => block(above, beside),
            None => None,
        };
        let lines = lines.or_else(|| {
            let (last, above) = above.split_last()?;
            block(above, last.trim_end().strip_suffix("*/")?)
        });
        unindented(lines.unwrap_or_else(|| slashed(above)))
    }
}

/// What follows one of `marks`, unless that is a rule or is about the code before it.
fn after_mark<'a>(line: &'a str, marks: [&str; 2]) -> Option<&'a str> {
    let text = marks
        .iter()
        .find_map(|mark| line.trim_start().strip_prefix(mark))?;
    (!text.starts_with(['/', '*', '<'])).then_some(text)
}

fn slashed(above: &[String]) -> Vec<&str> {
    let lines = above.iter().rev();
    let mut lines = Vec::from_iter(lines.map_while(|line| after_mark(line, ["///", "//!"])));
    lines.reverse();
    lines
}

/// The comment that is closed after `last`.
fn block<'a>(above: &'a [String], last: &'a str) -> Option<Vec<&'a str>> {
    let mut lines = Vec::new();
    for line in above.iter().map(String::as_str).chain([last]).rev() {
        if line.contains("/*") {
            lines.push(after_mark(line, ["/**", "/*!"])?);
            lines.reverse();
            return Some(lines);
        }
        lines.push(line.trim_start().strip_prefix('*').unwrap_or(line));
    }
    None
}

fn unindented(lines: Vec<&str>) -> String {
    let lines = Vec::from_iter(lines.iter().map(|it| it.trim_end().replace('\t', "    ")));
    let filled = lines.iter().filter(|line| !line.is_empty());
    let indents = filled.map(|line| line.len() - line.trim_start_matches(' ').len());
    let indent = indents.min().unwrap_or(0);
    let lines = Vec::from_iter(lines.iter().map(|it| it.get(indent..).unwrap_or_default()));
    lines.join("\n").trim_matches('\n').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_doc_comment_that_touches_the_kernel_is_its_own() {
        for (source, expected) in [
            ("/// a\n///\n///   b\nK", "a\n\n  b"),
            ("\u{feff}/// a\r\n//! b\r\nK", "a\nb"),
            ("// licence\n/**\n * a\n *\n * b\n */\nK", "a\n\nb"),
            ("/*! a */ K", "a"),
            ("/// a\nK(int /* n */)", "a"),
            ("/// a\n\nK", ""),
            ("// a\nK", ""),
            ("////////\nK", ""),
            ("int x; /** a */\nK", ""),
            ("/** a */\n/* b */\nK", ""),
            ("///< a\nK", ""),
        ] {
            let last = source.lines().count() as u64;
            let found = Lines::of(source.as_bytes()).comment_before(last);
            assert_eq!(found, expected, "{source:?}");
        }
        assert_eq!(
            [0, 9].map(|it| Lines::of(b"/// a").comment_before(it)),
            [""; 2]
        );
    }
}
