//! Indented lines of Rust, and the one place where users' text enters documentation.

#[derive(Default)]
pub(super) struct Text {
    text: String,
    depth: usize,
}

impl Text {
    pub fn line(&mut self, line: impl AsRef<str>) {
        self.text += &"    ".repeat(self.depth);
        self.text += line.as_ref();
        self.text.push('\n');
    }

    pub fn doc(&mut self, line: impl AsRef<str>) {
        self.line(format!("/// {}", line.as_ref()).trim_end());
    }

    /// An empty line, unless a block has just opened.
    pub fn gap(&mut self) {
        if !self.text.ends_with("{\n") {
            self.text.push('\n');
        }
    }

    pub fn open(&mut self, head: impl AsRef<str>) {
        self.line(format!("{} {{", head.as_ref()));
        self.depth += 1;
    }

    pub fn close(&mut self) {
        self.depth -= 1;
        self.line("}");
    }

    pub fn finish(self) -> String {
        self.text
    }
}

/// Text that cannot end a comment or a code span, nor hide what follows it.
pub(super) fn inert(text: &str) -> String {
    let mut inert = String::new();
    for character in text.chars() {
        match character {
            '`' => inert.push('\''),
            '\'' | '"' | '\\' => inert.push(character),
            _ => inert.extend(character.escape_debug()),
        }
    }
    inert
}

/// A Markdown code span.
pub(super) fn code(text: &str) -> String {
    format!("`{}`", inert(text))
}
