//! Searching megabytes of text. A build script is compiled without optimisation, and so is a crate
//! that it calls, which makes the C library's search many times as fast.

/// Where `word` first starts in `text`.
#[cfg(unix)]
pub(crate) fn find(text: &[u8], word: &[u8]) -> Option<usize> {
    let (start, sought) = (text.as_ptr().cast(), word.as_ptr().cast());
    // SAFETY: it only reads, within the two slices whose lengths it is given.
    let found = unsafe { libc::memmem(start, text.len(), sought, word.len()) };
    (!found.is_null()).then(|| found.addr() - start.addr())
}

#[cfg(not(unix))]
pub(crate) use memchr::memmem::find;

/// Where each `word` starts, apart from those that overlap an earlier one.
pub(crate) fn find_all<'a>(text: &'a [u8], word: &'a [u8]) -> Matches<'a> {
    Matches { text, word, at: 0 }
}

pub(crate) struct Matches<'a> {
    text: &'a [u8],
    word: &'a [u8],
    at: usize,
}

impl Iterator for Matches<'_> {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        let start = self.at + find(self.text.get(self.at..)?, self.word)?;
        self.at = start + self.word.len().max(1);
        Some(start)
    }
}
