//! Splits PTX into words and punctuation.
//!
//! Build scripts run this unoptimised over megabytes, so the loops index bytes directly.

/// A dot starts a new word: `ld.param.u32` is `ld`, `.param`, `.u32`. A string is one token.
#[derive(Clone)]
pub(super) struct Tokens<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self { text, at: 0 }
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    pub fn peek(&self) -> Option<&'a [u8]> {
        self.clone().next()
    }

    /// Takes the next token if it is `expected`.
    pub fn take_if(&mut self, expected: &[u8]) -> bool {
        let found = self.peek() == Some(expected);
        if found {
            self.next();
        }
        found
    }

    /// An integer in decimal or hexadecimal.
    pub fn number<T: TryFrom<u64>>(&mut self) -> Option<T> {
        let text = str::from_utf8(self.next()?).ok()?.trim_end_matches('U');
        let number = match text.strip_prefix("0x") {
            Some(digits) => u64::from_str_radix(digits, 16),
            None => text.parse(),
        };
        number.ok()?.try_into().ok()
    }

    pub fn skip_line(&mut self) {
        while self.at < self.text.len() && self.text[self.at] != b'\n' {
            self.at += 1;
        }
    }

    /// Moves past the brace that closes `depth` open ones. `None` if the text ends first.
    pub fn close_braces(&mut self, mut depth: usize) -> Option<()> {
        let (text, end) = (self.text, self.text.len());
        let mut at = self.at;
        while depth > 0 {
            if at >= end {
                return None;
            }
            match text[at] {
                b'{' => depth += 1,
                b'}' => depth -= 1,
                b'/' | b'"' => {
                    self.at = at;
                    if !self.skip_comment() {
                        self.next();
                    }
                    at = self.at;
                    continue;
                }
                _ => {}
            }
            at += 1;
        }
        self.at = at;
        Some(())
    }

    fn skip_comment(&mut self) -> bool {
        match self.rest() {
            [b'/', b'/', ..] => self.skip_line(),
            [b'/', b'*', rest @ ..] => {
                let end = rest.windows(2).position(|pair| pair == b"*/");
                self.at += end.map_or(rest.len(), |end| end + 2) + 2;
            }
            _ => return false,
        }
        true
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let (text, end) = (self.text, self.text.len());
        while self.at < end {
            match text[self.at] {
                // PTX in a fatbinary ends in NULs.
                0..=b' ' => self.at += 1,
                b'/' if self.skip_comment() => {}
                _ => break,
            }
        }
        let start = self.at;
        let mut at = start + 1;
        match *text.get(start)? {
            b'"' => {
                while at < end && !matches!(text[at], b'"' | b'\n') {
                    at += if text[at] == b'\\' { 2 } else { 1 };
                }
                at = end.min(at + 1);
            }
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | b'%' | b'.' => {
                while at < end
                    && matches!(text[at], b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$')
                {
                    at += 1;
                }
            }
            _ => {}
        }
        self.at = at;
        Some(&text[start..at])
    }
}
